// Per-CPU attributes from sysfs and procfs. Any attribute can be missing, especially for an offline
// core.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>

#include "agent/device/core_types.h"
#include "agent/device/cpuinfo.h"
#include "agent/device/system_files.h"
#include "common/case/cpu_set.h"

namespace paddock {

// The ways in which a kernel partitions its CPUs.
enum Partitioning {
  kPolicy,
  kPackage,
  kVendorCluster,
  kSharedCache,
  kCapacity,
  kPartitioningCount
};

// The attributes of one CPU or one cluster.
struct CpuAttributes {
  std::optional<CoreType> type;
  std::optional<uint32_t> midr;
  std::optional<uint32_t> max_khz;
  std::optional<uint32_t> min_khz;
  // The next three members are used only to rank clusters.
  std::optional<uint32_t> highest_step_khz;
  std::optional<uint32_t> capacity;
  std::optional<uint32_t> vendor_rank;
  // For each partitioning, the index of the part that contains the CPU. CPUs in different parts are
  // in different clusters.
  std::array<std::optional<uint32_t>, kPartitioningCount> parts;
};

using AttributesByCpu = std::map<uint32_t, CpuAttributes>;

AttributesByCpu ReadCpuAttributes(const SystemFiles& files, const CpuInfo& info, const CpuSet& all,
                                  const CpuSet& online);

}  // namespace paddock
