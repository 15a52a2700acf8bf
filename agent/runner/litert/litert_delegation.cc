#include "agent/runner/litert/litert_delegation.h"

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string_view>

#include "agent/runner/core/error_log.h"
#include "agent/runner/core/gpu_adapter.h"
#include "agent/runner/core/vulkan_observer.h"
#include "agent/runner/litert/litert_accelerator.h"
#include "agent/runner/tflite/tflite_file.h"
#include "agent/runner/tflite/tflite_reachability.h"

namespace paddock::runner::litert {
namespace {

constexpr const char* kGetMetricsSymbol = "LiteRtCompiledModelGetDelegationMetrics";

template <typename Value>
Value ReadMetric(const Api& api, const char* name, Handle metrics) {
  Value value{};
  CheckStatus(Call(api, name, metrics, &value));
  return value;
}

std::optional<int64_t> ParseNumberAfter(std::string_view line, std::string_view prefix) {
  const size_t index = line.find(prefix);
  if (index == std::string_view::npos) return std::nullopt;
  int64_t value = 0;
  const auto parsed =
      std::from_chars(line.data() + index + prefix.size(), line.data() + line.size(), value);
  return parsed.ec == std::errc() ? std::optional(value) : std::nullopt;
}

bool IsCompiledForNpu(std::span<const uint8_t> model) {
  const std::string_view bytes(reinterpret_cast<const char*>(model.data()), model.size());
  return bytes.find("DISPATCH_OP") != std::string_view::npos;
}

NodeCounts ComputeLowerBound(const NodeCounts& total, int64_t reachable_node_count) {
  NodeCounts bound{std::min(total.nodes, reachable_node_count)};
  bound.delegated_nodes =
      ComputeMinDelegatedNodes(bound.nodes, total.nodes - total.delegated_nodes);
  if (total.partitions) bound.partitions = std::min(*total.partitions, bound.delegated_nodes);
  return bound;
}

// LiteRT's default is fp16 wherever the GPU supports it.
std::string GetGpuPrecision(const Accelerator& accelerator) {
  std::string requested = GetRequestedPrecision(accelerator);
  if (!requested.empty()) return requested;
  const std::optional<GpuAdapter> adapter = GetObservedVulkanAdapter();
  if (!adapter) return "fp16 allowed";
  return adapter->is_fp16_enabled.value_or(false) ? "fp16" : "fp32";
}

}  // namespace

std::optional<NodeCounts> ReadDelegationMetrics(const Api& api, Handle compiled, int hardware) {
  if (!api.library.Has(kGetMetricsSymbol)) return std::nullopt;
  auto* const metrics = ReadMetric<Handle>(api, kGetMetricsSymbol, compiled);
  NodeCounts counts{ReadMetric<int>(api, "LiteRtGetDelegationMetricsTotalNodeCount", metrics), 0,
                    0};
  const auto count = ReadMetric<size_t>(api, "LiteRtGetNumDelegationMetricsAccelerators", metrics);
  for (size_t i = 0; i < count; ++i) {
    Handle entry = nullptr;
    CheckStatus(Call(api, "LiteRtGetDelegationMetricsAccelerator", metrics, i, &entry));
    const auto read_field = [&](const std::string& name) {
      return ReadMetric<int>(api, ("LiteRtGetAcceleratorDelegationMetrics" + name).c_str(), entry);
    };
    if ((read_field("HardwareType") & hardware) == 0) continue;
    counts.delegated_nodes += read_field("DelegatedNodeCount");
    *counts.partitions += read_field("PartitionCount");
  }
  return counts;
}

Status CompileAndKeepLog(const Api& api, const Accelerator& accelerator,
                         const std::function<Status()>& compile, std::string& log) {
  const bool needs_log = !accelerator.options.empty() || !api.library.Has(kGetMetricsSymbol);
  if (!accelerator.is_requested() || !needs_log) return compile();
  std::optional<Status> status;
  log = CaptureStderr([&] { status = compile(); });
  (void)std::fwrite(log.data(), 1, log.size(), stderr);
  return status ? *status : compile();
}

std::optional<NodeCounts> ParseDelegationLog(const std::string& log, int hardware) {
  std::map<int64_t, int64_t> nodes_by_subgraph;
  NodeCounts counts;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    const std::optional<int64_t> replaced = ParseNumberAfter(line, "Replacing ");
    const std::optional<int64_t> total = ParseNumberAfter(line, " out of ");
    const std::optional<int64_t> subgraph = ParseNumberAfter(line, " for subgraph ");
    if (!replaced || !total || !subgraph) continue;
    // Only the line of a subgraph's first delegate reports the original node count.
    if (nodes_by_subgraph.emplace(*subgraph, *total).second) counts.nodes += *total;
    const bool is_xnnpack = line.find("XNNPack") != std::string::npos;
    if (is_xnnpack == (hardware == kCpuAccelerator)) counts.delegated_nodes += *replaced;
  }
  return nodes_by_subgraph.empty() ? std::nullopt : std::optional(counts);
}

Delegation BuildDelegation(std::optional<NodeCounts> counts, int hardware,
                           std::span<const uint8_t> model,
                           std::optional<int64_t> reachable_node_count) {
  Delegation delegation{GetHardwareName(hardware)};
  delegation.is_share_unknown = !counts;
  if (!counts) return delegation;
  if (reachable_node_count) counts = ComputeLowerBound(*counts, *reachable_node_count);
  delegation.nodes = counts->nodes;
  delegation.delegated_nodes = counts->delegated_nodes;
  delegation.partitions = counts->partitions;
  delegation.complete = counts->delegated_nodes > 0 && counts->delegated_nodes >= counts->nodes;
  if (hardware != kNpuAccelerator || counts->delegated_nodes == 0) return delegation;

  delegation.partitions = counts->partitions.value_or(counts->delegated_nodes);
  if (IsCompiledForNpu(model)) {  // The file no longer has the original nodes.
    delegation.nodes = delegation.delegated_nodes = std::nullopt;
    return delegation;
  }
  if (reachable_node_count) return delegation;  // The file's nodes include unreachable ones.
  int64_t file_nodes = 0;
  for (const auto& subgraph : FindOperatorNames(model)) file_nodes += std::ssize(subgraph);
  delegation.nodes = std::max(file_nodes, counts->nodes);
  delegation.delegated_nodes = *delegation.nodes - (counts->nodes - counts->delegated_nodes);
  return delegation;
}

Delegation ReadDelegation(const Api& api, Handle compiled, int hardware,
                          const Accelerator& accelerator, const TfLiteModelFile& file,
                          const std::string& compile_log) {
  if (compile_log.find("Failed to parse GPU options") != std::string::npos) {
    throw std::runtime_error(
        "--accelerator-option: LiteRT cannot parse a value, so it would discard every GPU option "
        "and time only the enqueue of the GPU's work; check the type of each value");
  }
  Delegation delegation = BuildDelegation(
      api.library.Has(kGetMetricsSymbol) ? ReadDelegationMetrics(api, compiled, hardware)
                                         : ParseDelegationLog(compile_log, hardware),
      hardware, file.bytes(), file.GetReachableNodeCountIfUnpruned());
  if (hardware == kCpuAccelerator) delegation.precision = kModelPrecision;
  if (hardware != kGpuAccelerator) return delegation;
  if (delegation.delegated_nodes.value_or(0) == 0) CheckVulkanDevice();
  AddGpuAdapter(accelerator.device, delegation);
  delegation.precision = GetGpuPrecision(accelerator);
  return delegation;
}

}  // namespace paddock::runner::litert
