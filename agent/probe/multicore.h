#pragma once

#include <optional>

#include "agent/probe/kernels.h"
#include "agent/probe/memory.h"

namespace paddock::probe {

// Loads all of `cpus` concurrently, first with `kernel` and then with reads of `arena`. Fills the
// peak and the bandwidth. Returns nullopt if a thread cannot be pinned to its CPU.
std::optional<GroupProbe> MeasureCoreGroup(const CpuSet& cpus, const PeakKernel& kernel,
                                           const Arena& arena);

}  // namespace paddock::probe
