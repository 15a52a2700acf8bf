#include "agent/runner/core/tensor_comparison.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <stdexcept>
#include <vector>

namespace paddock::runner {
namespace {

// The default tolerances of a floating-point type. docs/correctness.md explains each term.
struct FloatPrecision {
  double relative;
  double median_factor;
  double unit_factor;
  double median_limit;  // Larger magnitudes, such as masks, are excluded from the median.
};
constexpr FloatPrecision kSinglePrecision = {1e-3, 1e-5, 1e-6, 1024};
constexpr FloatPrecision kHalfPrecision = {1e-2, 2e-2, 1e-3, 32};

// The tolerance is three steps, plus half a step for the rounding of a real-valued reference.
constexpr double kToleratedQuantizationSteps = 3.5;
constexpr double kPopulationGapRatio = 16;
constexpr double kNarrowGapRatio = 6;
constexpr double kWideGapRatio = 50;
constexpr size_t kMinPopulationCount = 8;
constexpr double kMinPopulationMagnitude = 0.1;

// Statistics of a tensor's scale that are robust to outliers and masks.
struct TensorMagnitudes {
  double first_decile = 0;
  double median = 0;
  double unit = 0;  // The largest magnitude, clamped to at most 1.
};

double ClampToFloat(double magnitude) {
  return std::fmin(magnitude, double{std::numeric_limits<float>::max()});
}

// Returns the finite magnitudes in ascending order. A magnitude that fills over 1% of the tensor is
// a constant, such as a mask or a ReLU's zero, and is listed once.
std::vector<float> SortMagnitudes(const TensorView& tensor) {
  std::vector<float> magnitudes;
  magnitudes.reserve(tensor.size());
  for (size_t i = 0; i < tensor.size(); ++i) {
    const double magnitude = std::abs(tensor[i]);
    if (std::isfinite(magnitude)) magnitudes.push_back(static_cast<float>(ClampToFloat(magnitude)));
  }
  std::sort(magnitudes.begin(), magnitudes.end());
  const auto max_repeat_count = std::ssize(magnitudes) / 100;
  auto output = magnitudes.begin();
  for (auto run = magnitudes.begin(); run != magnitudes.end();) {
    const float magnitude = *run;
    const auto run_end =
        std::find_if(run, magnitudes.end(), [&](float next) { return next > magnitude; });
    output = std::fill_n(output, run_end - run > max_repeat_count ? 1 : run_end - run, magnitude);
    run = run_end;
  }
  magnitudes.erase(output, magnitudes.end());
  return magnitudes;
}

// Large values above a gap are a separate population, such as logits plus a mask, or coordinates
// mixed with scores. Returns the number of magnitudes below the first gap.
size_t CountLowerPopulation(const std::vector<float>& sorted, double median_limit) {
  for (size_t count = 1; count < sorted.size(); ++count) {
    const double low = sorted[count - 1];
    const double high = sorted[count];
    if (high > median_limit && high > kPopulationGapRatio * low) return count;
    // If `high` is within `median_limit`, a gap counts only if the values below it are too large to
    // be rounding errors. If there are only a few such values, the gap must also be wider.
    const double min_ratio = count >= kMinPopulationCount ? kNarrowGapRatio : kWideGapRatio;
    if (count > 1 && low >= kMinPopulationMagnitude && high > kHalfPrecision.median_limit &&
        high > min_ratio * low) {
      return count;
    }
  }
  return sorted.size();
}

TensorMagnitudes MeasureMagnitudes(const TensorView& tensor, double median_limit) {
  std::vector<float> sorted = SortMagnitudes(tensor);
  if (sorted.empty()) return {};
  const double unit = std::min(1.0F, sorted.back());
  sorted.resize(CountLowerPopulation(sorted, median_limit));
  const auto count_within_limit = static_cast<size_t>(
      std::upper_bound(sorted.begin(), sorted.end(), median_limit) - sorted.begin());
  return {.first_decile = sorted[sorted.size() / 10],
          .median = count_within_limit == 0 ? 0 : sorted[(count_within_limit - 1) / 2],
          .unit = unit};
}

// Returns the quantization scale of the channel that contains element `index`.
double GetQuantizationStep(const TensorSpec& spec, size_t index) {
  return 1 / std::abs(QuantizeValue(spec, index, 1) - QuantizeValue(spec, index, 0));
}

// Accumulates the sums from which a group's cosine and relative error are computed.
class VectorSums {
 public:
  void AddPair(double actual, double expected, bool is_mismatch) {
    product_ += actual * expected;
    actual_squares_ += actual * actual;
    expected_squares_ += expected * expected;
    error_squares_ += (actual - expected) * (actual - expected);
    has_mismatch_ |= is_mismatch;
  }

  // Returns true if every expected value is 0 and is matched within the tolerance. Such a group has
  // neither a direction nor a scale.
  bool IsMatchedZero() const { return expected_squares_ == 0 && !has_mismatch_; }
  bool HasExpectedValue() const { return expected_squares_ > 0; }

  // Sets each metric of `agreement` to the worse of its current value and this group's value.
  void MergeInto(Agreement& agreement) const {
    const double cosine = product_ / (std::sqrt(actual_squares_) * std::sqrt(expected_squares_));
    if (std::isfinite(cosine)) {
      agreement.cosine = std::clamp(cosine, -1.0, agreement.cosine.value_or(1));
    }
    if (error_squares_ == 0) return;
    agreement.relative_error = std::max(
        agreement.relative_error, ClampToFloat(std::sqrt(error_squares_ / expected_squares_)));
  }

 private:
  double product_ = 0;
  double actual_squares_ = 0;
  double expected_squares_ = 0;
  double error_squares_ = 0;
  bool has_mismatch_ = false;
};

// The default limits, derived from the output's type and the expected values.
struct ComparisonLimits {
  double absolute = 0;
  double relative = 0;
  double outlier_magnitude = std::numeric_limits<double>::infinity();
};

ComparisonLimits DeriveLimits(const TensorSpec& spec, const TensorView& expected) {
  const ElementType& type = GetElementType(spec);
  // Treat a narrow integer type as quantized even if it has no scale, because its small values span
  // only a few steps.
  if (IsQuantized(spec) || (!type.is_float() && type.bytes < 4)) return {};
  if (type.bytes == 1) return {};  // One step of an 8-bit float is at least 6%.
  const FloatPrecision& precision = type.bytes == 2 ? kHalfPrecision : kSinglePrecision;
  const TensorMagnitudes scale = MeasureMagnitudes(expected, precision.median_limit);
  // For normally distributed values, the decile and median terms are 4 and 5 standard deviations.
  const double outlier_magnitude = std::max({1.0, 30 * scale.first_decile, 8 * scale.median});
  if (!type.is_float()) return {.outlier_magnitude = outlier_magnitude};
  // An element near zero can result from cancellation, and then has the rounding error of the
  // larger terms.
  return {.absolute = std::max({precision.relative * scale.first_decile,
                                precision.median_factor * scale.median,
                                precision.unit_factor * scale.unit}),
          .relative = precision.relative,
          .outlier_magnitude = outlier_magnitude};
}

// Returns the absolute difference of two 64-bit integers, without converting them to double, which
// cannot hold them exactly.
double ComputeIntegerError(const TensorView& actual, const TensorView& expected, size_t index,
                           bool is_signed) {
  const auto read_biased = [&](const TensorView& tensor) {
    uint64_t bits = 0;
    std::memcpy(&bits, &tensor.data()[index * sizeof(bits)], sizeof(bits));
    return is_signed ? bits ^ (uint64_t{1} << 63) : bits;
  };
  const uint64_t first = read_biased(actual);
  const uint64_t second = read_biased(expected);
  return static_cast<double>(std::max(first, second) - std::min(first, second));
}

}  // namespace

Agreement CompareTensors(const TensorView& actual, const TensorView& expected,
                         const Tolerance& tolerance) {
  const TensorSpec& spec = actual.spec();
  if (actual.size() != expected.size()) {
    throw std::runtime_error("the runtime's buffer for output '" + spec.name + "' has " +
                             std::to_string(actual.size()) + " elements, not " +
                             std::to_string(expected.size()));
  }
  const bool is_quantized = IsQuantized(spec);
  const bool is_int64 = spec.type == "int64";
  const bool are_wide_integers =
      (is_int64 || spec.type == "uint64") && expected.spec().type == spec.type && !is_quantized;
  const ComparisonLimits limits = DeriveLimits(spec, expected);
  const double relative = tolerance.relative.value_or(limits.relative);

  Agreement agreement{.elements = actual.size()};
  VectorSums inliers;
  VectorSums outliers;
  for (size_t i = 0; i < actual.size(); ++i) {
    const double actual_value = actual[i];
    const double expected_value = expected[i];
    if (!std::isfinite(actual_value) || !std::isfinite(expected_value)) {
      const bool are_both_nan = std::isnan(actual_value) && std::isnan(expected_value);
      if (actual_value != expected_value && !are_both_nan) ++agreement.non_finite;
      continue;
    }
    const double magnitude = std::abs(expected_value);
    const double error = are_wide_integers ? ComputeIntegerError(actual, expected, i, is_int64)
                                           : std::abs(actual_value - expected_value);
    const double absolute = tolerance.absolute.value_or(
        is_quantized ? kToleratedQuantizationSteps * GetQuantizationStep(spec, i)
                     : limits.absolute);
    const bool is_mismatch = error > absolute + relative * magnitude;
    if (is_mismatch) ++agreement.mismatches;
    agreement.max_error = std::max(agreement.max_error, ClampToFloat(error));
    if (magnitude > limits.outlier_magnitude) {
      // Normalized, so that one outlier does not hide the error of another.
      outliers.AddPair(actual_value / magnitude, expected_value / magnitude, is_mismatch);
    } else {
      inliers.AddPair(actual_value, expected_value, is_mismatch);
    }
  }
  agreement.mismatches += agreement.non_finite;
  outliers.MergeInto(agreement);
  if (!outliers.HasExpectedValue() || !inliers.IsMatchedZero()) inliers.MergeInto(agreement);
  return agreement;
}

}  // namespace paddock::runner
