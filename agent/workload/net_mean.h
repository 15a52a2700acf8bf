#pragma once

#include <algorithm>
#include <cstdint>

#include "proto/agent.pb.h"

namespace paddock {

// The duration of iteration `index` without its CPU wait, if the CPU wait was measured.
inline double GetNetDurationNs(const Event::Iterations& block, int index) {
  const uint64_t wait_ns = block.cpu_wait_ns().empty() ? 0 : block.cpu_wait_ns(index);
  return static_cast<double>(block.duration_ns(index) - wait_ns);
}

// Accumulates the mean net duration of measured iterations.
class NetMean {
 public:
  void AddBlock(const Event::Iterations& block) {
    for (int index = block.first_is_dropped() ? 1 : 0; index < block.duration_ns_size(); ++index) {
      sum_ns_ += GetNetDurationNs(block, index);
      ++count_;
    }
    cpu_wait_unknown_ |= block.cpu_wait_ns().empty();
  }

  double mean_ns() const { return sum_ns_ / std::max(count_, 1.0); }
  bool cpu_wait_unknown() const { return cpu_wait_unknown_; }

 private:
  double sum_ns_ = 0;
  double count_ = 0;
  bool cpu_wait_unknown_ = false;
};

// The statistics of one side in one pair of launches.
struct LaunchTimes {
  double median_ns = 0;
  NetMean net_mean;
};

}  // namespace paddock
