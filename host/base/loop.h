// The event loop. One thread owns the daemon's state and runs a coroutine for each device.
#pragma once

#include <utility>  // Asio 1.22 omits this include
//
#include <asio/awaitable.hpp>
#include <asio/io_context.hpp>
#include <asio/steady_timer.hpp>
#include <chrono>
#include <functional>
#include <list>
#include <memory>
#include <optional>

#include "common/base/status.h"

namespace paddock {

template <typename T = void>
using Task = asio::awaitable<T>;

// The steady clock, except on the thread of a Loop that has an InjectedClock.
struct Clock : std::chrono::steady_clock {
  static time_point now();  // NOLINT(readability-identifier-naming)
};

// Lets a test control Clock::now, Notifier and Sleep.
class InjectedClock {
 public:
  virtual ~InjectedClock() = default;

  virtual Clock::time_point GetTime() const = 0;
  // Cancels `timer` when the time reaches `deadline`, unless RemoveTimer is called first.
  virtual void AddTimer(asio::steady_timer* timer, Clock::time_point deadline) = 0;
  virtual void RemoveTimer(asio::steady_timer* timer) = 0;
};

class Loop {
 public:
  Loop();
  // A deterministic loop, for tests: it uses `clock`, and runs offloaded work on the loop thread.
  // One thread must construct, run and destroy it.
  explicit Loop(InjectedClock* clock);
  ~Loop();

  asio::io_context& context() { return context_; }
  // Runs the coroutines on the calling thread until Stop is called.
  void Run();
  void Stop() { context_.stop(); }

  // Starts `task` in the background. Thread-safe.
  void Spawn(Task<> task);

  // Runs blocking `work` (database or disk I/O) on a worker thread, then resumes with its result.
  template <typename Work>
  auto Offload(Work work) -> Task<decltype(work())> {
    std::optional<decltype(work())> value;
    const std::function<void()> store_value = [&] { value.emplace(work()); };
    co_await RunOnWorkerThread(store_value);
    co_return *std::move(value);
  }

  // Runs `task` on the loop and blocks until it returns. Must not be called on the loop thread.
  template <typename T>
  T Call(Task<T> task) {
    std::optional<T> value;
    BlockOn(StoreResult(std::move(task), &value));
    return *std::move(value);
  }

 private:
  template <typename T>
  static Task<> StoreResult(Task<T> task, std::optional<T>* value) {
    value->emplace(co_await std::move(task));
  }
  Task<> RunOnWorkerThread(const std::function<void()>& work);
  void BlockOn(Task<> task);

  struct Workers;
  asio::io_context context_;
  std::unique_ptr<Workers> workers_;  // null if the clock is injected
};

// A condition variable for coroutines: check the condition, wait, check again.
class Notifier {
 public:
  // Returns when NotifyAll is called or `deadline` passes.
  Task<> WaitUntil(Clock::time_point deadline);
  Task<> WaitFor(Clock::duration timeout) { return WaitUntil(Clock::now() + timeout); }
  void NotifyAll();

 private:
  std::list<asio::steady_timer*> waiters_;
};

Task<> Sleep(Clock::duration duration);

}  // namespace paddock
