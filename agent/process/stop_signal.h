#pragma once

#include <poll.h>

#include <algorithm>
#include <cstdint>

#include "agent/process/agent_clock.h"
#include "common/base/clock.h"
#include "common/base/mutex.h"
#include "common/base/status.h"
#include "common/base/wakeup.h"

namespace paddock {

// Interrupts the waits of one operation, at its deadline or when any thread requests a stop.
// Thread-safe.
class StopSignal {
 public:
  // Check returns `timeout_status` after `timeout_ns`. `clock` must outlive the signal.
  StopSignal(int64_t timeout_ns, absl::Status timeout_status,
             const AgentClock* clock = AgentClock::GetSystemClock())
      : clock_(clock),
        deadline_ns_(clock->GetMonotonicNs() + timeout_ns),
        timeout_status_(std::move(timeout_status)) {}

  // Only the first `reason` is retained.
  void Request(const absl::Status& reason) {
    const MutexLock lock(mutex_);
    reason_.Update(reason);
    wakeup_.Signal();
  }

  // Returns OK until a stop is requested or the deadline passes.
  absl::Status Check() const {
    const MutexLock lock(mutex_);
    return reason_.ok() && clock_->GetMonotonicNs() >= deadline_ns_ ? timeout_status_ : reason_;
  }

  // Sleeps for `duration_ns` or until stopped, then returns Check().
  absl::Status Sleep(int64_t duration_ns) const {
    for (const int64_t end_ns = std::min(clock_->GetMonotonicNs() + duration_ns, deadline_ns_);;) {
      const int64_t remaining_ns = end_ns - clock_->GetMonotonicNs();
      if (remaining_ns <= 0 || !Check().ok()) return Check();
      const timespec remaining = ToTimespec(remaining_ns);
      pollfd poll_fd{fd(), POLLIN};
      ppoll(&poll_fd, 1, &remaining, nullptr);
    }
  }

  int64_t deadline_ns() const { return deadline_ns_; }
  // Readable after a Request.
  int fd() const { return wakeup_.fd(); }

 private:
  const AgentClock* const clock_;
  const int64_t deadline_ns_;
  const absl::Status timeout_status_;
  Wakeup wakeup_;
  mutable Mutex mutex_;
  absl::Status reason_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace paddock
