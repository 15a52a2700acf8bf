// The energy sources for powercap and hwmon, which poll one file for each channel.
#include <fmt/core.h>

#include <algorithm>

#include "agent/process/error_cause.h"
#include "agent/sensors/power/power_files.h"
#include "agent/sensors/power/power_sampler.h"
#include "agent/sensors/power/power_sources.h"

namespace paddock {
namespace {

class PowerFileSource final : public EnergySource {
 public:
  using ListFiles = std::vector<PowerFile> (*)(const SystemFiles&);

  PowerFileSource(const char* name, const SystemFiles* system, ListFiles list_files,
                  bool has_unknown_topology)
      : EnergySource(name),
        system_(*system),
        list_files_(list_files),
        has_unknown_topology_(has_unknown_topology) {}

  absl::Status CheckAvailability(const StopSignal& /*stop*/) override {
    files_ = list_files_(system_);
    if (files_.empty()) return MakeTypedError(ErrorCause::kSensorAbsent, "");
    const std::string first_path = files_.front().path;
    std::erase_if(files_, [&](const PowerFile& file) { return !system_.ReadNumber(file.path); });
    if (std::ranges::any_of(files_, &PowerFile::is_in_total)) return absl::OkStatus();
    return absl::PermissionDeniedError(
        fmt::format("cannot read {}: give the agent's user read permission for the {} sensors",
                    first_path, name()));
  }

  absl::Status StartRecording(int64_t max_duration_ns) override {
    readings_.assign(files_.size(), {});
    poll_count_ = 0;
    sampler_.emplace(max_duration_ns, [this] { ReadFiles(); });
    return absl::OkStatus();
  }

  absl::StatusOr<PowerRecording> StopRecording(const StopSignal& /*stop*/) override {
    sampler_.reset();
    PowerRecording recording{.has_unknown_topology = has_unknown_topology_};
    for (size_t index = 0; index < files_.size(); ++index) {
      const PowerFile& file = files_[index];
      const std::vector<RawReading> readings = std::move(readings_[index]);
      if (10 * readings.size() < 9 * poll_count_) {
        return absl::UnavailableError(
            fmt::format("{} of {} reads of {} failed, and the limit is 10%: check its driver",
                        poll_count_ - readings.size(), poll_count_, file.path));
      }
      recording.channels.push_back(file.is_counter
                                       ? ConvertEnergyReadings(file.name, readings, file.range_uj)
                                       : ConvertPowerReadings(file.name, readings, 1e-6));
      recording.channels.back().is_in_total = file.is_in_total;
    }
    return recording;
  }

 private:
  void ReadFiles() {
    ++poll_count_;
    for (size_t index = 0; index < files_.size(); ++index) {
      if (const std::optional<int64_t> value = system_.ReadNumber(files_[index].path)) {
        readings_[index].push_back({NowNs(), static_cast<double>(*value)});
      }
    }
  }

  const SystemFiles& system_;
  const ListFiles list_files_;
  const bool has_unknown_topology_;
  std::vector<PowerFile> files_;
  // While sampler_ exists, only its thread accesses these two members.
  std::vector<std::vector<RawReading>> readings_;
  size_t poll_count_ = 0;
  std::optional<PowerSampler> sampler_;
};

}  // namespace

std::unique_ptr<EnergySource> CreatePowercapSource(const SystemFiles* system) {
  return std::make_unique<PowerFileSource>("powercap", system, ListPowercapFiles,
                                           /*has_unknown_topology=*/false);
}

std::unique_ptr<EnergySource> CreateHwmonSource(const SystemFiles* system) {
  return std::make_unique<PowerFileSource>("hwmon", system, ListHwmonFiles,
                                           /*has_unknown_topology=*/true);
}

}  // namespace paddock
