#pragma once

#include <functional>
#include <thread>

#include "agent/process/stop_signal.h"

namespace paddock {

inline constexpr int64_t kPowerPollIntervalNs = 40 * kNsPerMs;

// Calls a function periodically until the sampler is destroyed or `max_duration_ns` elapses. The
// sampler has its own thread, because reading a power sensor can block on a bus transfer.
class PowerSampler {
 public:
  PowerSampler(int64_t max_duration_ns, std::function<void()> read_sensors)
      : stop_(max_duration_ns, absl::DeadlineExceededError("")),
        thread_([this, read_sensors = std::move(read_sensors)] {
          do {
            read_sensors();
          } while (stop_.Sleep(kPowerPollIntervalNs).ok());
        }) {}
  ~PowerSampler() {
    stop_.Request(absl::CancelledError(""));
    thread_.join();
  }

 private:
  StopSignal stop_;
  std::thread thread_;
};

}  // namespace paddock
