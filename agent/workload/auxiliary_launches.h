// The unmeasured launches of a model. They do not affect its reported latency or peak memory.
#pragma once

#include "agent/workload/workload_context.h"

namespace paddock {

// Computes the CPU reference outputs and fills the compilation cache, if the case requires them.
absl::Status RunPreMeasurementSteps(const Plan& plan, WorkloadContext* context);

// Publishes the outputs, profiles the operators and scores the dataset, if the case requires them.
absl::Status RunPostMeasurementSteps(const Plan& plan, WorkloadContext* context);

absl::Status ClearCompileCache(const WorkloadContext& context);

}  // namespace paddock
