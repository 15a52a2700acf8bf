#pragma once

#include <cstdint>
#include <optional>

#include "agent/runner/core/tensor.h"

namespace paddock::runner {

// An absent field uses the default for the output's type.
struct Tolerance {
  std::optional<double> absolute;
  std::optional<double> relative;
};

// `max_error`, `cosine` and `relative_error` cover only the element pairs in which both values are
// finite, and are finite themselves. If the expected tensor has outliers, `cosine` and
// `relative_error` are computed separately for the outliers and for the other elements, and the
// worse value is reported.
struct Agreement {
  double max_error = 0;
  std::optional<double> cosine;  // Absent if either side is all zeros.
  double relative_error = 0;     // |actual - expected| / |expected|, using L2 norms.
  uint64_t elements = 0;
  uint64_t mismatches = 0;
  uint64_t non_finite = 0;  // NaNs or infinities on one side only. Included in `mismatches`.
};

// Throws unless `actual` and `expected` have the same number of elements.
Agreement CompareTensors(const TensorView& actual, const TensorView& expected,
                         const Tolerance& tolerance);

}  // namespace paddock::runner
