#include "agent/workload/stopping_rules.h"

#include "common/stats/statistics.h"

namespace paddock {
namespace {

constexpr int64_t kMaxWarmupNs = 500 * kNsPerMs;
// The warm-up continues while a block is faster than the previous one by more than this fraction.
constexpr double kWarmupTolerance = 0.02;

constexpr size_t kMinLaunches = 3;
// With fewer launches, the confidence interval is too often narrow by chance.
constexpr size_t kMinLaunchesForPrecision = 6;

}  // namespace

bool IsWarmupComplete(std::span<const double> block_medians, int64_t elapsed_ns) {
  if (elapsed_ns >= kMaxWarmupNs) return true;
  if (block_medians.size() < 3) return false;
  const std::span<const double> last = block_medians.last(3);
  return last[1] >= last[0] * (1 - kWarmupTolerance) && last[2] >= last[1] * (1 - kWarmupTolerance);
}

LaunchGoal GetLaunchGoal(const Case& spec) {
  LaunchGoal goal;
  // A case with an explicit precision has a longer default budget.
  if (spec.has_precision()) goal = {spec.precision(), 30 * kNsPerS};
  if (spec.has_budget_s()) goal.budget_ns = SecondsToNs(spec.budget_s());
  return goal;
}

bool HasEnoughLaunches(std::span<const double> launch_medians, const LaunchGoal& goal,
                       int64_t elapsed_ns, int64_t remaining_ns) {
  if (launch_medians.empty()) return false;
  const int64_t launch_ns = elapsed_ns / static_cast<int64_t>(launch_medians.size());
  if (2 * launch_ns > remaining_ns) return true;
  if (launch_medians.size() < kMinLaunches) return false;
  if (elapsed_ns + launch_ns > goal.budget_ns) return true;
  const std::optional<Interval> interval = ComputeMedianInterval(launch_medians);
  return launch_medians.size() >= kMinLaunchesForPrecision && interval &&
         ComputeRelativeMargin(*interval) <= goal.precision;
}

}  // namespace paddock
