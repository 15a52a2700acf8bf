// Locks clocks by writing the cpufreq files, which requires root.
#pragma once

#include "agent/settings/cpufreq.h"
#include "agent/settings/journal.h"

namespace paddock {

// Sets each policy's floor and cap to one sustainable step, and verifies them. The caller must call
// UnlockCpufreq, even after a failure.
absl::Status LockCpufreq(const std::vector<Cpufreq>& policies, PrivilegeMethod method,
                         Journal* journal, const StopSignal& stop);

// Undoes the lock recorded in the journal, if any. On failure the journal entry is retained.
absl::Status UnlockCpufreq(const SystemFiles* system, Journal* journal, const StopSignal& stop);

// Returns, for example, "CPU 4-7 has limits of 300 to 2400 MHz".
std::string DescribeLimits(const Cpufreq& policy);

}  // namespace paddock
