#include "agent/probe/process.h"

#include <fmt/core.h>
#include <sys/sysinfo.h>

#include <algorithm>

#include "agent/device/cpu_chooser.h"
#include "agent/device/cpu_waker.h"
#include "agent/device/describe.h"
#include "agent/device/isa_mismatch.h"
#include "agent/probe/arithmetic.h"
#include "agent/probe/multicore.h"
#include "agent/process/affinity.h"
#include "agent/sensors/load_meter.h"
#include "common/base/clock.h"
#include "common/base/files.h"

namespace paddock::probe {
namespace {

// Above this load, a sibling hardware thread competes for the core's pipelines in every slice.
constexpr double kMaxSiblingLoad = 0.2;

class Prober {
 public:
  absl::Status Prepare(const CpuSet& cpus) {
    if (!FindCpusWithMisreportedIsa(system_, device_).empty()) {
      std::erase_if(kernels_, [](const PeakKernel& kernel) {
        return std::string_view(kernel.type) == "fp16";
      });
    }
    for (const PeakKernel& kernel : kernels_) {
      if (kernel.verify()) continue;
      return absl::InternalError(fmt::format("the {} {} kernel computes incorrect sums on this CPU",
                                             kernel.isa, kernel.type));
    }
    size_t arena_bytes = 0;
    for (const uint32_t cpu : cpus.ToVector()) {
      arena_bytes = std::max(arena_bytes, GetWorkingSets(cpu).back().size_bytes);
    }
    ASSIGN_OR_RETURN(arena_, Arena::Make(arena_bytes));
    return absl::OkStatus();
  }

  void MeasureCore(uint32_t cpu) {
    CoreProbe* core = report_.add_cores();
    const CpuSet single_cpu = CpuSet::FromRange({cpu});
    if (WakeCpus(single_cpu) == single_cpu && PinCurrentThread(cpu)) {
      MeasurePinned(cpu, core);
      if (GetAffinity(0) != single_cpu || !AreAwake(single_cpu)) core->Clear();
    }
    core->set_cpu(cpu);
    if (!core->has_measured_ghz())
      core->set_error("pinning to the core failed, or it was halted during the probe");
  }

  // Measures the usable subset of `requested`.
  void MeasureGroup(const std::string& name, const CpuSet& requested) {
    if (fastest_fp32_ == nullptr) return;
    std::optional<GroupProbe> group;
    for (int attempt = 0; attempt < 2 && (!group || group->peak().disturbed()); ++attempt) {
      const CpuSet cpus = WakeCpus(requested);
      if (cpus.empty()) break;
      std::optional<GroupProbe> measured = MeasureCoreGroup(cpus, *fastest_fp32_, *arena_);
      if (measured && AreAwake(cpus)) group = std::move(measured);
    }
    if (!group) return;
    group->set_name(name);
    *report_.add_groups() = *std::move(group);
  }

  const ProbeReport& report() const { return report_; }

 private:
  // Core control may have halted `cpus` while other cores were measured. Returns the usable subset
  // of `cpus`.
  CpuSet WakeCpus(const CpuSet& cpus) {
    Case spec;
    spec.set_probe(true);
    spec.set_cpus(cpus.FormatList());
    const StopSignal stop(10 * kNsPerS, absl::DeadlineExceededError(""));
    return CpuChooser(&system_)
        .ChooseCpus(spec, device_, stop)
        .value_or(CpuChooser::Choice())
        .pinned;
  }

  bool AreAwake(const CpuSet& cpus) const {
    return FindMissingCpus(ReadCpuSleepState(system_, device_), cpus, cpus.size()).empty();
  }

  std::vector<WorkingSet> GetWorkingSets(uint32_t cpu) const {
    struct sysinfo system_info{};
    sysinfo(&system_info);
    return ChooseWorkingSets(system_, cpu, uint64_t{system_info.totalram} * system_info.mem_unit);
  }

  std::optional<double> ReadGhz(uint32_t cpu, const char* file) const {
    const std::optional<int64_t> khz = system_.ReadNumber(GetCpuPath(cpu, "cpufreq/") + file);
    return khz > 0 ? std::optional(static_cast<double>(*khz) / 1e6) : std::nullopt;
  }

  void MeasureClocks(uint32_t cpu, CoreProbe* core) const {
    core->set_measured_ghz(SettleClock(ReadGhz(cpu, "scaling_max_freq").value_or(0)));
    core->set_cycle_ns(1 / core->measured_ghz());
    if (const auto ghz = ReadGhz(cpu, "cpuinfo_min_freq")) core->set_min_ghz(*ghz);
    if (const auto ghz = ReadGhz(cpu, "cpuinfo_max_freq")) core->set_max_ghz(*ghz);
    if (const auto ghz = ReadGhz(cpu, "scaling_cur_freq")) core->set_current_ghz(*ghz);
  }

  void MeasurePeaks(uint32_t cpu, CoreProbe* core) {
    const LoadMeter sibling_meter(
        &system_, system_.ReadCpus(GetCpuPath(cpu, "topology/thread_siblings_list")) -
                      CpuSet::FromRange({cpu}));
    const std::optional<LoadMeter::Totals> before = sibling_meter.Read({});
    std::vector<Peak> peaks;
    for (const PeakKernel& kernel : kernels_) {
      const Peak& peak = peaks.emplace_back(MeasurePeak(kernel));
      if (peak.type() != "fp32" || peak.gops() <= fastest_fp32_gops_) continue;
      fastest_fp32_ = &kernel;
      fastest_fp32_gops_ = peak.gops();
    }
    const std::optional<LoadMeter::Totals> after = sibling_meter.Read({});
    const LoadMeter::Load load =
        before && after ? sibling_meter.ComputeLoad(*before, *after) : LoadMeter::Load();

    std::sort(peaks.begin(), peaks.end(), [](const Peak& a, const Peak& b) {
      const auto get_sort_key = [](const Peak& peak) {
        return std::pair(std::string_view("fp64 fp32 fp16 bf16 int8").find(peak.type()),
                         -peak.gops());
      };
      return get_sort_key(a) < get_sort_key(b);
    });
    for (Peak& peak : peaks) {
      if (load.others - load.error > kMaxSiblingLoad) peak.set_disturbed(true);
      *core->add_peaks() = std::move(peak);
    }
  }

  void MeasurePinned(uint32_t cpu, CoreProbe* core) {
    const CpuTimeFraction cpu_time;
    const int64_t start_ns = NowNs();
    const std::optional<uint64_t> start_ticks = ReadCycleCounter();
    MeasureClocks(cpu, core);
    MeasurePeaks(cpu, core);
    for (const WorkingSet& set : GetWorkingSets(cpu))
      *core->add_memory() = MeasureLevel(set, *arena_);
    if (start_ticks) {
      const auto elapsed_ticks = static_cast<double>(*ReadCycleCounter() - *start_ticks);
      core->set_counter_mhz(elapsed_ticks / NsToMs(NowNs() - start_ns) / 1000);
    }
    core->set_on_cpu_share(cpu_time.Read());
  }

  const SystemFiles system_;
  const Device device_ = DescribeDevice(system_, {}, GetAllowedCpus());
  std::vector<PeakKernel> kernels_ = ListPeakKernels();
  const PeakKernel* fastest_fp32_ = nullptr;
  double fastest_fp32_gops_ = 0;
  std::unique_ptr<Arena> arena_;
  ProbeReport report_;
};

}  // namespace

absl::Status RunProbeProcess(std::span<const std::string> arguments) {
  if (arguments.empty()) return absl::InvalidArgumentError("--probe requires a list of cores");
  ASSIGN_OR_RETURN(const CpuSet cores, CpuSet::ParseList(arguments[0]));
  Prober prober;
  RETURN_IF_ERROR(prober.Prepare(cores));
  for (const uint32_t cpu : cores.ToVector()) prober.MeasureCore(cpu);
  for (const std::string& group : arguments.subspan(1)) {
    const size_t equals_index = group.find('=');
    ASSIGN_OR_RETURN(const CpuSet cpus, CpuSet::ParseList(group.substr(equals_index + 1)));
    if (!cpus.empty()) prober.MeasureGroup(group.substr(0, equals_index), cpus);
  }
  return WriteAll(STDOUT_FILENO, prober.report().SerializeAsString());
}

}  // namespace paddock::probe
