// The quantities of a result that are tracked over time.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/stats/statistics.h"
#include "proto/result.pb.h"

namespace paddock::cli::exports {

struct Quantity {
  std::string name;  // empty for the latency; `name` and `unit` are printable
  std::string unit;
  double value = 0;  // finite
  Metric::Direction better = Metric::LOWER;
  std::optional<Interval> interval = std::nullopt;
  bool is_energy = false;
};

// The result's latency, followed by its other quantities and its energy.
std::vector<Quantity> GetQuantities(const Result& result);

// Returns the metrics, the top-1 error, a probe's peaks, and the load and prepare times of a
// compile-only case. Their names are distinct.
std::vector<Quantity> GetOtherQuantities(const Result& result);

// Converts `quantity` so that lower is better: tokens/s becomes ms/tokens. Returns nullopt if it
// has no direction or no finite reciprocal.
std::optional<Quantity> ConvertToCost(Quantity quantity);

}  // namespace paddock::cli::exports
