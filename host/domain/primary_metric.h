#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "proto/result.pb.h"

namespace paddock {

// The metric by which a result is tracked and compared.
struct PrimaryMetric {
  enum class Kind : uint8_t { kSustainedMedian, kMedian, kMean, kMinimum, kNamedMetric };

  std::string name;  // for display and storage; use `kind` in logic
  std::string unit;
  double value = 0;  // positive
  Metric::Direction better = Metric::LOWER;
  Kind kind = Kind::kNamedMetric;
};

// Returns the first of these that is available: the sustained median, the median, the mean, the
// minimum, and the first entry of Result.metrics that states whether higher or lower is better.
std::optional<PrimaryMetric> GetPrimaryMetric(const Result& result);

}  // namespace paddock
