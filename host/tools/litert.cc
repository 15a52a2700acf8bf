// LiteRT's benchmark_model, which uses the CompiledModel API.
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>

#include <map>

#include "host/tools/benchmark_model.h"
#include "host/tools/programs.h"

namespace paddock {
namespace {

absl::StatusOr<ToolArguments> BuildLitertArguments(const Case& spec, bool /*profile*/) {
  RETURN_IF_ERROR(RejectUnsupportedToolOptions(
      spec, "LiteRT's benchmark_model",
      {"--threads", "--runs", "--warmup", "--pause", "--min-delegated", "--accelerator-option"},
      {"gpu", "npu"}));
  ToolArguments arguments = BuildBenchmarkModelArguments(spec);
  const std::string accelerator = GetToolAccelerator(spec);
  if (!accelerator.empty()) arguments.push_back("--use_" + accelerator + "=true");
  if (accelerator == "npu") {
    arguments.insert(arguments.end(),
                     {"--dispatch_library_path=.", "--compiler_plugin_library_path=."});
  }
  for (const std::string& option : spec.accelerator_options()) arguments.push_back("--" + option);
  return arguments;
}

// Only Android builds print these lines. XNNPACK runs the nodes that the accelerator rejects.
void CountLitertNodes(const ToolLog& log, Delegation* delegation) {
  static const RE2 counts_pattern(
      R"(Replacing (\d+) out of (\d+) node\(s\) with delegate \((\w+)\).* for subgraph (\d+))");
  std::map<uint32_t, uint32_t> nodes_by_subgraph;
  for (const std::string& line : log.lines()) {
    uint32_t replaced_count = 0;
    uint32_t node_count = 0;
    std::string delegate;
    uint32_t subgraph = 0;
    if (!RE2::PartialMatch(line, counts_pattern, &replaced_count, &node_count, &delegate,
                           &subgraph)) {
      continue;
    }
    if (nodes_by_subgraph.emplace(subgraph, node_count).second) {
      delegation->set_nodes(delegation->nodes() + node_count);
    }
    delegation->set_delegated_nodes(delegation->delegated_nodes() +
                                    (absl::StrContains(delegate, "XNNPack") ? 0 : replaced_count));
  }
}

// LiteRT falls back to the CPU without an error, so the log must show that the accelerator ran.
Delegation ReadLitertDelegation(const ToolLog& log, const std::string& accelerator,
                                const std::string& flags) {
  Delegation delegation = MakeToolDelegation(accelerator, true);
  CountLitertNodes(log, &delegation);
  if (RE2::PartialMatch(flags, "require_full_delegation(?:=true|=1| |$)")) {
    delegation.set_complete(true);
  } else if (delegation.delegated_nodes() > 0) {
    delegation.set_complete(delegation.delegated_nodes() == delegation.nodes());
  } else if (accelerator != "gpu" || !log.Find(R"(Initializing \w+-based API from)")) {
    return MakeToolDelegation(accelerator, false);
  }
  if (accelerator == "npu") {  // Each partition is already one node.
    if (delegation.has_nodes()) delegation.set_partitions(delegation.delegated_nodes());
    delegation.clear_nodes();
    delegation.clear_delegated_nodes();
    return delegation;
  }
  delegation.set_precision("fp16 allowed");
  RE2::PartialMatch(flags, "gpu-precision=(fp16|fp32)", delegation.mutable_precision());
  std::string adapter_type;
  if (log.Find("Selected adapter: (.*), arch=.*adapterType=(.*)", delegation.mutable_adapter(),
               &adapter_type)) {
    delegation.set_software(absl::StartsWith(adapter_type, "CPU"));
  }
  return delegation;
}

absl::StatusOr<ToolReport> ReadLitertReport(const Case& spec, std::string_view text) {
  constexpr double kRoundingMs = 0.005;  // The results block has two decimals.
  const ToolLog log(text);
  RETURN_IF_ERROR(log.FailIfMatches("Benchmarking failed|Run failed: |Unconsumed cmdline flags"));
  double mean_ms = 0;
  uint32_t run_count = 0;
  const auto min = log.FindNumber(R"(Inference \(min\): +{N} ms$)");
  const auto max = log.FindNumber(R"(Inference \(max\): +{N} ms$)");
  if (!log.Find(R"(Inference \(avg\): +{N} ms \((\d+) runs\)$)", &mean_ms, &run_count) || !min ||
      !max) {
    return MakeIncompleteLogError("the times under \"BENCHMARK RESULTS\"");
  }
  ToolReport report = {.latency_ms = MakeToolLatency(*min, mean_ms, *max)};
  report.latency_ms.set_count(run_count);
  RETURN_IF_ERROR(ReadBenchmarkModelStatistics(log, kRoundingMs, &report.latency_ms));
  report.load_ms = log.FindNumber("Model initialization: +{N} ms$");
  report.first_inference_ms = log.FindNumber(R"(Warmup \(first\): +{N} ms$)");
  if (report.first_inference_ms == 0) report.first_inference_ms.reset();
  report.peak_memory_mib = log.FindNumber("Peak memory: +{N} MB$");

  const std::string flags = absl::StrJoin(spec.accelerator_options(), " ") + " " +
                            absl::StrJoin(spec.tool_arguments(), " ");
  std::string accelerator = GetToolAccelerator(spec);
  if (accelerator.empty())
    RE2::PartialMatch(flags, "--use_(gpu|npu)(?:=true|=1| |$)", &accelerator);
  if (!accelerator.empty()) report.delegation = ReadLitertDelegation(log, accelerator, flags);
  return ValidateToolReport(std::move(report));
}

}  // namespace

const Tool kLitertTool = {"litert", BuildLitertArguments, ReadLitertReport};

}  // namespace paddock
