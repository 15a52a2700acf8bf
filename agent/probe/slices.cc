#include "agent/probe/slices.h"

#include <algorithm>

#include "common/base/clock.h"
#include "common/stats/statistics.h"

namespace paddock::probe {

SliceTimer::SliceTimer(Work work, int64_t slice_ns) : work_(std::move(work)) {
  // Use the faster of two runs, so that one preemption does not make the slices too short.
  const auto measure_slice_ns = [this] { return std::min(TimeSliceNs(), TimeSliceNs()); };
  int64_t elapsed_ns = 0;
  while ((elapsed_ns = measure_slice_ns()) < slice_ns / 8) units_per_slice_ *= 4;
  units_per_slice_ = std::max<uint64_t>(units_per_slice_ * slice_ns / elapsed_ns, 1);
}

int64_t SliceTimer::TimeSliceNs() const {
  const int64_t start_ns = NowNs();
  work_(units_per_slice_);
  return std::max<int64_t>(NowNs() - start_ns, 1);
}

void SliceTimer::RunSlice() {
  rates_.push_back(static_cast<double>(units_per_slice_) / static_cast<double>(TimeSliceNs()));
}

double SliceTimer::GetRateQuantile(double fraction) const {
  std::vector<double> sorted = rates_;
  std::sort(sorted.begin(), sorted.end());
  return ComputeQuantile(sorted, fraction);
}

CpuTimeFraction::CpuTimeFraction()
    : start_wall_ns_(NowNs()), start_cpu_ns_(NowNs(CLOCK_THREAD_CPUTIME_ID)) {}

double CpuTimeFraction::Read() const {
  const double cpu_ms = NsToMs(NowNs(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns_);
  return std::min(cpu_ms / NsToMs(NowNs() - start_wall_ns_), 1.0);
}

}  // namespace paddock::probe
