#pragma once

#include "agent/device/system_files.h"
#include "proto/device.pb.h"

namespace paddock {

// Returns the CPUs that lack an instruction although the kernel reports it for all CPUs. For
// example, before Android 9 the kernel reports atomics and fp16 arithmetic for the big cores of the
// Exynos 9810, which have neither.
CpuSet FindCpusWithMisreportedIsa(const SystemFiles& system, const Device& device);

}  // namespace paddock
