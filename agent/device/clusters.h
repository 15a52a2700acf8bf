// Groups CPUs into clusters by their attributes. No single sysfs file defines a cluster.
#pragma once

#include <string_view>
#include <vector>

#include "agent/device/cpu_attributes.h"

namespace paddock {

struct CpuCluster {
  CpuSet cpus;
  CpuAttributes attributes;
};

// Every CPU is in exactly one cluster. The result is sorted by lowest CPU number.
std::vector<CpuCluster> FormClusters(const AttributesByCpu& cpus);

// Infers the core type of clusters whose CPUs report none, from shared MIDRs, the SoC and the
// device tree.
void InferCoreTypes(const SystemFiles& files, const CpuInfo& info, std::string_view soc,
                    std::vector<CpuCluster>* clusters);

// Returns each cluster's dense speed rank; 0 is the slowest core type.
std::vector<uint32_t> RankClusters(const std::vector<CpuCluster>& clusters);

}  // namespace paddock
