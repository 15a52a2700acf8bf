#include "common/stats/statistics.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace paddock {
namespace {

// Returns P(|t| < sqrt(degrees) * tan(angle)), a finite series for integer degrees of freedom.
double ComputeStudentTCentralProbability(double angle, size_t degrees) {
  const bool is_odd = degrees % 2 == 1;
  const double cosine = std::cos(angle);
  double sum = 0;
  double term = is_odd ? cosine : 1;
  for (size_t power = degrees % 2; power + 2 <= degrees; power += 2) {
    sum += term;
    term *= cosine * cosine * static_cast<double>(power + 1) / static_cast<double>(power + 2);
  }
  return is_odd ? (angle + std::sin(angle) * sum) * 2 / std::numbers::pi : std::sin(angle) * sum;
}

// The half-width of a 95% interval for the mean of `values`, which are in chronological order.
double ComputeMarginWithDrift(std::span<const double> values) {
  return ComputeStudentTCriticalValue(0.05, values.size() - 1) *
         std::sqrt(EstimateVarianceOfMean(values, /*is_conservative=*/true));
}

bool CanEstimateInterval(std::span<const double> values) {
  return values.size() >= kMinSamplesForInterval && std::ranges::min(values) > 0;
}

std::optional<Interval> MakeReportableInterval(double center, double log_margin) {
  const Interval interval{center * std::exp(-log_margin), center * std::exp(log_margin)};
  return IsReportable(interval) ? std::optional(interval) : std::nullopt;
}

}  // namespace

double ComputeStudentTCriticalValue(double alpha, size_t degrees) {
  // More degrees of freedom change the result by under 1%.
  degrees = std::min<size_t>(degrees, 200);
  double low = 0;
  double high = std::numbers::pi / 2;
  for (int step = 0; step < 40; ++step) {
    const double angle = (low + high) / 2;
    (ComputeStudentTCentralProbability(angle, degrees) < 1 - alpha ? low : high) = angle;
  }
  return std::sqrt(static_cast<double>(degrees)) * std::tan(high);
}

double ComputeQuantile(std::span<const double> sorted, double fraction) {
  const double position = fraction * static_cast<double>(sorted.size() - 1);
  const auto lower_index = static_cast<size_t>(position);
  return std::lerp(sorted[lower_index], sorted[std::min(lower_index + 1, sorted.size() - 1)],
                   position - static_cast<double>(lower_index));
}

double ComputeMedian(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return ComputeQuantile(values, 0.5);
}

double ComputeMean(std::span<const double> values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

double EstimateVarianceOfMean(std::span<const double> values, bool is_conservative) {
  const auto count = static_cast<double>(values.size());
  const double mean = ComputeMean(values);
  double sum_of_squares = 0;
  for (const double value : values) sum_of_squares += std::pow(value - mean, 2);
  double lag_products = 0;
  for (size_t i = 1; i < values.size(); ++i) {
    lag_products += (values[i - 1] - mean) * (values[i] - mean);
  }
  // Drift correlates consecutive values, which reduces the effective sample size.
  const double observed = sum_of_squares > 0 ? lag_products / sum_of_squares : 0;
  const double correction = is_conservative ? (1 + 3 * observed) / count + 1 / std::sqrt(count) : 0;
  const double autocorrelation = std::clamp(observed + correction, 0.0, 0.8);
  return sum_of_squares / (count - 1) / count * (1 + autocorrelation) / (1 - autocorrelation);
}

std::optional<Interval> ComputeMedianInterval(std::span<const double> group_medians) {
  if (!CanEstimateInterval(group_medians)) return std::nullopt;
  std::vector<double> logs;
  for (const double median : group_medians) logs.push_back(std::log(median));
  return MakeReportableInterval(std::exp(ComputeMean(logs)), ComputeMarginWithDrift(logs));
}

std::optional<Interval> ComputeMeanInterval(std::span<const double> group_means) {
  if (!CanEstimateInterval(group_means)) return std::nullopt;
  const double mean = ComputeMean(group_means);
  return MakeReportableInterval(mean, ComputeMarginWithDrift(group_means) / mean);
}

}  // namespace paddock
