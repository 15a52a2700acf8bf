#pragma once

#include <optional>
#include <span>
#include <vector>

namespace paddock {

// Returns the `fraction` quantile of non-empty `sorted`, with linear interpolation.
double ComputeQuantile(std::span<const double> sorted, double fraction);

// `values` must not be empty, and need not be sorted.
double ComputeMedian(std::vector<double> values);

// `values` must not be empty.
double ComputeMean(std::span<const double> values);

// The estimated variance of the mean of two or more `values` in chronological order, widened for
// their lag-1 autocorrelation. If `is_conservative` is true, the autocorrelation estimate is
// increased by its bias and by one standard error.
double EstimateVarianceOfMean(std::span<const double> values, bool is_conservative);

// Returns the two-sided critical value of Student's t at significance level `alpha`.
double ComputeStudentTCriticalValue(double alpha, size_t degrees);

struct Interval {
  double low = 0;
  double high = 0;
};

// Two samples give a variance estimate with only one degree of freedom, which is too few for an
// interval.
inline constexpr size_t kMinSamplesForInterval = 3;

// An interval that spans more than a factor of 4 reflects the extrapolation of the t distribution
// rather than the samples, and is not reported.
inline bool IsReportable(const Interval& interval) { return interval.high <= 4 * interval.low; }

// Returns a 95% interval for the median, from the positive `group_medians` in chronological order:
// Student's t on their logarithms, widened for autocorrelation. Iterations of one launch are
// correlated, so each launch is one group. Returns nullopt if there are fewer than
// kMinSamplesForInterval groups, or if IsReportable is false for the interval.
std::optional<Interval> ComputeMedianInterval(std::span<const double> group_medians);

// Like ComputeMedianInterval, but for the arithmetic mean.
std::optional<Interval> ComputeMeanInterval(std::span<const double> group_means);

// Returns the interval's half-width as a fraction of its midpoint.
inline double ComputeRelativeMargin(const Interval& interval) {
  return (interval.high - interval.low) / (interval.high + interval.low);
}

}  // namespace paddock
