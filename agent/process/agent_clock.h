#pragma once

#include <chrono>
#include <condition_variable>
#include <filesystem>

#include "common/base/clock.h"
#include "common/base/mutex.h"

namespace paddock {

// The time source for deadlines and timeouts. This class uses the system's clocks; tests override
// its methods. Thread-safe.
class AgentClock {
 public:
  static const AgentClock* GetSystemClock() {
    static const AgentClock kSystemClock;
    return &kSystemClock;
  }

  virtual ~AgentClock() = default;

  virtual int64_t GetMonotonicNs() const { return NowNs(); }
  // Returns the current time on the clock of file timestamps.
  virtual std::filesystem::file_time_type GetFileTime() const {
    return std::filesystem::file_time_type::clock::now();
  }
  // Releases `mutex` until `condition` is notified or GetMonotonicNs reaches `deadline_ns`. May
  // also return spuriously.
  virtual void WaitUntil(std::condition_variable_any& condition, Mutex& mutex,
                         int64_t deadline_ns) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
    condition.wait_for(mutex, std::chrono::nanoseconds(deadline_ns - GetMonotonicNs()));
  }
};

}  // namespace paddock
