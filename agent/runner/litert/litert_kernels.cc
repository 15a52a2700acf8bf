#include "agent/runner/litert/litert_kernels.h"

#include "agent/runner/litert/litert_delegation.h"

namespace paddock::runner::litert {

std::optional<bool> DetectXnnpack(const Api& api, Handle compiled, int hardware) {
  if (compiled == nullptr) return std::nullopt;
  if (const std::optional<NodeCounts> counts =
          ReadDelegationMetrics(api, compiled, kCpuAccelerator)) {
    return counts->delegated_nodes > 0;
  }
  if (hardware != kCpuAccelerator) return std::nullopt;
  bool is_fully_delegated = false;
  CheckStatus(Call(api, "LiteRtCompiledModelIsFullyAccelerated", compiled, &is_fully_delegated));
  return is_fully_delegated ? std::optional(true) : std::nullopt;
}

}  // namespace paddock::runner::litert
