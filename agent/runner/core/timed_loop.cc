#include "agent/runner/core/timed_loop.h"

#include <algorithm>
#include <cerrno>
#include <ctime>

namespace paddock::runner {
namespace {

constexpr int64_t kNsPerSecond = 1'000'000'000;

// Starts `meter`, if not null, and stops it on scope exit.
class MeteredScope {
 public:
  explicit MeteredScope(Meter* meter) : meter_(meter) {
    if (meter_ != nullptr) meter_->Start();
  }
  MeteredScope(const MeteredScope&) = delete;
  ~MeteredScope() {
    if (meter_ != nullptr) meter_->Stop();
  }

 private:
  Meter* meter_;
};

}  // namespace

int64_t Clock::NowNs() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * kNsPerSecond + now.tv_nsec;
}

void Clock::SleepUntil(int64_t time_ns) {
  const timespec wake_time{static_cast<time_t>(time_ns / kNsPerSecond),
                           static_cast<long>(time_ns % kNsPerSecond)};
  while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &wake_time, nullptr) == EINTR) {
  }
}

Timings TimedLoop::Run(const RunRequest& request, const std::function<void()>& iteration,
                       Meter* meter) {
  // Zero-filled, not only reserved, so that storing a result causes no page fault.
  const auto count = static_cast<size_t>(std::max<int64_t>(request.count, 1));
  Timings timings{std::vector<int64_t>(count), std::vector<int64_t>(count)};
  const bool has_sleep = request.pause_ns > 0 || request.period_ns > 0;
  const MeteredScope loop_scope(has_sleep ? nullptr : meter);
  const int64_t begin_ns = clock_.NowNs();
  size_t completed_count = 0;
  while (completed_count < count) {
    if (request.pause_ns > 0) clock_.SleepUntil(clock_.NowNs() + request.pause_ns);
    if (request.period_ns > 0) WaitForSlot(request.period_ns);
    const MeteredScope iteration_scope(has_sleep ? meter : nullptr);
    const int64_t start_ns = clock_.NowNs();
    iteration();
    const int64_t end_ns = clock_.NowNs();
    timings.start_ns[completed_count] = start_ns;
    timings.duration_ns[completed_count] = end_ns - start_ns;
    ++completed_count;
    if (request.budget_ns > 0 && end_ns - begin_ns >= request.budget_ns) break;
  }
  timings.start_ns.resize(completed_count);
  timings.duration_ns.resize(completed_count);
  return timings;
}

void TimedLoop::WaitForSlot(int64_t period_ns) {
  const int64_t now_ns = clock_.NowNs();
  if (!last_slot_ns_) {
    last_slot_ns_ = now_ns;
    return;
  }
  const int64_t period_count = (now_ns - *last_slot_ns_ + period_ns - 1) / period_ns;
  *last_slot_ns_ += std::max<int64_t>(period_count, 1) * period_ns;
  clock_.SleepUntil(*last_slot_ns_);
}

}  // namespace paddock::runner
