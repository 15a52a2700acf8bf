#include "agent/device/isa_mismatch.h"

#include <string>

namespace paddock {

CpuSet FindCpusWithMisreportedIsa(const SystemFiles& system, const Device& device) {
  CpuSet cpus;
  for (const Cluster& cluster : device.clusters()) {
    if (cluster.core() == "Exynos M3") cpus = cpus | CpuSet::FromRange(cluster.cpus());
  }
  if (cpus.empty() || !system.Read("/proc/cpuinfo").value_or("").contains(" atomics")) return {};
  return cpus;
}

}  // namespace paddock
