// Detects fallback from an accelerator to the CPU. The agent uses this check to stop early, and the
// host uses it to evaluate validity.
#pragma once

#include <algorithm>
#include <optional>

#include "proto/result.pb.h"

namespace paddock {

inline bool RequestsAccelerator(const Case& spec) {
  return !spec.accelerator().empty() || spec.has_accelerator_library();
}

inline double GetMinDelegatedFraction(const Case& spec) {
  return spec.has_min_delegated() ? spec.min_delegated() : 0.5;
}

inline std::optional<double> ComputeDelegatedFraction(const Delegation& delegation) {
  if (delegation.has_delegated_nodes() && delegation.delegated_nodes() == 0) return 0;
  if (delegation.has_delegated_nodes() && delegation.nodes() > 0) {
    return std::min(1.0, static_cast<double>(delegation.delegated_nodes()) / delegation.nodes());
  }
  if (delegation.has_share() && delegation.share() >= 0 && delegation.share() <= 1) {
    return delegation.share();
  }
  if (delegation.complete()) return 1;
  return std::nullopt;
}

// A run counts as a fallback if there is no evidence of delegation. Most vendor tools report only
// the accelerator's name, so that name counts as evidence. A tool's own flags may have requested
// the accelerator.
inline bool IsCpuFallback(const Case& spec, const Delegation& delegation) {
  const bool is_named_by_tool = spec.has_tool() && !delegation.accelerator().empty();
  if (!RequestsAccelerator(spec) && !is_named_by_tool) return false;
  const std::optional<double> fraction = ComputeDelegatedFraction(delegation);
  if (fraction) return *fraction == 0 || *fraction < GetMinDelegatedFraction(spec);
  return delegation.partitions() == 0 && !delegation.share_unknown() && !is_named_by_tool;
}

}  // namespace paddock
