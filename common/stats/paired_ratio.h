// The statistics of a comparison, shared by the agent's stopping rule and the host's outcome.
// docs/compare.md gives the reasons.
#pragma once

#include <optional>
#include <vector>

#include "common/stats/statistics.h"
#include "proto/compare.pb.h"

namespace paddock {

inline constexpr double kDefaultThreshold = 0.01;
// With fewer pairs, the sample variance is too often an underestimate.
inline constexpr size_t kMinPairCount = 6;
// If one launch in eight is slow, this many launches include a slow one with probability 0.96.
inline constexpr size_t kMinPairsToExcludeSlowdown = 24;

inline double GetThreshold(const CompareOptions& options) {
  return options.has_threshold() ? options.threshold() : kDefaultThreshold;
}

struct RatioEstimate {
  double ratio = 1;
  std::optional<Interval> interval;  // absent with fewer than kMinSamplesForInterval pairs
};

// The ratios of NEW's time to BASE's time. The two intervals share one error probability.
struct RatioEstimates {
  RatioEstimate typical;
  std::optional<RatioEstimate> mean;  // absent if a side does not report means
};

// Returns `ratio` with the interval from ratio / exp(log_margin) to ratio * exp(log_margin).
RatioEstimate MakeRatioEstimate(double ratio, double log_margin);

// `pairing.log_ratios` must not be empty.
RatioEstimates EstimateRatios(const Pairing& pairing, const CompareOptions& options);

// The outcome of one statistic.
Comparison::Outcome ClassifyRatio(double ratio, double low, double high, double threshold);

struct Decision {
  Comparison::Outcome outcome = Comparison::UNDECIDED;
  std::vector<Comparison::Statistic> changed;
};

// Returns SLOWER if either statistic is SLOWER, SAME if both are SAME, and FASTER if one is FASTER
// and neither ratio exceeds 1 + `threshold`.
Decision DecideOutcome(const RatioEstimates& estimates, double threshold);

// Whether sampling may stop. It may stop if a slowdown is certain, or if there are enough pairs and
// both statistics exclude a slowdown and give the outcome SAME or FASTER.
bool IsConclusive(const Pairing& pairing, const CompareOptions& options);

// Whether more pairs are likely to detect a change: an estimate exceeds the threshold, or an
// interval extends beyond four times the threshold.
bool IsChangePlausible(const Pairing& pairing, const CompareOptions& options);

}  // namespace paddock
