// A probe times many short intervals, called slices, instead of one long run. Preemption then
// affects only a few slices, and those slices can be detected.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace paddock::probe {

// Does `count` units of work.
using Work = std::function<void(uint64_t count)>;

class SliceTimer {
 public:
  // Calibrates the number of work units so that one slice takes about `slice_ns`.
  SliceTimer(Work work, int64_t slice_ns);

  // Times one more slice.
  void RunSlice();
  void Clear() { rates_.clear(); }
  size_t count() const { return rates_.size(); }

  // Returns the `fraction` quantile of the slices' rates, in units per nanosecond.
  double GetRateQuantile(double fraction) const;
  // Uses the upper quartile: disturbances only slow a slice, but a brief frequency boost can
  // inflate the maximum.
  double GetUndisturbedRate() const { return GetRateQuantile(0.75); }
  // Returns true if the median rate is close to the fastest slices' rate.
  bool IsSteady() const { return GetRateQuantile(0.5) >= 0.93 * GetRateQuantile(0.9); }

 private:
  int64_t TimeSliceNs() const;

  Work work_;
  uint64_t units_per_slice_ = 1;
  std::vector<double> rates_;
};

inline constexpr int64_t kSliceNs = 200'000;
inline constexpr size_t kSlicesPerMeasurement = 64;

// Measures the fraction of the time since construction that the calling thread spent on a CPU.
class CpuTimeFraction {
 public:
  CpuTimeFraction();
  double Read() const;

 private:
  int64_t start_wall_ns_;
  int64_t start_cpu_ns_;
};

// A measurement with a lower CpuTimeFraction is disturbed.
inline constexpr double kMinCpuFraction = 0.9;

}  // namespace paddock::probe
