#include "host/analysis/pacing.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/stats/statistics.h"

namespace paddock {
namespace {

constexpr double kMaxBurstMs = 5000;
// If no sensor shows throttling, a latency that stays above this multiple of the burst latency
// counts as throttling.
constexpr double kThrottledLatencyRatio = 1.1;
constexpr int kWindowCount = 40;

struct Timings {
  std::vector<double> start_ms;
  std::vector<double> latency_ms;

  // Returns the median latency of the iterations that started in [`from_ms`, `to_ms`]. If there are
  // none, returns the latency of the preceding iteration.
  double ComputeWindowMedian(double from_ms, double to_ms) const {
    const ptrdiff_t end =
        std::upper_bound(start_ms.begin(), start_ms.end(), to_ms) - start_ms.begin();
    const ptrdiff_t begin =
        std::lower_bound(start_ms.begin(), start_ms.end(), from_ms) - start_ms.begin();
    const ptrdiff_t nonzero_end = std::max<ptrdiff_t>(end, 1);
    return ComputeMedian(
        {latency_ms.begin() + std::min(begin, nonzero_end - 1), latency_ms.begin() + nonzero_end});
  }
};

Timings CollectMeasuredTimings(const Raw& raw) {
  Timings timings;
  for (const RawLaunch& launch : raw.launches()) {
    for (auto i = static_cast<int>(launch.warmup_count()); i < launch.latency_ms_size(); ++i) {
      timings.start_ms.push_back(launch.start_ms(i));
      timings.latency_ms.push_back(launch.latency_ms(i));
    }
  }
  return timings;
}

}  // namespace

void SummarizeSustained(const Raw& raw, Result* result) {
  const Timings timings = CollectMeasuredTimings(raw);
  if (timings.start_ms.empty() || !std::ranges::is_sorted(timings.start_ms)) return;
  const double begin_ms = timings.start_ms.front();
  const double end_ms = timings.start_ms.back();
  const double duration_ms = end_ms - begin_ms;
  Sustained* sustained = result->mutable_sustained();
  sustained->set_burst_p50_ms(
      timings.ComputeWindowMedian(begin_ms, begin_ms + std::min(duration_ms / 10, kMaxBurstMs)));
  sustained->set_sustained_p50_ms(timings.ComputeWindowMedian(end_ms - duration_ms / 4, end_ms));

  auto& findings = *result->mutable_findings();
  const auto throttled_finding =
      std::find_if(findings.begin(), findings.end(),
                   [](const Finding& finding) { return finding.code() == Finding::THROTTLED; });
  if (throttled_finding != findings.end()) {
    sustained->set_time_to_throttle_s(std::max(throttled_finding->at_ms() - begin_ms, 0.0) / 1000);
    sustained->set_throttle_evidence(throttled_finding->detail());
    findings.erase(throttled_finding);
    return;
  }

  const double window_ms = duration_ms / kWindowCount;
  int first_slow_window = kWindowCount;
  while (first_slow_window > 0 &&
         timings.ComputeWindowMedian(begin_ms + (first_slow_window - 1) * window_ms,
                                     begin_ms + first_slow_window * window_ms) >
             kThrottledLatencyRatio * sustained->burst_p50_ms()) {
    --first_slow_window;
  }
  if (first_slow_window > kWindowCount * 3 / 4) return;
  sustained->set_time_to_throttle_s(first_slow_window * window_ms / 1000);
  sustained->set_throttle_evidence(fmt::format(
      "latency stayed more than {:.0f}% above the burst latency; no sensor indicates the cause",
      100 * (kThrottledLatencyRatio - 1)));
}

void SummarizeFrames(const Raw& raw, double rate_hz, Result* result) {
  const Timings timings = CollectMeasuredTimings(raw);
  if (timings.latency_ms.empty()) return;
  // Uses latencies, not start intervals, which would include the agent's pauses between blocks.
  uint32_t missed_count = 0;
  for (const double latency_ms : timings.latency_ms) {
    missed_count += static_cast<uint32_t>(std::min(latency_ms / 1000 * rate_hz, 1e9));
  }
  result->mutable_frames()->set_missed(missed_count);
  result->mutable_frames()->set_total(timings.latency_ms.size() + missed_count);
}

}  // namespace paddock
