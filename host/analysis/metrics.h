#pragma once

#include <vector>

#include "proto/result.pb.h"

namespace paddock {

// Groups `readings` by metric name, and adds each group's median to `result`, in order of first
// occurrence.
void SummarizeMetrics(const std::vector<Metric>& readings, Result* result);

}  // namespace paddock
