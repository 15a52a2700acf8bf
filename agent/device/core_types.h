// CPU core names, and the properties needed to rank the cores of one chip.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "agent/device/cpuinfo.h"

namespace paddock {

struct CoreType {
  std::string_view name;
  // Approximate work per cycle, where a Cortex-A53 is 100. Used for ranking and never reported.
  uint32_t work_per_cycle = 100;
  bool in_order = false;
  // The maximum number of cores that share a cache, if it is 1 or 2 (early Atoms); otherwise 0.
  uint32_t cores_per_module = 0;

  bool operator==(const CoreType& other) const = default;
};

std::optional<CoreType> FindArmCore(uint32_t midr);

// Case-insensitive, so it also accepts the device tree's form, "cortex-a53".
std::optional<CoreType> FindArmCoreByName(std::string_view name);

// Returns each cluster's core type, slowest first, or a single type for all clusters. The table
// covers chips whose kernels report one MIDR for all cores or leave entire clusters offline. For
// any other chip, the result is empty.
std::vector<CoreType> FindSocCores(std::string_view soc);

enum class HybridRole { kNone, kPerformance, kEfficiency };

std::optional<CoreType> FindX86Core(const CpuInfo& info, HybridRole role);
bool IsHybridX86Model(const CpuInfo& info);

}  // namespace paddock
