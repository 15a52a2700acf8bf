#include "host/analysis/job_spread.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>

#include "host/analysis/history.h"
#include "host/domain/primary_metric.h"

namespace paddock {
namespace {

constexpr size_t kMinJobsForSpread = 8;
constexpr double kNormalQuantile95 = 1.96;
// A sigma estimated from history is at least the default sigma divided by this factor.
constexpr double kMaxSigmaReduction = 20;

using StoredRounds = std::vector<const Result*>;

JobSpread EstimateJobSpread(const std::vector<double>& values) {
  std::vector<double> differences;
  for (size_t i = 1; i < values.size(); ++i) {
    differences.push_back(std::abs(std::log(values[i] / values[i - 1])));
  }
  if (differences.empty()) return {0, values.size()};
  // A single change point is treated as a real change, not as noise. Spikes and repeated level
  // shifts are normal on a loaded device, but EstimateNoiseSigma discards them, so sigma is also
  // estimated from the 95th percentile of the differences.
  if (const std::vector<size_t> steps = FindLevelShifts(values, 0); steps.size() == 1) {
    differences.erase(differences.begin() + static_cast<ptrdiff_t>(steps[0] - 1));
  }
  std::ranges::sort(differences);
  const double tail_sigma =
      ComputeQuantile(differences, 0.95) / kNormalQuantile95 / std::numbers::sqrt2;
  return {std::max(EstimateNoiseSigma(values), tail_sigma), values.size()};
}

// The logarithm of one statistic and the logarithm's variance within a job. The sign is chosen so
// that a larger value means slower.
struct LogCost {
  double value = 0;
  double variance = 0;
};

double ComputeLogVariance(double low, double high) {
  return low > 0 && high > low ? std::pow(std::log(high / low) / 2 / kNormalQuantile95, 2) : 0;
}

bool IsBusy(const Result* result) {
  return std::ranges::contains(result->findings(), Finding::BUSY, &Finding::code);
}

LogCost GetTypicalCost(const Result& result) {
  const PrimaryMetric primary_metric = GetPrimaryMetric(result).value_or(PrimaryMetric{.value = 1});
  const Latency& latency = result.latency_ms();
  LogCost cost{(primary_metric.better == Metric::HIGHER ? -1 : 1) * std::log(primary_metric.value)};
  if (primary_metric.kind != PrimaryMetric::Kind::kMedian) return cost;
  // Without an interval, the range of the iterations is used as +/- one standard error.
  cost.variance = latency.has_p50_low() ? ComputeLogVariance(latency.p50_low(), latency.p50_high())
                                        : ComputeLogVariance(latency.min(), latency.p90()) *
                                              kNormalQuantile95 * kNormalQuantile95;
  // The median includes preemption if most iterations were preempted.
  if (latency.net_mean() > 0 && latency.p50() > latency.net_mean()) {
    cost.variance += std::pow(
        std::log(std::min(latency.p50(), latency.mean()) / latency.net_mean()) / kNormalQuantile95,
        2);
  }
  return cost;
}

LogCost GetMeanCost(const Result& result, bool use_net_mean) {
  const Latency& latency = result.latency_ms();
  LogCost cost{std::log(use_net_mean ? latency.net_mean() : latency.mean())};
  if (use_net_mean && latency.has_net_mean_low()) {
    cost.variance = ComputeLogVariance(latency.net_mean_low(), latency.net_mean_high());
    return cost;
  }
  // The Bhatia-Davis upper bound on the variance, from the range and the mean.
  const double mean = latency.mean();
  cost.variance = std::max((latency.max() - mean) * (mean - latency.min()), 0.0) / (mean * mean) /
                  std::max(latency.count(), 1U);
  // On a busy device, the mean's excess over the median may be preemption.
  if (!use_net_mean && IsBusy(&result)) {
    cost.variance += ComputeLogVariance(latency.p50(), mean) * 4;
  }
  cost.variance += GetTypicalCost(result).variance;
  return cost;
}

LogCost AverageRounds(const StoredRounds& rounds,
                      const std::function<LogCost(const Result&)>& get_cost) {
  const auto round_count = static_cast<double>(rounds.size());
  LogCost average;
  for (const Result* result : rounds) {
    const LogCost cost = get_cost(*result);
    average.value += cost.value / round_count;
    average.variance += cost.variance / (round_count * round_count);
  }
  return average;
}

// Returns 10% for iterations of 1 ms or more. The value rises to 30% for iterations of 10 us,
// because a short iteration depends more on memory layout and on the state of the core.
double GetDefaultSigma(const StoredRounds& rounds) {
  double min_latency_ms = 1;
  for (const Result* result : rounds) {
    const std::optional<PrimaryMetric> primary_metric = GetPrimaryMetric(*result);
    if (primary_metric && result->has_latency_ms()) {
      min_latency_ms = std::min(min_latency_ms, primary_metric->value);
    }
  }
  return std::min(0.1 * (1 - std::log10(min_latency_ms)), 0.3);
}

}  // namespace

BetweenJobVariance EstimateBetweenJobVariance(const Series& history, const std::string& new_job) {
  std::vector<double> typical_values;
  std::vector<double> net_means;
  const Point* previous_point = nullptr;
  for (const Point& point : history.points()) {
    // Variance is lower within a job than between jobs, so each job contributes one value.
    if (point.job() == new_job ||
        (previous_point != nullptr && previous_point->job() == point.job())) {
      continue;
    }
    previous_point = &point;
    typical_values.push_back(point.value());
    if (point.net_mean() > 0) net_means.push_back(point.net_mean());
  }
  return {EstimateJobSpread(typical_values), EstimateJobSpread(net_means)};
}

StoredEstimates EstimateStoredRatios(const StoredRounds& base, const StoredRounds& next,
                                     const BetweenJobVariance& spread,
                                     const CompareOptions& options) {
  StoredRounds all_rounds = base;
  all_rounds.append_range(next);
  const bool has_mean = std::ranges::all_of(all_rounds, [](const Result* result) {
    return result->latency_ms().has_p50() && result->latency_ms().mean() > 0;
  });
  const bool has_net_mean = std::ranges::all_of(
      all_rounds, [](const Result* result) { return result->latency_ms().net_mean() > 0; });
  const double error_probability = 0.05 / std::max(options.family_size(), 1U) / (has_mean ? 2 : 1);
  const double default_sigma = GetDefaultSigma(all_rounds);
  // The history may have been recorded on an idle device.
  const double min_sigma =
      std::ranges::any_of(all_rounds, IsBusy) ? default_sigma : default_sigma / kMaxSigmaReduction;

  const auto get_sigma = [&](const JobSpread& history) {
    return std::max(history.sigma,
                    history.job_count >= kMinJobsForSpread ? min_sigma : default_sigma);
  };
  const auto estimate_ratio = [&](const JobSpread& history, const auto& get_cost) {
    const LogCost before = AverageRounds(base, get_cost);
    const LogCost after = AverageRounds(next, get_cost);
    const double sigma = get_sigma(history);
    // A robust estimate of sigma from N jobs has about N / 2 degrees of freedom.
    const size_t degrees_of_freedom =
        history.job_count >= kMinJobsForSpread ? history.job_count / 2 : SIZE_MAX;
    return MakeRatioEstimate(std::exp(after.value - before.value),
                             ComputeStudentTCriticalValue(error_probability, degrees_of_freedom) *
                                 std::sqrt(before.variance + after.variance + 2 * sigma * sigma));
  };
  const auto discard_if_too_few_jobs = [](const JobSpread& history) {
    return history.job_count >= kMinJobsForSpread ? history : JobSpread();
  };
  const JobSpread typical_spread = discard_if_too_few_jobs(spread.typical);
  StoredEstimates estimates{{estimate_ratio(typical_spread, GetTypicalCost)}};
  if (has_mean) {
    JobSpread mean_spread = has_net_mean ? discard_if_too_few_jobs(spread.mean) : JobSpread();
    mean_spread.sigma = std::max(mean_spread.sigma, typical_spread.sigma);
    estimates.ratios.mean = estimate_ratio(
        mean_spread, [&](const Result& result) { return GetMeanCost(result, has_net_mean); });
  }
  const double sigma = get_sigma(typical_spread);
  const char* sigma_explanation =
      "the default for a case without history; an interleaved comparison is more precise";
  if (typical_spread.job_count > 0) {
    sigma_explanation = sigma == default_sigma ? "because the device was busy"
                                               : "estimated from this case's history";
  }
  estimates.note = fmt::format(
      "measured at different times, so the interval assumes {:.1f}% variation between jobs, {}",
      100 * sigma, sigma_explanation);
  return estimates;
}

}  // namespace paddock
