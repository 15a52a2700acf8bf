#include "common/case/validation.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "common/base/files.h"
#include "common/base/relative_path.h"
#include "common/case/case_files.h"
#include "common/case/cpu_selection.h"
#include "common/case/model_options.h"

namespace paddock {
namespace {

absl::Status CheckRange(const char* option, double value, double min_value, double max_value) {
  if (value >= min_value && value <= max_value) return absl::OkStatus();
  return absl::InvalidArgumentError(
      fmt::format("{} is {}: it must be from {} to {}", option, value, min_value, max_value));
}

absl::Status CheckWorkload(const Case& spec) {
  if (int{spec.has_model()} + int{!spec.command().empty()} + int{spec.probe()} != 1) {
    return absl::InvalidArgumentError("a case needs either a model or a command, or to be a probe");
  }
  if (spec.probe() &&
      (spec.threads() > 1 || spec.has_runs() || spec.has_warmup() || spec.has_launches() ||
       spec.has_sustain_s() || spec.has_pause_s() || !spec.push().empty())) {
    return absl::InvalidArgumentError(
        "a probe sets its own threads and counts, and takes no files");
  }
  if (spec.command().empty() && (!spec.push().empty() || !spec.pull().empty())) {
    return absl::InvalidArgumentError(
        "push and pull are for a command; a model has input and save-outputs");
  }
  for (const auto* arguments : {&spec.command(), &spec.tool_arguments(), &spec.pull(),
                                &spec.pack().command(), &spec.pack().environment()}) {
    for (const std::string& argument : *arguments) {
      if (argument.contains('\0')) {
        return absl::InvalidArgumentError(
            "command arguments, pull paths and environment variables cannot contain a NUL byte");
      }
    }
  }
  return absl::OkStatus();
}

absl::Status CheckFileNames(const std::vector<std::string>& names,
                            const std::set<std::string>& relative_paths = {}) {
  std::set<std::string> seen_names;
  for (const std::string& name : names) {
    if (relative_paths.contains(name) ? !IsContainedRelativePath(name) : !IsFileName(name)) {
      return absl::InvalidArgumentError(fmt::format("\"{}\" is not a valid file name", name));
    }
    if (!seen_names.insert(name).second) {
      return absl::InvalidArgumentError(fmt::format("two files are named {}: rename one", name));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckFiles(const Case& spec) {
  int file_count = spec.pull_size();
  ForEachFile(spec, [&](const FileRef& /*file*/) { ++file_count; });
  if (file_count > kMaxFilesInCase) {
    return absl::InvalidArgumentError(
        fmt::format("the case has {} files; the limit is at most {} files: use an archive",
                    file_count, kMaxFilesInCase));
  }
  std::vector<std::string> pulled_names;
  for (const std::string& path : spec.pull()) {
    pulled_names.push_back(std::filesystem::path(path).filename());
  }
  RETURN_IF_ERROR(WithContext("pull", CheckFileNames(pulled_names)));
  std::vector<std::string> staged_names;
  if (spec.has_tool()) staged_names = {spec.tool().name(), spec.model().name()};
  ForEachNamedFile(spec, [&](const FileRef& file) { staged_names.push_back(file.name()); });
  for (const FileRef& file : spec.pack().files()) staged_names.push_back(file.name());
  // A model's external data may be in a subdirectory.
  std::set<std::string> relative_paths;
  for (const FileRef& file : spec.model_files()) relative_paths.insert(file.name());
  for (const Pack& build : spec.android_builds()) {
    if (!spec.has_runtime_library()) {
      return absl::InvalidArgumentError(
          "android_builds requires runtime_library, the file that contains the runtime");
    }
    std::vector<std::string> names = staged_names;
    for (const FileRef& file : build.files()) names.push_back(file.name());
    RETURN_IF_ERROR(CheckFileNames(names, relative_paths));
  }
  return CheckFileNames(staged_names, relative_paths);
}

absl::Status CheckCounts(const Case& spec) {
  if (spec.threads() != 0) RETURN_IF_ERROR(CheckRange("threads", spec.threads(), 1, kMaxThreads));
  if (spec.has_runs()) RETURN_IF_ERROR(CheckRange("runs", spec.runs(), 1, kMaxIterationsInCase));
  if (spec.has_launches()) {
    RETURN_IF_ERROR(CheckRange("launches", spec.launches(), 1, kMaxLaunches));
  }
  if (spec.has_timeout_s()) {
    RETURN_IF_ERROR(CheckRange("timeout, in seconds,", spec.timeout_s(), 0.001, kMaxTimeoutS));
  }
  const double iteration_count = (static_cast<double>(std::max(spec.runs(), 1U)) + spec.warmup()) *
                                 std::max(spec.launches(), 1U);
  return CheckRange("(runs + warmup) x launches", iteration_count, 1, kMaxIterationsInCase);
}

absl::Status CheckMethod(const Case& spec) {
  const std::initializer_list<std::tuple<bool, const char*, double, double, double>> ranges = {
      {spec.has_precision(), "precision, in percent,", 100 * spec.precision(), 0.01, 50},
      {spec.has_budget_s(), "budget, in seconds,", spec.budget_s(), 0.001, kMaxTimeoutS},
      {spec.has_sustain_s(), "sustain, in seconds,", spec.sustain_s(), 0.1, 24 * 3600},
      {spec.has_pause_s(), "pause, in seconds,", spec.pause_s(), 0, 3600},
      {spec.has_rate_hz(), "rate", spec.rate_hz(), 0.01, 10'000},
      {spec.has_retries(), "retries", spec.retries(), 0, 10},
      {spec.has_sample_hz(), "sample-rate", spec.sample_hz(), 1, 1000},
      {spec.has_cool_to_c(), "cool-to, in degrees Celsius,", spec.cool_to_c(), 10, 120},
      {spec.has_cool_timeout_s(), "cool-timeout, in seconds,", spec.cool_timeout_s(), 0,
       kMaxTimeoutS},
      {spec.has_max_battery_c(), "max-battery-temp, in degrees Celsius,", spec.max_battery_c(), 20,
       55},
      {spec.has_tie(), "tie", spec.tie(), 0, 1e30},
      {spec.has_atol(), "atol", spec.atol(), 0, 1e30},
      {spec.has_rtol(), "rtol", spec.rtol(), 0, 1e30},
      {spec.has_min_cosine(), "min-cosine", spec.min_cosine(), 0, 1},
      {spec.has_min_delegated(), "min-delegated, in percent,", 100 * spec.min_delegated(), 0, 100},
      {spec.has_min_charge_percent(), "min-charge", spec.min_charge_percent(), 0, 90}};
  for (const auto& [is_set, option, value, min_value, max_value] : ranges) {
    if (is_set) RETURN_IF_ERROR(CheckRange(option, value, min_value, max_value));
  }

  const bool has_counts = spec.has_runs() || spec.has_launches();
  const bool has_precision_target = spec.has_precision() || spec.has_budget_s();
  if (int{has_counts} + int{has_precision_target} + int{spec.has_sustain_s()} > 1) {
    return absl::InvalidArgumentError(
        "runs or launches, precision or budget, and sustain each define when to stop: set only one "
        "of the three");
  }
  if (!spec.has_model() && (has_precision_target || spec.has_rate_hz() || spec.has_retries())) {
    return absl::InvalidArgumentError("precision, budget, rate and retries are for a model");
  }
  if (spec.has_pause_s() && spec.has_rate_hz()) {
    return absl::InvalidArgumentError("set pause or rate, not both");
  }
  if (spec.sustain_s() >= GetCaseTimeoutS(spec)) {
    return absl::InvalidArgumentError(
        fmt::format("timeout must be longer than sustain: timeout is {} s and sustain is {} s",
                    GetCaseTimeoutS(spec), spec.sustain_s()));
  }
  return absl::OkStatus();
}

absl::Status CheckEnergy(const Case& spec) {
  if (spec.has_base() && spec.base().energy() != spec.energy()) {
    return absl::InvalidArgumentError(
        "energy is set for only one side of the comparison: set it for both sides");
  }
  const std::initializer_list<std::pair<bool, const char*>> conflicts = {
      {spec.probe(), "a probe, which has no unit of work"},
      {spec.has_tool(), "tool, which runs its inferences on its own schedule"},
      {spec.compile_only(), "compile-only, which runs no inference"},
      {spec.has_sustain_s(), "sustain, because the idle periods would let the device cool"}};
  for (const auto& [is_set, conflict] : conflicts) {
    if (!spec.energy() || !is_set) continue;
    return absl::InvalidArgumentError(
        fmt::format("energy cannot be measured with {}: remove one of the two", conflict));
  }
  return absl::OkStatus();
}

absl::Status CheckComparison(const Case& spec) {
  const Case& base = spec.base();
  const CompareOptions& options = spec.compare();
  if (base.has_base()) {
    return absl::InvalidArgumentError("a comparison's base cannot be a comparison");
  }
  RETURN_IF_ERROR(WithContext("BASE", CheckCase(base)));
  if (spec.probe() || base.probe()) {
    return absl::InvalidArgumentError("probes are not compared: remove them from the comparison");
  }
  if (base.cpus() != spec.cpus() || base.lock_clocks() != spec.lock_clocks() ||
      base.when() != spec.when()) {
    return absl::InvalidArgumentError(
        "both sides run on the same devices, cores and clocks: give them the same cpus, "
        "lock-clocks and when, or run two jobs and compare those");
  }
  if (base.sustain_s() != spec.sustain_s() || base.runs() != spec.runs() ||
      base.compile_only() != spec.compile_only()) {
    return absl::InvalidArgumentError(
        "both sides must use the same timing method: give them the same sustain, runs and "
        "compile-only");
  }
  RETURN_IF_ERROR(CheckRange("threshold, in percent,", 100 * options.threshold(), 0, 90));
  if (options.has_pairs()) RETURN_IF_ERROR(CheckRange("pairs", options.pairs(), 2, kMaxLaunches));
  if (!options.has_budget_s()) return absl::OkStatus();
  if (options.has_pairs() || spec.has_sustain_s()) {
    return absl::InvalidArgumentError(
        "budget cannot be combined with launches or sustain, which also define when to stop");
  }
  if (options.budget_s() >= GetCaseTimeoutS(spec)) {
    return absl::InvalidArgumentError(
        fmt::format("timeout must be longer than budget: timeout is {} s and budget is {} s",
                    GetCaseTimeoutS(spec), options.budget_s()));
  }
  return CheckRange("budget, in seconds,", options.budget_s(), 0.001, kMaxTimeoutS);
}

}  // namespace

absl::Status CheckCase(const Case& spec) {
  if (spec.ByteSizeLong() > kMaxCaseBytes) {
    return absl::InvalidArgumentError(fmt::format(
        "the case's names and arguments take {} bytes, more than {} KiB: push a script instead",
        spec.ByteSizeLong(), kMaxCaseBytes >> 10));
  }
  RETURN_IF_ERROR(CheckWorkload(spec));
  RETURN_IF_ERROR(CheckFiles(spec));
  RETURN_IF_ERROR(CheckModelOptions(spec));
  RETURN_IF_ERROR(CheckCounts(spec));
  RETURN_IF_ERROR(CheckMethod(spec));
  RETURN_IF_ERROR(CheckEnergy(spec));
  if (spec.has_base()) RETURN_IF_ERROR(CheckComparison(spec));
  return CheckCpuSelection(spec.cpus());
}

}  // namespace paddock
