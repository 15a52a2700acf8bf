// TensorFlow Lite's benchmark_model.
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <set>

#include "host/tools/benchmark_model.h"
#include "host/tools/flags.h"
#include "host/tools/programs.h"

namespace paddock {
namespace {

absl::Status AddTfliteInputs(const Case& spec, ToolArguments* arguments) {
  RETURN_IF_ERROR(RejectEncodedInputs(spec, "benchmark_model"));
  if (spec.inputs_size() > spec.shapes_size()) {
    return absl::InvalidArgumentError("benchmark_model needs a --shape for every --input");
  }
  if (spec.shapes().empty()) return absl::OkStatus();
  // The layer names only associate files with shapes; they need not match the model's input names.
  ToolArguments layers;
  ToolArguments files;
  for (int i = 0; i < spec.shapes_size(); ++i) {
    layers.push_back(absl::StrCat("input", i));
    if (i >= spec.inputs_size()) continue;
    const FileRef& file = spec.inputs(i).file();
    if (file.name().find_first_of(",:") != std::string::npos) {
      return absl::InvalidArgumentError(
          "benchmark_model cannot take an --input whose name has a comma or a colon: rename it");
    }
    files.push_back(layers.back() + ":" + FormatPathArgument(file));
  }
  arguments->push_back("--input_layer=" + absl::StrJoin(layers, ","));
  arguments->push_back("--input_layer_shape=" + FormatShapesArgument(spec));
  if (!files.empty()) {
    arguments->push_back("--input_layer_value_files=" + absl::StrJoin(files, ","));
  }
  return absl::OkStatus();
}

absl::Status AddTfliteDelegate(const Case& spec, ToolArguments* arguments) {
  const std::string accelerator = GetToolAccelerator(spec);
  if (!spec.accelerator_device().empty() && accelerator != "nnapi") {
    return absl::InvalidArgumentError("benchmark_model takes --accelerator-device only for nnapi");
  }
  if (accelerator == "library") {
    arguments->push_back("--external_delegate_path=" +
                         FormatPathArgument(spec.accelerator_library()));
    if (!spec.accelerator_options().empty()) {
      arguments->push_back(
          "--external_delegate_options=" +
          absl::StrJoin(ParseToolAcceleratorOptions(spec), ";", absl::PairFormatter(":")));
    }
  } else if (!accelerator.empty()) {
    arguments->push_back("--use_" + accelerator + "=true");
    if (accelerator == "hexagon") arguments->push_back("--hexagon_lib_path=.");
    if (!spec.accelerator_device().empty()) {
      arguments->push_back("--nnapi_accelerator_name=" + spec.accelerator_device());
    }
    for (const std::string& option : spec.accelerator_options()) {
      arguments->push_back("--" + option);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<ToolArguments> BuildTfliteArguments(const Case& spec, bool profile) {
  RETURN_IF_ERROR(RejectUnsupportedToolOptions(
      spec, "benchmark_model",
      {"--threads", "--runs", "--warmup", "--pause", "--input", "--shape", "--profile",
       "--min-delegated", "--accelerator-option", "--accelerator-device"},
      {"gpu", "nnapi", "hexagon", "xnnpack", "library"}));
  ToolArguments arguments = BuildBenchmarkModelArguments(spec);
  if (profile) arguments.emplace_back("--enable_op_profiling=true");
  RETURN_IF_ERROR(AddTfliteInputs(spec, &arguments));
  RETURN_IF_ERROR(AddTfliteDelegate(spec, &arguments));
  return arguments;
}

// The delegate that --accelerator requests, or that a flag in --tool-arg requests.
std::string GetRequestedTfliteDelegate(const Case& spec, const std::string& ignored_flags) {
  std::string requested = GetToolAccelerator(spec);
  if (!requested.empty()) return requested;
  const std::string flags = absl::StrJoin(spec.tool_arguments(), " ") + " " + ignored_flags;
  if (absl::StrContains(flags, "--external_delegate_path=")) return "library";
  RE2::PartialMatch(flags, R"(--use_(gpu|nnapi|hexagon)(?:=true|=1| |$))", &requested);
  return requested;
}

// A delegate logs no line for a subgraph of which it takes no node. The first line for such a
// subgraph is XNNPACK's, which has its size.
uint32_t CountUndelegatedSubgraphNodes(const ToolLog& log) {
  static const RE2 counts_pattern(
      R"(Replacing \d+ out of (\d+) node\(s\) with delegate \((\w+)\).* for subgraph (\d+))");
  std::set<uint32_t> logged_subgraphs;
  uint32_t total_node_count = 0;
  for (const std::string& line : log.lines()) {
    uint32_t node_count = 0;
    std::string delegate;
    uint32_t subgraph = 0;
    if (RE2::PartialMatch(line, counts_pattern, &node_count, &delegate, &subgraph) &&
        logged_subgraphs.insert(subgraph).second && absl::StrContains(delegate, "XNNPack")) {
      total_node_count += node_count;
    }
  }
  return total_node_count;
}

// XNNPACK takes the nodes that the requested delegate rejects, and logs the same message format.
void CountTfliteNodes(const ToolLog& log, const std::string& requested, Delegation* delegation) {
  const RE2 requested_pattern("(?i)" + (requested == "library" ? "" : requested));
  static const RE2 xnnpack_pattern("(?i)xnnpack");
  for (const char* pattern : {R"(Replacing (\d+) out of (\d+) node\(s\) with delegate)",
                              R"(delegate: (\d+) nodes delegated out of (\d+) nodes)"}) {
    const RE2 counts_pattern(pattern);
    for (const std::string& line : log.lines()) {  // one for each subgraph
      uint32_t delegated_count = 0;
      uint32_t node_count = 0;
      if (RE2::PartialMatch(line, counts_pattern, &delegated_count, &node_count) &&
          RE2::PartialMatch(line, requested_pattern) &&
          RE2::PartialMatch(line, xnnpack_pattern) == (requested == "xnnpack")) {
        delegation->set_delegated_nodes(delegation->delegated_nodes() + delegated_count);
        delegation->set_nodes(delegation->nodes() + node_count);
      }
    }
    if (delegation->nodes() > 0) {
      if (requested != "xnnpack" && delegation->delegated_nodes() > 0) {
        delegation->set_nodes(delegation->nodes() + CountUndelegatedSubgraphNodes(log));
      }
      delegation->set_share(1.0 * delegation->delegated_nodes() / delegation->nodes());
      return;
    }
  }
}

Delegation ReadTfliteDelegation(const Case& spec, const ToolLog& log,
                                const std::string& requested) {
  const bool is_external_library = requested == "library";
  const std::string name =
      spec.has_accelerator_library() ? spec.accelerator_library().name() : requested;
  const std::string provider = is_external_library ? "external" : requested;
  // The tool logs the node count before the delegate prepares the nodes, and the preparation can
  // still fail.
  const bool has_failed = log.Find("(?i)(?:Though|Failed to apply) " + provider + " delegate") ||
                          log.Find("Restored original execution plan");
  const bool only_cpu_driver =
      requested == "nnapi" && (spec.accelerator_device() == "nnapi-reference" ||
                               log.Find(R"(accelerators available: \[nnapi-reference\])"));
  if (has_failed || only_cpu_driver) return MakeToolDelegation(name, false);

  Delegation delegation = MakeToolDelegation(name, true);
  CountTfliteNodes(log, requested, &delegation);
  const std::string applied_pattern =
      "(?i)applied " + provider + " delegate, and the model graph will be ";
  uint32_t kernel_count = 0;
  if (log.Find(applied_pattern + "completely")) {
    delegation.set_complete(true);
    delegation.set_partitions(1);
  } else if (log.Find(applied_pattern + R"(partially.* w/ (\d+) delegate kernels)",
                      &kernel_count)) {
    delegation.set_complete(false);
    delegation.set_partitions(kernel_count);
  } else if (delegation.has_nodes()) {
    delegation.set_complete(delegation.delegated_nodes() == delegation.nodes());
  } else {
    return MakeToolDelegation(name, false);
  }
  return delegation;
}

// The GPU delegate of benchmark_model allows fp16 by default, unlike the runner's.
std::string GetTfliteGpuPrecision(const Case& spec) {
  const std::string flags = absl::StrJoin(spec.accelerator_options(), " ") + " " +
                            absl::StrJoin(spec.tool_arguments(), " ");
  return RE2::PartialMatch(flags, "gpu_precision_loss_allowed=(?:false|0)") ? "fp32"
                                                                            : "fp16 allowed";
}

absl::StatusOr<ToolReport> ReadTfliteReport(const Case& spec, std::string_view text) {
  const ToolLog log(text);
  if (IsLitertBenchmarkLog(log)) return kLitertTool.read_report(spec, text);
  RETURN_IF_ERROR(log.FailIfMatches("Benchmarking failed|Failed to invoke"));
  ToolReport report;
  // TensorFlow 1 calls the mean "no stats".
  auto mean = log.FindNumber(R"(timings in us: .* (?:Inference \(avg\)|Inference|no stats): {N}$)",
                             kMsPerUs);
  if (!mean) mean = log.FindNumber("^average time: {N} ms$");  // printed by label_image
  if (!mean) return MakeIncompleteLogError("the line \"Inference timings in us\"");
  report.latency_ms.set_mean(*mean);
  RETURN_IF_ERROR(ReadBenchmarkModelStatistics(log, /*rounding_ms=*/0, &report.latency_ms));
  report.load_ms = log.FindNumber("timings in us:.* Init: {N},", kMsPerUs);
  // This is the first warm-up run, so it is 0 if there is no warm-up.
  report.first_inference_ms = log.FindNumber("timings in us:.* First inference: {N},", kMsPerUs);
  if (report.first_inference_ms == 0) report.first_inference_ms.reset();
  report.peak_memory_mib = log.FindNumber(R"(Overall peak memory footprint \(MB\).*: {N}$)");
  ASSIGN_OR_RETURN(report.ops, ReadTfliteOps(log));

  // label_image also prints the top classes.
  const RE2 top_class_pattern = CompileLogPattern(R"({N}: (\d+) (.*))");
  for (const std::string& line : log.lines()) {
    double score = 0;
    uint32_t index = 0;
    std::string label;
    if (RE2::FullMatch(line, top_class_pattern, &score, &index, &label)) {
      report.top.push_back(MakeToolTopClass(index, score, label));
    }
  }

  std::string ignored_flags;
  log.Find("Unconsumed cmdline flags: (.*)", &ignored_flags);
  const std::string requested = GetRequestedTfliteDelegate(spec, ignored_flags);
  if (!requested.empty()) report.delegation = ReadTfliteDelegation(spec, log, requested);
  // A build without the delegate ignores the delegate's flags. That case is already reported as a
  // fallback.
  const bool fell_back = report.delegation && report.delegation->has_delegated_nodes() &&
                         report.delegation->delegated_nodes() == 0;
  if (requested == "gpu" && !fell_back)
    report.delegation->set_precision(GetTfliteGpuPrecision(spec));
  if (!fell_back) RETURN_IF_ERROR(log.FailIfMatches("Unconsumed cmdline flags"));
  return ValidateToolReport(std::move(report));
}

}  // namespace

const Tool kTfliteTool = {"tflite", BuildTfliteArguments, ReadTfliteReport};

}  // namespace paddock
