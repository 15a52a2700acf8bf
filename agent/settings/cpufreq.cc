#include "agent/settings/cpufreq.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <unistd.h>

namespace paddock {

std::vector<Cpufreq> Cpufreq::FindPolicies(const SystemFiles* system, const CpuSet& cpus) {
  std::vector<Cpufreq> policies;
  CpuSet covered_cpus;
  for (const uint32_t cpu : cpus.ToVector()) {
    if (!covered_cpus.Has(cpu))
      covered_cpus = covered_cpus | policies.emplace_back(system, cpu).ReadRelatedCpus();
  }
  return policies;
}

CpuSet Cpufreq::ReadRelatedCpus() const {
  return system_->ReadCpus(GetPath("related_cpus")) | CpuSet::FromRange({cpu_});
}

std::filesystem::path Cpufreq::GetCapPath() const {
  return system_->Path(GetPath("scaling_max_freq"));
}

bool Cpufreq::IsWritable() const {
  return access(GetCapPath().c_str(), W_OK) == 0 &&
         access(system_->Path(GetPath("scaling_min_freq")).c_str(), W_OK) == 0;
}

std::optional<ClockLimits> Cpufreq::ReadHardwareLimits() const {
  return ReadLimits("cpuinfo_min_freq", "cpuinfo_max_freq");
}

std::optional<ClockLimits> Cpufreq::ReadCurrentLimits() const {
  return ReadLimits("scaling_min_freq", "scaling_max_freq");
}

std::optional<int64_t> Cpufreq::ReadCurrentKhz() const {
  return system_->ReadNumber(GetPath("scaling_cur_freq"));
}

std::optional<int64_t> Cpufreq::FindSustainableStepKhz() const {
  const std::optional<ClockLimits> hardware = ReadHardwareLimits();
  if (!hardware) return std::nullopt;
  const std::string steps = system_->Read(GetPath("scaling_available_frequencies")).value_or("");
  std::optional<int64_t> lowest_khz;
  for (const absl::string_view step : absl::StrSplit(steps, ' ')) {
    int64_t khz = 0;
    if (absl::SimpleAtoi(step, &khz) && khz >= hardware->cap_khz / 2 && khz <= hardware->cap_khz) {
      lowest_khz = std::min(khz, lowest_khz.value_or(khz));
    }
  }
  return lowest_khz;
}

void Cpufreq::AddWrites(const ClockLimits& limits, std::vector<FileWrite>* writes) const {
  const std::filesystem::path floor_file = system_->Path(GetPath("scaling_min_freq"));
  writes->push_back({floor_file, std::to_string(ReadHardwareLimits().value_or(limits).floor_khz)});
  writes->push_back({GetCapPath(), std::to_string(limits.cap_khz)});
  writes->push_back({floor_file, std::to_string(limits.floor_khz)});
}

std::optional<ClockLimits> Cpufreq::ReadLimits(const char* floor_name, const char* cap_name) const {
  const std::optional<int64_t> floor_khz = system_->ReadNumber(GetPath(floor_name));
  const std::optional<int64_t> cap_khz = system_->ReadNumber(GetPath(cap_name));
  if (!floor_khz || !cap_khz || *cap_khz <= 0) return std::nullopt;
  return ClockLimits{*floor_khz, *cap_khz};
}

}  // namespace paddock
