// Determines the part of a model that LiteRT's accelerator runs. The parameter `hardware` is one of
// the k...Accelerator bits.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "agent/runner/core/runtime.h"
#include "agent/runner/litert/litert_api.h"
#include "agent/runner/tflite/tflite_model.h"

namespace paddock::runner::litert {

struct NodeCounts {
  int64_t nodes = 0;
  int64_t delegated_nodes = 0;
  std::optional<int64_t> partitions = {};
};

// Returns nullopt if the library is older than LiteRT 2.4.
std::optional<NodeCounts> ReadDelegationMetrics(const Api& api, Handle compiled, int hardware);

// Calls `compile`. Stores the call's stderr output in `log` if ReadDelegation will need that
// output.
Status CompileAndKeepLog(const Api& api, const Accelerator& accelerator,
                         const std::function<Status()>& compile, std::string& log);

// Reads the interpreter's "Replacing N out of M node(s)" lines, which only Android builds print.
// Returns nullopt if there are none.
std::optional<NodeCounts> ParseDelegationLog(const std::string& log, int hardware);

// `counts` are LiteRT's, in which each NPU partition is already one node. `model` is the file.
// With `reachable_node_count`, `counts` include unreachable nodes, and the result is a lower bound.
Delegation BuildDelegation(std::optional<NodeCounts> counts, int hardware,
                           std::span<const uint8_t> model,
                           std::optional<int64_t> reachable_node_count = {});

// Throws Unsupported if the GPU did not start, or is not the requested device. Throws
// std::runtime_error if `compile_log` shows that LiteRT discarded the GPU options.
Delegation ReadDelegation(const Api& api, Handle compiled, int hardware,
                          const Accelerator& accelerator, const TfLiteModelFile& file,
                          const std::string& compile_log);

}  // namespace paddock::runner::litert
