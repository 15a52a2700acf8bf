// Paddle Lite's benchmark_bin.
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "host/tools/flags.h"
#include "host/tools/programs.h"

namespace paddock {
namespace {

absl::StatusOr<ToolArguments> BuildPaddleLiteArguments(const Case& spec, bool /*profile*/) {
  // A build with the profiler always prints its tables, so --profile has no flag.
  RETURN_IF_ERROR(RejectUnsupportedToolOptions(spec, "benchmark_bin",
                                               {"--threads", "--runs", "--warmup", "--pause",
                                                "--shape", "--profile", "--accelerator-option"},
                                               {"gpu", "opencl"}));
  const bool uses_gpu = !GetToolAccelerator(spec).empty();
  ToolArguments arguments;
  if (spec.model_files_size() == 1) {
    arguments = {"--model_file=" + FormatPathArgument(spec.model()),
                 "--param_file=" + FormatPathArgument(spec.model_files(0))};
  } else if (!spec.model_files().empty()) {
    arguments = {"--uncombined_model_dir=."};
  } else if (uses_gpu) {
    return absl::InvalidArgumentError(
        "an optimised model has its back end built in, so benchmark_bin would ignore "
        "--accelerator: specify the .pdmodel, and the .pdiparams as --model-file");
  } else {
    arguments = {"--optimized_model_file=" + FormatPathArgument(spec.model())};
  }
  // The other modes set the affinity. On little cores, AdaptToolToCpus replaces this flag.
  const std::string no_affinity_flag = "--power_mode=3";
  arguments.insert(arguments.end(), {uses_gpu ? "--backend=opencl,arm" : "--backend=arm",
                                     "--threads=" + FormatThreadsArgument(spec), no_affinity_flag,
                                     "--warmup=" + FormatWarmupArgument(spec),
                                     "--repeats=" + FormatRunsArgument(spec)});
  if (!spec.shapes().empty()) arguments.push_back("--input_shape=" + FormatShapesArgument(spec));
  // The unit is milliseconds, although the program's help says seconds.
  if (spec.pause_s() > 0) arguments.push_back(absl::StrCat("--run_delay=", 1000 * spec.pause_s()));
  for (const std::string& option : spec.accelerator_options()) arguments.push_back("--" + option);
  return arguments;
}

Delegation ReadPaddleLiteDelegation(const Case& spec, const ToolLog& log,
                                    const std::vector<Operator>& ops) {
  const bool some_on_gpu = ops.empty() || std::ranges::contains(ops, "opencl", &Operator::ran_on);
  const bool is_gpu_used = log.Find("^backend: .*opencl") && some_on_gpu;
  Delegation delegation = MakeToolDelegation(GetToolAccelerator(spec), is_gpu_used);
  if (is_gpu_used) log.Find(R"(^gpu precision: (fp\d+))", delegation.mutable_precision());
  return delegation;
}

absl::StatusOr<ToolReport> ReadPaddleLiteReport(const Case& spec, std::string_view text) {
  const ToolLog log(text);
  // If a required flag is missing, benchmark_bin prints its usage and exits with 0.
  if (log.Find("Must set --input_shape")) {
    return absl::InvalidArgumentError("benchmark_bin needs a --shape for every input");
  }
  const auto min = log.FindNumber(R"(^min\s*= {N}$)");
  const auto max = log.FindNumber(R"(^max\s*= {N}$)");
  const auto mean = log.FindNumber(R"(^avg\s*= {N}$)");
  if (!min || !max || !mean) return MakeIncompleteLogError("the times under \"Perf Info\"");
  ToolReport report = {.latency_ms = MakeToolLatency(*min, *mean, *max)};
  uint32_t repeats = 0;
  if (log.Find(R"(^repeats: (\d+)$)", &repeats)) report.latency_ms.set_count(repeats);
  // The "Memory Usage" section also has an `init` line, so only the text before it is searched.
  report.load_ms =
      ToolLog(text.substr(0, text.find("Memory Usage"))).FindNumber(R"(^init\s*= {N}$)");
  report.first_inference_ms = log.FindNumber(R"(^first\s*= {N}$)");
  if (log.Find(R"(^Memory Usage\(unit: MB\))")) {
    report.peak_memory_mib = log.FindNumber(R"(^peak\s*= {N}$)");
  }
  log.Find(R"(^benchmark_bin version: (\S+))", report.runtime.mutable_version());
  ASSIGN_OR_RETURN(report.ops, ReadPaddleLiteOps(log));
  if (!GetToolAccelerator(spec).empty()) {
    report.delegation = ReadPaddleLiteDelegation(spec, log, report.ops);
  }
  return ValidateToolReport(std::move(report));
}

}  // namespace

absl::StatusOr<std::vector<Operator>> ReadPaddleLiteOps(const ToolLog& log) {
  // The "Create" tables time operator setup, not execution.
  const bool has_detailed_table = log.Find("Detailed Dispatch Profiler Summary");
  const char* title =
      has_detailed_table ? "Detailed Dispatch Profiler" : "Concise Dispatch Profiler";
  const std::vector<std::string>& lines = log.lines();
  auto line = std::ranges::find_if(
      lines, [&](const std::string& text) { return absl::StrContains(text, title); });
  std::vector<Operator> ops;
  if (line == lines.end()) return ops;
  if (++line == lines.end()) return MakeIncompleteLogError("the operator table");

  const ToolArguments headings = absl::StrSplit(*line, ' ', absl::SkipEmpty());
  double percent_sum = 0;
  for (++line; line != lines.end(); ++line) {
    const ToolArguments cells = absl::StrSplit(*line, absl::ByAnyChar(" %"), absl::SkipEmpty());
    // Index from the right, because the remark column can be empty or contain spaces.
    const auto get_cell = [&](const char* heading) {
      const size_t offset_from_end = headings.end() - std::ranges::find(headings, heading);
      return offset_from_end > 0 && offset_from_end + 3 <= cells.size()
                 ? cells[cells.size() - offset_from_end]
                 : "";
    };
    double mean_ms = 0;
    double percent = 0;
    if (!absl::SimpleAtod(get_cell("Avg(ms)"), &mean_ms) ||
        !absl::SimpleAtod(get_cell("Avg(%)"), &percent)) {
      break;
    }
    percent_sum += percent;
    const std::string target = cells[1].substr(0, cells[1].find('/'));
    Operator& op = ops.emplace_back();
    op.set_type(cells[0]);
    op.set_name(cells[2] == "NotImpl" ? cells[0] : cells[2]);
    op.set_ran_on(target == "arm" || target == "x86" || target == "host" ? "CPU" : target);
    op.set_ms_per_inference(mean_ms);
    uint32_t count = 0;
    if (absl::SimpleAtoi(get_cell("CalledTimes"), &count)) op.set_op_count(count);
  }
  // The table has no end marker. Its percentages sum to 100, apart from rounding, so a lower sum
  // indicates truncation.
  if (percent_sum + 0.01 * static_cast<double>(ops.size()) < 100) {
    return MakeIncompleteLogError("some rows of the operator table");
  }
  return ops;
}

const Tool kPaddleLiteTool = {"paddle-lite", BuildPaddleLiteArguments, ReadPaddleLiteReport};

}  // namespace paddock
