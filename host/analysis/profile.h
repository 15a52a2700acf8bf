#pragma once

#include "proto/agent.pb.h"

namespace paddock {

// Adds `ops` to `result` in descending order of time (or of cycles, if there are no times), with
// their percentages and the totals by type. `profile` describes the profiled inferences.
void SummarizeProfile(std::vector<Operator> ops, Profile profile, Result* result);

}  // namespace paddock
