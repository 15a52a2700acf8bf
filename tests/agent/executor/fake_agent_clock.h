#pragma once

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

#include "agent/process/agent_clock.h"

namespace paddock::testing {

// The real time after which a blocked test fails. A passing test never waits this long.
inline constexpr std::chrono::milliseconds kHangTimeout(30'000);

// A clock that changes only in AdvanceTime.
class FakeAgentClock final : public AgentClock {
 public:
  int64_t GetMonotonicNs() const override { return now_ns_; }
  std::filesystem::file_time_type GetFileTime() const override {
    return start_file_time_ + std::chrono::nanoseconds(now_ns_.load());
  }

  void WaitUntil(std::condition_variable_any& condition, Mutex& mutex,
                 int64_t deadline_ns) const override ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
    {
      const std::lock_guard lock(timers_mutex_);
      if (now_ns_ >= deadline_ns) return;
      timers_.push_back({std::this_thread::get_id(), &condition, &mutex, deadline_ns});
      timer_added_.notify_all();
    }
    condition.wait(mutex);
    const std::lock_guard lock(timers_mutex_);
    std::erase_if(timers_,
                  [](const Timer& timer) { return timer.thread == std::this_thread::get_id(); });
  }

  // Wakes every thread that is in WaitUntil, including those whose deadline has not passed.
  void AdvanceTime(int64_t duration_ns) {
    std::vector<Timer> timers;
    {
      const std::lock_guard lock(timers_mutex_);
      now_ns_ += duration_ns;
      timers.swap(timers_);
    }
    for (const Timer& timer : timers) {
      const MutexLock lock(*timer.mutex);
      timer.condition->notify_all();
    }
  }

  // Blocks until a thread is in WaitUntil with `remaining_ns` to its deadline. Returns false after
  // kHangTimeout.
  [[nodiscard]] bool WaitForTimer(int64_t remaining_ns) const {
    std::unique_lock lock(timers_mutex_);
    return timer_added_.wait_for(lock, kHangTimeout, [&] {
      return std::ranges::count(timers_, now_ns_ + remaining_ns, &Timer::deadline_ns) > 0;
    });
  }

 private:
  struct Timer {
    std::thread::id thread;
    std::condition_variable_any* condition;
    Mutex* mutex;
    int64_t deadline_ns;
  };

  // Whole seconds, which every file system stores exactly.
  const std::filesystem::file_time_type start_file_time_ =
      std::chrono::floor<std::chrono::seconds>(std::filesystem::file_time_type::clock::now());
  std::atomic<int64_t> now_ns_ = 0;
  mutable std::mutex timers_mutex_;
  mutable std::condition_variable timer_added_;
  mutable std::vector<Timer> timers_;
};

}  // namespace paddock::testing
