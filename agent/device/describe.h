// Describes a device from its files and properties. docs/topology.md specifies the rules.
#pragma once

#include "agent/device/properties.h"
#include "agent/device/system_files.h"
#include "common/case/cpu_set.h"
#include "proto/device.pb.h"

namespace paddock {

// Fills every field except id, serial, state, problem, abi and root. `allowed` is the widest
// affinity mask that the kernel grants the agent. If no file lists the CPUs, `allowed` is used as
// the CPU list. Never fails: an undetermined value is absent or "unknown". Every string is one
// short line of UTF-8.
Device DescribeDevice(const SystemFiles& files, const Properties& properties,
                      const CpuSet& allowed);

// Refreshes the offline, isolated and outside-cpuset lists of a described device. The isolated and
// outside-cpuset lists contain online CPUs only, and can overlap.
void ReadCpuAvailability(const SystemFiles& files, const CpuSet& allowed, Device* device);

struct CpuSleepState {
  CpuSet sleeping;  // offline, or fully or partly halted by core control; excludes isolcpus
  CpuSet pinnable;  // CPUs that run a thread pinned to that CPU alone, even while halted
  bool has_core_control = false;
};

CpuSleepState ReadCpuSleepState(const SystemFiles& files, const Device& device);

}  // namespace paddock
