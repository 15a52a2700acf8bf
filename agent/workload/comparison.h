#pragma once

#include "agent/workload/workload_context.h"

namespace paddock {

// Measures pairs of launches of the plan and its base, in random order, until their ratio is
// conclusive or the time budget is exhausted. docs/compare.md describes the method.
absl::Status RunComparison(const Plan& plan, WorkloadContext* context);

}  // namespace paddock
