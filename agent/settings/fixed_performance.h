// Android 11's fixed-performance mode stabilizes clocks without root. Its effect is vendor-defined.
#pragma once

#include "agent/settings/cpufreq.h"
#include "agent/settings/journal.h"

namespace paddock {

// Fails if Android rejects the request, or if a policy's floor and cap differ when they are read
// back. The caller must call ExitFixedPerformance, even after a failure.
absl::Status EnterFixedPerformance(const std::vector<Cpufreq>& policies, Journal* journal,
                                   const StopSignal& stop);

// Does nothing unless the journal has an entry for the mode. On failure the entry is retained.
absl::Status ExitFixedPerformance(Journal* journal, const StopSignal& stop);

}  // namespace paddock
