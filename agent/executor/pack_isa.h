#pragma once

#include "agent/device/system_files.h"
#include "proto/agent.pb.h"

namespace paddock {

// Fails if either side of `plan` would execute an instruction that one of `cpus` lacks. A pack that
// uses glibc selects instructions by AT_HWCAP, which is wrong for the big cores of the Exynos 9810.
// Android builds have a workaround for that chip.
absl::Status CheckPackIsa(const Plan& plan, const SystemFiles& system, const Device& device,
                          const CpuSet& cpus);

}  // namespace paddock
