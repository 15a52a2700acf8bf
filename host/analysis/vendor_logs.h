#pragma once

#include <vector>

#include "common/base/status.h"
#include "host/analysis/latency.h"
#include "proto/agent.pb.h"

namespace paddock {

// Parses the output of each launch of a vendor tool and merges it into `result`. Sets only the
// statistics that can be derived from that output. On failure, `result` has the log that could not
// be parsed.
absl::Status SummarizeVendorLogs(const Case& spec, const std::vector<Event::Printed>& logs,
                                 Result* result);

// Returns the cost of each launch, which is its time. If the tool reports no time, the cost is the
// geometric mean of the launch's metrics, each inverted if necessary so that larger is worse. Stops
// at the first launch that has neither a time nor metrics. If the tool reports no mean, the mean
// cost equals the typical cost.
LaunchCostLists ComputeVendorLaunchCosts(const Case& spec, const std::vector<Event::Printed>& logs);

}  // namespace paddock
