// MNN's benchmark.out.
#include <algorithm>

#include "host/tools/flags.h"
#include "host/tools/programs.h"

namespace paddock {
namespace {

constexpr char kMnnModelDirectory[] = "models";

absl::StatusOr<ToolArguments> BuildMnnArguments(const Case& spec, bool /*profile*/) {
  RETURN_IF_ERROR(RejectUnsupportedToolOptions(
      spec, "benchmark.out", {"--threads", "--runs", "--warmup"}, {"gpu", "opencl", "vulkan"}));
  const std::string accelerator = GetToolAccelerator(spec);
  if (accelerator.empty()) {
    return ToolArguments{kMnnModelDirectory, FormatRunsArgument(spec), FormatWarmupArgument(spec),
                         "0", FormatThreadsArgument(spec)};
  }
  if (spec.threads() > 1) {
    return absl::InvalidArgumentError(
        "benchmark.out does not support --threads on a GPU: remove the option");
  }
  // On a GPU, the thread count argument selects a tuning mode. Mode 4 is the tool's default.
  const std::string wide_tuning_mode = "4";
  const std::string forward_type = accelerator == "vulkan" ? "7" : "3";
  return ToolArguments{kMnnModelDirectory, FormatRunsArgument(spec), FormatWarmupArgument(spec),
                       forward_type, wide_tuning_mode};
}

absl::StatusOr<ToolReport> ReadMnnReport(const Case& spec, std::string_view text) {
  const ToolLog log(text);
  RETURN_IF_ERROR(log.FailIfMatches("^open .* failed: |Can't run session"));
  const std::vector<ModelTiming> timings = ReadMnnTimings(log);
  const auto timing = std::ranges::find(timings, spec.model().name(), &ModelTiming::model);
  if (timing == timings.end()) return MakeIncompleteLogError("a line for " + spec.model().name());
  ToolReport report = {.latency_ms = timing->latency_ms};
  const std::string accelerator = GetToolAccelerator(spec);
  if (!accelerator.empty()) {
    // A build that prints "testQuantizedModel=" always logs "[-INFO-]" too. If that tag is missing,
    // the build logs to logcat.
    if (log.Find("testQuantizedModel=") && !log.Find(R"(\[-INFO-\])")) {
      return absl::FailedPreconditionError(
          "this benchmark.out logs to logcat, which hides a fallback to the CPU: build it with "
          "-DMNN_USE_LOGCAT=OFF");
    }
    report.delegation = MakeToolDelegation(accelerator, timing->on_gpu);
  }
  return ValidateToolReport(std::move(report));
}

}  // namespace

std::vector<ModelTiming> ReadMnnTimings(const ToolLog& log) {
  ModelTiming timing_row;
  std::string backend;
  uint32_t loop_count = 0;
  log.Find(R"(Forward type: \**([^*\s]+)\** thread=(\d+))", &backend, &timing_row.threads);
  log.Find(R"(Benchmarking\.\.\. loop = (\d+))", &loop_count);
  // The heading names the requested backend, even if the build lacks it.
  timing_row.on_gpu = (backend == "OpenCL" || backend == "Vulkan") &&
                      !log.Find(R"(Can't Find type=\d+ backend|Create Runtime failed)");
  const RE2 row_pattern =
      CompileLogPattern(R"(\[ - \] (.+?)\s+max =\s*{N} ?ms\s+min =\s*{N} ?ms\s+avg =\s*{N} ?ms$)");
  std::vector<ModelTiming> timings;
  for (const std::string& line : log.lines()) {
    double min_ms = 0;
    double max_ms = 0;
    double mean_ms = 0;
    if (!RE2::PartialMatch(line, row_pattern, &timing_row.model, &max_ms, &min_ms, &mean_ms)) {
      continue;
    }
    timing_row.latency_ms = MakeToolLatency(min_ms, mean_ms, max_ms);
    if (loop_count > 0) timing_row.latency_ms.set_count(loop_count);
    timings.push_back(timing_row);
  }
  return timings;
}

const Tool kMnnTool = {"mnn", BuildMnnArguments, ReadMnnReport, kMnnModelDirectory};

}  // namespace paddock
