#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>

#include "host/base/loop.h"

namespace paddock::testing {

// A Loop in simulated time, which advances only while no coroutine can run. The test's thread runs
// all coroutines and offloaded work, so a test is deterministic and never sleeps.
class SimulatedLoop final : private InjectedClock {
 public:
  Loop* loop() { return &loop_; }

  // Runs everything that is due within `duration`, including at its end.
  void AdvanceTime(Clock::duration duration) {
    const Clock::time_point end_time = now_ + duration;
    while (RunNextStep(end_time)) {
    }
    now_ = end_time;
  }

  void RunUntilIdle() { AdvanceTime({}); }

  // Advances the time until `task` returns. Throws if that takes more than a simulated hour.
  template <typename T>
  T RunTask(Task<T> task) {
    const auto result = std::make_shared<std::optional<T>>();
    loop_.Spawn(StoreResult(std::move(task), result));
    const Clock::time_point deadline = now_ + std::chrono::hours(1);
    while (!result->has_value() && RunNextStep(deadline)) {
    }
    if (!result->has_value())
      throw std::runtime_error("the task did not return within 1 simulated hour");
    return std::move(**result);
  }

 private:
  template <typename T>
  static Task<> StoreResult(Task<T> task, std::shared_ptr<std::optional<T>> result) {
    result->emplace(co_await std::move(task));
  }

  // Runs the ready handlers or, if there are none, expires the first timer that is due by
  // `end_time`. Returns false if there is neither.
  bool RunNextStep(Clock::time_point end_time) {
    loop_.context().restart();
    if (loop_.context().poll() > 0) return true;
    if (timers_.empty() || timers_.begin()->first > end_time) return false;
    const auto timer = timers_.extract(timers_.begin());
    now_ = std::max(now_, timer.key());
    timer.mapped()->cancel();
    return true;
  }

  Clock::time_point GetTime() const override { return now_; }
  void AddTimer(asio::steady_timer* timer, Clock::time_point deadline) override {
    timers_.emplace(deadline, timer);
  }
  void RemoveTimer(asio::steady_timer* timer) override {
    std::erase_if(timers_, [&](const auto& entry) { return entry.second == timer; });
  }

  Clock::time_point now_{std::chrono::hours(24)};
  std::multimap<Clock::time_point, asio::steady_timer*> timers_;  // by deadline
  Loop loop_{this};
};

}  // namespace paddock::testing
