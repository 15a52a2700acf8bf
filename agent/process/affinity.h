// CPU affinity through system calls, since many phones lack taskset.
#pragma once

#include <sched.h>

#include <optional>

#include "common/case/cpu_set.h"

namespace paddock {

cpu_set_t ToKernelMask(const CpuSet& cpus);

// Returns the affinity mask of `thread` (0 for the caller), or nullopt if it has exited.
std::optional<CpuSet> GetAffinity(pid_t thread);

// Pins the calling thread. Returns false if the call fails or the thread runs on another CPU.
bool PinCurrentThread(uint32_t cpu);

// Returns the CPUs that are online and in this process's cpuset.
CpuSet GetAllowedCpus();

// Sets the affinity of every thread of this process. New threads inherit it.
void SetProcessAffinity(const CpuSet& cpus);

}  // namespace paddock
