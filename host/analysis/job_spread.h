// The uncertainty of stored results, whose measurements were not interleaved. See docs/compare.md.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/stats/paired_ratio.h"

namespace paddock {

// The variation of one statistic between jobs when nothing has changed.
struct JobSpread {
  double sigma = 0;  // the standard deviation of the statistic's logarithm
  size_t job_count = 0;
};

struct BetweenJobVariance {
  JobSpread typical;
  JobSpread mean;
};

// Uses the points of `history`, except those of `new_job`, which is the job under test.
BetweenJobVariance EstimateBetweenJobVariance(const Series& history, const std::string& new_job);

struct StoredEstimates {
  RatioEstimates ratios;
  // States the between-job variation that is included in the typical ratio's confidence interval.
  std::string note;
};

// `base` and `next` each have at least one round. All rounds must be valid and have the same
// primary metric.
StoredEstimates EstimateStoredRatios(const std::vector<const Result*>& base,
                                     const std::vector<const Result*>& next,
                                     const BetweenJobVariance& spread,
                                     const CompareOptions& options);

}  // namespace paddock
