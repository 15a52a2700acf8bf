#include "common/stats/paired_ratio.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace paddock {
namespace {

// Up to this pair count, every pair triggers an interim analysis. Above it, the number of pairs
// between analyses doubles whenever the pair count doubles, which limits both the cost and the
// number of tests.
constexpr size_t kMaxPairsWithUnitStride = 16;

// Returns the error probability of one interval. With sequential stopping, the overall probability
// is divided among the interim analyses.
double ComputeAlphaPerAnalysis(size_t pair_count, const CompareOptions& options) {
  const double overall_alpha = 0.05 / std::max(options.family_size(), 1U);
  if (options.has_pairs()) return overall_alpha;
  const double doublings = std::log2(static_cast<double>(pair_count) / kMaxPairsWithUnitStride);
  return overall_alpha / 10 / (1 + std::max(doublings, 0.0));
}

bool IsWithinTolerance(const Interval& interval, double tolerance) {
  return interval.low >= 1 - tolerance && interval.high <= 1 + tolerance;
}

// Yuen's trimmed mean, which ignores the occasional launch with an unfavourable memory layout.
RatioEstimate EstimateTypicalRatio(const Pairing& pairing, double error_probability) {
  std::vector<double> values(pairing.log_ratios().begin(), pairing.log_ratios().end());
  std::ranges::sort(values);
  const size_t trim_count = values.size() / 7;
  const std::span retained = std::span(values).subspan(trim_count, values.size() - 2 * trim_count);
  const auto retained_count = static_cast<double>(retained.size());
  const double trimmed_mean = std::reduce(retained.begin(), retained.end()) / retained_count;
  if (retained.size() < kMinSamplesForInterval) return {std::exp(trimmed_mean)};

  for (double& value : values) value = std::clamp(value, retained.front(), retained.back());
  const double mean = ComputeMean(values);
  double sum_of_squares = 0;
  for (const double value : values) sum_of_squares += (value - mean) * (value - mean);
  return MakeRatioEstimate(std::exp(trimmed_mean),
                           ComputeStudentTCriticalValue(error_probability, retained.size() - 1) *
                               std::sqrt(sum_of_squares / retained_count / (retained_count - 1)));
}

bool HasMeans(const Pairing& pairing) {
  const auto is_valid = [&](const auto& means_ms) {
    return means_ms.size() == pairing.log_ratios_size() &&
           std::all_of(means_ms.begin(), means_ms.end(),
                       [](double mean_ms) { return mean_ms > 1e-20 && mean_ms < 1e20; });
  };
  return is_valid(pairing.base_mean_ms()) && is_valid(pairing.new_mean_ms());
}

// The ratio of arithmetic means, with the delta method's interval. Trimming or averaging
// logarithms would hide rare slow iterations and launches.
RatioEstimate EstimateMeanRatio(const Pairing& pairing, double error_probability) {
  const auto count = static_cast<size_t>(pairing.log_ratios_size());
  const std::span base_ms(pairing.base_mean_ms().data(), count);
  const std::span new_ms(pairing.new_mean_ms().data(), count);
  const double base_mean_ms = ComputeMean(base_ms);
  const double new_mean_ms = ComputeMean(new_ms);
  if (count < kMinSamplesForInterval) return {new_mean_ms / base_mean_ms};
  std::vector<double> residuals(count);
  for (size_t i = 0; i < count; ++i) {
    residuals[i] = new_ms[i] / new_mean_ms - base_ms[i] / base_mean_ms;
  }
  const double variance = EstimateVarianceOfMean(residuals, /*is_conservative=*/false);
  return MakeRatioEstimate(
      new_mean_ms / base_mean_ms,
      ComputeStudentTCriticalValue(error_probability, count - 1) * std::sqrt(variance));
}

using StatisticEstimate = std::pair<Comparison::Statistic, RatioEstimate>;

std::vector<StatisticEstimate> ListEstimates(const RatioEstimates& estimates) {
  std::vector<StatisticEstimate> list = {{Comparison::TYPICAL, estimates.typical}};
  if (estimates.mean) list.emplace_back(Comparison::MEAN, *estimates.mean);
  return list;
}

}  // namespace

RatioEstimate MakeRatioEstimate(double ratio, double log_margin) {
  const double factor = std::exp(std::min(log_margin, 20.0));
  return {ratio, Interval{ratio / factor, ratio * factor}};
}

RatioEstimates EstimateRatios(const Pairing& pairing, const CompareOptions& options) {
  const double error_probability = ComputeAlphaPerAnalysis(pairing.log_ratios_size(), options);
  if (!HasMeans(pairing)) return {EstimateTypicalRatio(pairing, error_probability)};
  return {EstimateTypicalRatio(pairing, error_probability / 2),
          EstimateMeanRatio(pairing, error_probability / 2)};
}

Comparison::Outcome ClassifyRatio(double ratio, double low, double high, double threshold) {
  if (low > 1 && ratio > 1 + threshold) return Comparison::SLOWER;
  if (high < 1 && ratio < 1 - threshold) return Comparison::FASTER;
  return low >= 1 - threshold && high <= 1 + threshold ? Comparison::SAME : Comparison::UNDECIDED;
}

Decision DecideOutcome(const RatioEstimates& estimates, double threshold) {
  Decision slower{Comparison::SLOWER};
  Decision faster{Comparison::FASTER};
  bool all_same = true;
  bool any_ratio_increased = false;
  for (const auto& [statistic, estimate] : ListEstimates(estimates)) {
    const auto& [ratio, interval] = estimate;
    const Comparison::Outcome outcome =
        interval ? ClassifyRatio(ratio, interval->low, interval->high, threshold)
                 : Comparison::UNDECIDED;
    if (outcome == Comparison::SLOWER) slower.changed.push_back(statistic);
    if (outcome == Comparison::FASTER) faster.changed.push_back(statistic);
    all_same &= outcome == Comparison::SAME;
    any_ratio_increased |= ratio > 1 + threshold;
  }
  if (!slower.changed.empty()) return slower;
  if (!faster.changed.empty() && !any_ratio_increased) return faster;
  return {all_same ? Comparison::SAME : Comparison::UNDECIDED};
}

bool IsConclusive(const Pairing& pairing, const CompareOptions& options) {
  const auto pair_count = static_cast<size_t>(pairing.log_ratios_size());
  const size_t stride =
      std::bit_floor(std::max<size_t>(2 * pair_count / kMaxPairsWithUnitStride, 1));
  if (pair_count < kMinPairCount || pair_count % stride != 0) return false;
  const double threshold = GetThreshold(options);
  bool all_same = true;
  bool any_faster = false;
  bool excludes_slowdown = pair_count >= kMinPairsToExcludeSlowdown;
  for (const auto& [statistic, estimate] : ListEstimates(EstimateRatios(pairing, options))) {
    const auto& [ratio, interval] = estimate;
    if (!interval) return false;
    if (interval->low > 1 + threshold / 2 && ratio > 1 + threshold) return true;
    any_faster |= interval->high < 1 - threshold / 2 && ratio < 1 - threshold;
    all_same &= IsWithinTolerance(*interval, threshold);
    excludes_slowdown &= interval->high <= 1 + threshold;
  }
  return excludes_slowdown && (all_same || any_faster);
}

bool IsChangePlausible(const Pairing& pairing, const CompareOptions& options) {
  if (pairing.log_ratios().empty()) return true;
  const double threshold = GetThreshold(options);
  return std::ranges::any_of(ListEstimates(EstimateRatios(pairing, options)),
                             [&](const StatisticEstimate& entry) {
                               const auto& [ratio, interval] = entry.second;
                               return !interval || std::abs(ratio - 1) > threshold ||
                                      !IsWithinTolerance(*interval, 4 * threshold);
                             });
}

}  // namespace paddock
