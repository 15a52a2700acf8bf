// A job's verdict and its comparison summary. docs/compare.md has the rules.
#pragma once

#include <cstdint>

#include "common/base/status.h"
#include "proto/job.pb.h"

namespace paddock {

// A job's results, reduced to what its verdict depends on.
struct ResultCounts {
  // Reads only the status, the validity and the case's skip_unsupported.
  void Add(const Result& result);

  uint32_t valid = 0;
  uint32_t failed = 0;  // FAILED, TIMEOUT, or OK but invalid
  uint32_t cancelled = 0;
  uint32_t lost = 0;
  uint32_t allowed_skips = 0;  // SKIPPED under skip_unsupported
};

// Whether the farm is at fault for this entry of Job.left_out, which is the case if adb reports the
// device as usable.
inline bool IsFarmFault(const Device& left_out) {
  return left_out.state() == Device::UNAVAILABLE || left_out.state() == Device::STARTING;
}

// Returns `gate`. Returns INVALID_ARGUMENT if `gate` has an unknown condition, or if it sets a
// condition for a job without comparisons.
absl::StatusOr<Gate> ValidateGate(const Gate& gate, bool has_comparisons);

// Builds the comparison for a result that has no baseline, or for which one side was skipped. The
// comparison has a `problem` and no `base_name`. The case and the device of `next` must be set.
Comparison MakeUnpairedComparison(const Result& next, bool has_baseline);

// Sorts the job's comparisons, and sets its summary.
void SummarizeComparisons(Job* job);

// Sets the verdict and the failures of a job that has ended. If the job has comparisons, they and
// their summary must already be set. The first failure determines the verdict.
void ComputeVerdict(const ResultCounts& counts, Job* job);

}  // namespace paddock
