#pragma once

#include <vector>

#include "proto/result.pb.h"

namespace paddock {

// Fills latency_ms and launches from the measured iterations; leaves them absent if there are none.
void SummarizeLatency(const Raw& raw, Result* result);

// The typical cost and the mean cost of each launch. The lists have equal lengths.
struct LaunchCostLists {
  std::vector<double> typical;
  std::vector<double> mean;
};

// The median and mean elapsed time of each launch that has measured iterations.
LaunchCostLists ComputeLaunchCosts(const Raw& raw);

}  // namespace paddock
