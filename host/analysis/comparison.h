// Builds comparisons from results. docs/compare.md has the rules.
#pragma once

#include <optional>
#include <vector>

#include "common/base/status.h"
#include "host/analysis/job_spread.h"
#include "host/analysis/latency.h"
#include "proto/job.pb.h"

namespace paddock {

// Pairs the launches of a vendor tool. The agent cannot pair them, because the host parses their
// times.
void AddLaunchPairs(const LaunchCostLists& base, const LaunchCostLists& next, Pairing* pairing);

// Attaches `base` to `result`, the NEW side. `result` remains valid only if both sides are valid.
void JoinSides(Result base, Pairing pairing, Result* result);

// The device and the case of `result` must be set, and the case must have a base.
Comparison CompareInterleaved(const Result& result);

// `base` and `next` each hold at least one result of one case on one device, with the case and the
// device set.
Comparison CompareStored(const std::vector<Result>& base, const std::vector<Result>& next,
                         const BetweenJobVariance& spread, const CompareOptions& options);

}  // namespace paddock
