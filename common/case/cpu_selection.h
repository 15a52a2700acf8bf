// Resolves --cpus on a device. The daemon uses it for validation and the agent uses it for pinning.
#pragma once

#include <string_view>

#include "common/case/cpu_set.h"
#include "proto/device.pb.h"

namespace paddock {

CpuSet GetAllCpus(const Device& device);

// Returns the CPUs that `selection` names, which can include unusable CPUs. Returns the empty set
// for "unpinned". An empty `selection` selects the fastest CPUs of `usable`, one for each of
// `threads` threads. Ignores letter case and surrounding whitespace.
absl::StatusOr<CpuSet> SelectCpus(const Device& device, std::string_view selection,
                                  uint32_t threads, const CpuSet& usable);

// Checks the syntax of `selection`, independently of any device.
absl::Status CheckCpuSelection(std::string_view selection);

}  // namespace paddock
