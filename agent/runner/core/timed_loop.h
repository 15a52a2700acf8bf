#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

namespace paddock::runner {

// CLOCK_MONOTONIC, which the agent's samples also use. Tests override it.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual int64_t NowNs();
  virtual void SleepUntil(int64_t time_ns);
};

// A measurement that starts before and stops after the timed interval.
class Meter {
 public:
  virtual ~Meter() = default;
  virtual void Start() = 0;
  virtual void Stop() = 0;
};

// A duration of 0 disables the setting.
struct RunRequest {
  int64_t count = 1;
  int64_t budget_ns = 0;  // Stop after the first iteration that ends past this duration.
  int64_t pause_ns = 0;   // Sleep before each iteration.
  int64_t period_ns = 0;  // Start each iteration at the next multiple of this period.
};

struct Timings {
  std::vector<int64_t> start_ns;
  std::vector<int64_t> duration_ns;
};

class TimedLoop {
 public:
  // `clock` must outlive the loop.
  explicit TimedLoop(Clock& clock) : clock_(clock) {}

  // Times `iteration` at least once, and allocates only before the first iteration. The periodic
  // schedule starts at the first iteration with a period and persists across calls; missed slots
  // are skipped. `meter` runs around the entire loop or, if the loop sleeps, around each iteration,
  // because a runtime's worker threads may spin during a sleep.
  Timings Run(const RunRequest& request, const std::function<void()>& iteration,
              Meter* meter = nullptr);

 private:
  void WaitForSlot(int64_t period_ns);

  Clock& clock_;
  std::optional<int64_t> last_slot_ns_;
};

}  // namespace paddock::runner
