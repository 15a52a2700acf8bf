#include "agent/process/affinity.h"

#include <cstring>

#include "agent/process/proc_files.h"

namespace paddock {

cpu_set_t ToKernelMask(const CpuSet& cpus) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  for (const uint32_t cpu : cpus.ToVector()) CPU_SET(cpu, &mask);
  return mask;
}

std::optional<CpuSet> GetAffinity(pid_t thread) {
  cpu_set_t mask;
  if (sched_getaffinity(thread, sizeof mask, &mask) != 0) return std::nullopt;
  CpuSet cpus;
  for (int cpu = 0, remaining = CPU_COUNT(&mask); remaining > 0; ++cpu) {
    if (!CPU_ISSET(cpu, &mask)) continue;
    cpus.Add(cpu);
    --remaining;
  }
  return cpus;
}

bool PinCurrentThread(uint32_t cpu) {
  const cpu_set_t mask = ToKernelMask(CpuSet::FromRange({cpu}));
  return sched_setaffinity(0, sizeof mask, &mask) == 0 && sched_getcpu() == static_cast<int>(cpu);
}

CpuSet GetAllowedCpus() {
  const cpu_set_t original_mask = ToKernelMask(GetAffinity(0).value_or(CpuSet()));
  cpu_set_t full_mask;
  std::memset(&full_mask, 0xff, sizeof full_mask);
  sched_setaffinity(0, sizeof full_mask, &full_mask);
  const CpuSet allowed = GetAffinity(0).value_or(CpuSet());
  sched_setaffinity(0, sizeof original_mask, &original_mask);
  return allowed;
}

void SetProcessAffinity(const CpuSet& cpus) {
  if (GetAffinity(0) == cpus) return;  // All threads have the same mask.
  const cpu_set_t mask = ToKernelMask(cpus);
  for (const pid_t thread : ListThreads(getpid())) sched_setaffinity(thread, sizeof mask, &mask);
}

}  // namespace paddock
