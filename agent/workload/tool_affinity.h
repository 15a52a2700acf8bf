// Reconciles a case's CPUs with vendor tools that select their own cores, or that select kernels
// for a core type.
#pragma once

#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/case/cpu_set.h"
#include "proto/case.pb.h"
#include "proto/device.pb.h"

namespace paddock {

// If `spec` has no --cpus, and the tool of `spec` or of its base sets its own affinity, selects the
// CPUs that the tool would use.
void SelectToolCpus(const Device& device, Case* spec);

// Adapts the tool's `arguments` to `cpus`. Fails, naming the --cpus to use, if the tool would run
// outside `cpus`.
absl::Status AdaptToolToCpus(const Case& spec, const Device& device, const CpuSet& cpus,
                             std::vector<std::string>* arguments);

}  // namespace paddock
