#include <fmt/core.h>

#include <array>

#include "common/case/cpu_selection.h"
#include "host/suite/options/option_values.h"

namespace paddock::cli::options {
namespace {

absl::Status ApplyCpus(const Value& value, Case& spec) {
  spec.set_cpus(NormalizeKeyword(value));
  return CheckCpuSelection(value.text);
}

absl::Status ApplyMask(const Value& value, Case& spec) {
  ASSIGN_OR_RETURN(const CpuSet cpus, CpuSet::ParseMask(value.text));
  if (cpus.empty()) {
    return absl::InvalidArgumentError(fmt::format("\"{}\" selects no CPU", value.text));
  }
  spec.set_cpus(cpus.FormatList());
  return absl::OkStatus();
}

absl::Status ApplyPrecision(const Value& value, Case& spec) {
  ASSIGN_OR_RETURN(const double fraction, ParseFraction(value, 0.1));
  spec.set_precision(fraction);
  return absl::OkStatus();
}

}  // namespace

OptionGroup GetCoreOptions() {
  static constexpr auto kOptions = std::to_array<CaseOption>({
      {"when", kSingle, kAny, "SELECTOR",
       "run only on the job's devices that match, such as soc=SM8550",
       ApplyText<&Case::mutable_when>},
      {"cpus", kSweeps, kAny, "CPUS",
       "little, big, prime, all, unpinned, cluster:N or a list such as 4-7;\n"
       "repeat it to sweep (default: the fastest cores, one per thread)",
       ApplyCpus},
      {"mask", kSweeps, kAny, "HEX", "CPUs as a taskset mask, such as f0", ApplyMask, "cpus"},
      {"threads", kSweepsCommas, kModelOrCommand, "N",
       "thread count; a list such as 1,2,4 sweeps (default: 1)", ApplyCount<&Case::set_threads, 1>},
  });
  return {"Devices and cores", kOptions};
}

OptionGroup GetMethodOptions() {
  static constexpr auto kOptions = std::to_array<CaseOption>({
      {"runs", kSingle, kModelOrCommand, "N", "exact number of measured runs per launch",
       ApplyCount<&Case::set_runs, 1>},
      {"warmup", kSingle, kModelOrCommand, "N", "exact number of warm-up runs per launch",
       ApplyCount<&Case::set_warmup, 0>},
      {"launches", kSingle, kModelOrCommand, "N", "exact number of launches",
       ApplyCount<&Case::set_launches, 1>},
      {"timeout", kSingle, kAny, "TIME",
       "case timeout, such as 30s or 1h (default: 10m plus --sustain)",
       ApplyDuration<&Case::set_timeout_s>},
      {"precision", kSingle, kModel, "PERCENT",
       "add launches until the median has this precision (default: 1%)", ApplyPrecision},
      {"budget", kSingle, kModel, "TIME",
       "time limit for adding launches (default: 1.5s, or 30s with --precision)",
       ApplyDuration<&Case::set_budget_s>},
      {"sustain", kSingle, kModelOrCommand, "TIME",
       "run for this long; report burst and sustained latency, and time to throttle",
       ApplyDuration<&Case::set_sustain_s>},
      {"pause", kSingle, kModelOrCommand, "TIME", "idle time between runs",
       ApplyDuration<&Case::set_pause_s>},
      {"rate", kSingle, kModel, "HZ", "run at this frame rate and count missed frames",
       ApplyNumber<&Case::set_rate_hz>},
      {"energy", kFlag, kModelOrCommand, "",
       "also measure the energy of a run, net of idle power; adds 20 s or more",
       ApplyFlag<&Case::set_energy>},
      {"lock-clocks", kFlag, kAny, "",
       "lock the measured cores' frequencies, and restore them afterwards",
       ApplyFlag<&Case::set_lock_clocks>},
      {"retries", kSingle, kModel, "N",
       "maximum retries after throttling, lost affinity or suspend (default: 2)",
       ApplyCount<&Case::set_retries, 0>},
      {"cool-to", kSingle, kAny, "C",
       "maximum CPU temperature at the start (default: 50, or until it plateaus)",
       ApplyNumber<&Case::set_cool_to_c>},
      {"cool-timeout", kSingle, kAny, "TIME",
       "maximum time to wait for cooling or charging; 0 does not wait (default: 3m)",
       ApplyDuration<&Case::set_cool_timeout_s>},
      {"max-battery-temp", kSingle, kAny, "C", "stop at this battery temperature (default: 45)",
       ApplyNumber<&Case::set_max_battery_c>},
      {"min-charge", kSingle, kAny, "PERCENT", "stop below this battery level (default: 10)",
       ApplyNumber<&Case::set_min_charge_percent>},
      {"sample-rate", kSingle, kAny, "HZ", "CPU frequency sampling rate (default: 100)",
       ApplyCount<&Case::set_sample_hz, 1>},
  });
  return {"Measurement", kOptions};
}

}  // namespace paddock::cli::options
