#include "host/tools/benchmark_model.h"

#include <absl/strings/str_cat.h>

#include <cmath>
#include <optional>
#include <string>

namespace paddock {

ToolArguments BuildBenchmarkModelArguments(const Case& spec) {
  ToolArguments arguments = {"--graph=" + FormatPathArgument(spec.model()),
                             "--num_threads=" + FormatThreadsArgument(spec)};
  // The run count is exact only if the minimum and maximum durations are disabled.
  if (spec.has_runs()) {
    arguments.insert(arguments.end(),
                     {"--num_runs=" + FormatRunsArgument(spec), "--min_secs=0", "--max_secs=1e6"});
  }
  if (spec.has_warmup()) {
    arguments.insert(arguments.end(),
                     {"--warmup_runs=" + FormatWarmupArgument(spec), "--warmup_min_secs=0"});
  }
  if (spec.pause_s() > 0) arguments.push_back(absl::StrCat("--run_delay=", spec.pause_s()));
  return arguments;
}

// The previous line of statistics describes the warm-up.
absl::Status ReadBenchmarkModelStatistics(const ToolLog& log, double rounding_ms,
                                          Latency* latency) {
  std::string line;
  if (!log.Find("^(count=.*)", &line)) return absl::OkStatus();
  const ToolLog statistics(line + "\n");
  uint32_t count = 0;
  statistics.Find(R"(^count=(\d+))", &count);
  // If there is only one run, or all runs have equal times, the tool prints only `curr`.
  const std::optional<double> single_value =
      statistics.FindNumber(R"(^count=\d+ curr={N})", kMsPerUs);
  const auto find_statistic = [&](const std::string& name) {
    return single_value ? single_value : statistics.FindNumber(" " + name + "={N}", kMsPerUs);
  };
  const auto mean = find_statistic("avg");
  const auto min = find_statistic("min");
  const auto max = find_statistic("max");
  if (!mean || !min || !max ||
      std::abs(*mean - latency->mean()) > rounding_ms + 1e-4 * std::abs(*mean)) {
    return MakeIncompleteLogError("statistics that agree with the mean");
  }
  if (rounding_ms > 0) latency->set_mean(*mean);
  latency->set_count(count);
  latency->set_min(*min);
  latency->set_max(*max);
  if (const auto p50 = statistics.FindNumber(" median={N}", kMsPerUs)) latency->set_p50(*p50);
  if (const auto stddev = statistics.FindNumber(" std={N}", kMsPerUs)) latency->set_stddev(*stddev);
  return absl::OkStatus();
}

bool IsLitertBenchmarkLog(const ToolLog& log) { return log.Find("=== BENCHMARK RESULTS ==="); }

}  // namespace paddock
