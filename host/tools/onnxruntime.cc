// ONNX Runtime's onnxruntime_perf_test.
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "host/tools/flags.h"
#include "host/tools/programs.h"

namespace paddock {
namespace {

absl::StatusOr<ToolArguments> BuildPerfTestProviderOptions(const Case& spec) {
  const std::string provider = GetToolAccelerator(spec);
  ToolArguments options;
  bool has_backend = false;
  for (const auto& [key, value] : ParseToolAcceleratorOptions(spec)) {
    if (provider == "qnn") {
      options.push_back(absl::StrCat(key, "|", value));
      has_backend = has_backend || absl::StartsWith(key, "backend_");
    } else if (provider == "nnapi" && value == "1") {
      options.push_back(key);
    } else {
      return absl::InvalidArgumentError(
          "onnxruntime_perf_test takes --accelerator-option only for qnn, or as FLAG=1 for nnapi");
    }
  }
  if (provider == "qnn" && !has_backend) options.emplace_back("backend_path|libQnnHtp.so");
  if (provider == "nnapi") options.emplace_back("NNAPI_FLAG_CPU_DISABLED");
  return options;
}

absl::StatusOr<ToolArguments> BuildPerfTestArguments(const Case& spec, bool /*profile*/) {
  RETURN_IF_ERROR(RejectUnsupportedToolOptions(
      spec, "onnxruntime_perf_test", {"--threads", "--runs", "--seed", "--accelerator-option"},
      {"nnapi", "qnn", "xnnpack"}));
  ToolArguments arguments = {
      "-I", "-s", "-m", "times", "-r", FormatRunsArgument(spec), "-x", FormatThreadsArgument(spec)};
  if (spec.has_seed()) {
    if (spec.seed() > INT32_MAX) {
      return absl::InvalidArgumentError("onnxruntime_perf_test takes a --seed below 2147483648");
    }
    arguments.insert(arguments.end(), {"-S", std::to_string(spec.seed())});
  }
  if (!GetToolAccelerator(spec).empty()) {
    // Node placement appears only in the verbose log, which slows the runs and goes to logcat on
    // Android. So disable the CPU fallback: a partly supported graph is then an error.
    arguments.insert(arguments.end(),
                     {"-e", GetToolAccelerator(spec), "-C", "session.disable_cpu_ep_fallback|1"});
    ASSIGN_OR_RETURN(const ToolArguments options, BuildPerfTestProviderOptions(spec));
    if (!options.empty()) arguments.insert(arguments.end(), {"-i", absl::StrJoin(options, " ")});
  }
  arguments.push_back(FormatPathArgument(spec.model()));
  return arguments;
}

absl::StatusOr<ToolReport> ReadPerfTestReport(const Case& spec, std::string_view text) {
  const ToolLog log(text);
  const auto find_latency_ms = [&](const std::string& name) {
    return log.FindNumber("^" + name + " Latency(?::| is) {N} ?s", 1e3);
  };
  const auto mean = log.FindNumber("^Average (?:inference )?time cost(?: total)?: ?{N} ms$");
  const auto min = find_latency_ms("Min");
  const auto max = find_latency_ms("Max");
  const auto p50 = find_latency_ms("P50");
  const auto p90 = find_latency_ms("P90");
  const auto p99 = find_latency_ms("P99");
  uint32_t count = 0;
  if (!mean || !min || !max || !p50 || !p90 || !p99 ||
      !log.Find(R"(^Total (?:iterations|inference requests): ?(\d+)$)", &count)) {
    return MakeIncompleteLogError("the average time and the percentiles");
  }
  ToolReport report = {.latency_ms = MakeToolLatency(*min, *mean, *max)};
  report.latency_ms.set_count(count);
  report.latency_ms.set_p50(*p50);
  report.latency_ms.set_p90(*p90);
  report.latency_ms.set_p99(*p99);
  report.load_ms = log.FindNumber("^Session creation time cost: ?{N} s$", 1e3);
  // The tool prints this time in whole milliseconds, so 0 means only that it is less than 1 ms.
  report.first_inference_ms = log.FindNumber("^First inference time cost: {N} ms$");
  if (report.first_inference_ms == 0) report.first_inference_ms.reset();
  report.peak_memory_mib = log.FindNumber("^Peak working set size: ?{N} bytes$", 1.0 / (1 << 20));
  if (!GetToolAccelerator(spec).empty()) {
    const bool is_accelerator_used = !log.Find(R"(All nodes placed on \[CPUExecutionProvider\])");
    report.delegation = MakeToolDelegation(GetToolAccelerator(spec), is_accelerator_used);
    report.delegation->set_complete(is_accelerator_used);
  }
  return ValidateToolReport(std::move(report));
}

}  // namespace

const Tool kOnnxRuntimeTool = {"onnxruntime", BuildPerfTestArguments, ReadPerfTestReport};

}  // namespace paddock
