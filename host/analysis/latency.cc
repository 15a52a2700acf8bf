#include "host/analysis/latency.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "common/stats/statistics.h"

namespace paddock {
namespace {

using IterationGroups = std::vector<std::vector<double>>;

std::span<const double> GetMeasuredLatencies(const RawLaunch& launch) {
  return std::span(launch.latency_ms().data(), launch.latency_ms_size())
      .subspan(launch.warmup_count());
}

// Returns the measured iteration times, grouped by launch. Omits launches that have no measured
// iteration. If `subtract_cpu_wait` is set and any launch lacks CPU wait times, the result is
// empty.
IterationGroups GroupByLaunch(const Raw& raw, bool subtract_cpu_wait) {
  IterationGroups groups;
  for (const RawLaunch& launch : raw.launches()) {
    const std::span measured = GetMeasuredLatencies(launch);
    if (measured.empty()) continue;
    std::vector<double>& times = groups.emplace_back(measured.begin(), measured.end());
    if (!subtract_cpu_wait) continue;
    if (launch.cpu_wait_ms_size() != launch.latency_ms_size()) return {};
    std::transform(times.begin(), times.end(), launch.cpu_wait_ms().begin() + launch.warmup_count(),
                   times.begin(), std::minus());
  }
  return groups;
}

// Returns `statistic` for each launch. A single launch is split into five segments, which show
// drift but not the variation between launches.
template <typename Statistic>
std::vector<double> ComputeGroupStatistics(const IterationGroups& launches, Statistic statistic) {
  std::vector<double> values;
  if (launches.size() > 1) {
    for (const std::vector<double>& times : launches) values.push_back(statistic(times));
    return values;
  }
  const std::vector<double>& times = launches.front();
  const ptrdiff_t size = std::ssize(times);
  const ptrdiff_t segment_count = std::min<ptrdiff_t>(size, 5);
  for (ptrdiff_t i = 0; i < segment_count; ++i) {
    values.push_back(statistic(std::vector(times.begin() + i * size / segment_count,
                                           times.begin() + (i + 1) * size / segment_count)));
  }
  return values;
}

void SummarizeNetMean(const Raw& raw, Latency* latency) {
  const IterationGroups launches = GroupByLaunch(raw, /*subtract_cpu_wait=*/true);
  if (launches.empty()) return;
  double sum_ms = 0;
  for (const std::vector<double>& times : launches) {
    sum_ms += std::reduce(times.begin(), times.end());
  }
  latency->set_net_mean(sum_ms / latency->count());
  if (const auto interval = ComputeMeanInterval(ComputeGroupStatistics(launches, ComputeMean))) {
    latency->set_net_mean_low(std::min(interval->low, latency->net_mean()));
    latency->set_net_mean_high(std::max(interval->high, latency->net_mean()));
  }
}

}  // namespace

LaunchCostLists ComputeLaunchCosts(const Raw& raw) {
  LaunchCostLists costs;
  for (const std::vector<double>& times : GroupByLaunch(raw, /*subtract_cpu_wait=*/false)) {
    costs.typical.push_back(ComputeMedian(times));
    costs.mean.push_back(ComputeMean(times));
  }
  return costs;
}

void SummarizeLatency(const Raw& raw, Result* result) {
  IterationGroups launches = GroupByLaunch(raw, /*subtract_cpu_wait=*/false);
  if (launches.empty()) return;
  result->set_launches(launches.size());
  const std::optional<Interval> interval =
      ComputeMedianInterval(ComputeGroupStatistics(launches, ComputeMedian));
  std::vector<double> all_times;
  for (const std::vector<double>& times : std::exchange(launches, {})) {
    all_times.append_range(times);
  }

  std::sort(all_times.begin(), all_times.end());
  Latency* latency = result->mutable_latency_ms();
  latency->set_count(all_times.size());
  latency->set_min(all_times.front());
  latency->set_p50(ComputeQuantile(all_times, 0.5));
  latency->set_p90(ComputeQuantile(all_times, 0.9));
  latency->set_p99(ComputeQuantile(all_times, 0.99));
  latency->set_max(all_times.back());
  latency->set_mean(std::accumulate(all_times.begin(), all_times.end(), 0.0) /
                    static_cast<double>(all_times.size()));
  if (interval) {
    latency->set_p50_low(std::min(interval->low, latency->p50()));
    latency->set_p50_high(std::max(interval->high, latency->p50()));
  }
  SummarizeNetMean(raw, latency);
}

}  // namespace paddock
