#include "agent/workload/idle_pacer.h"

#include <algorithm>

namespace paddock {
namespace {

// A Snapdragon 8 Gen 2 halts a core after 100 ms of low load.
constexpr int64_t kMaxRunnerSleepNs = 60 * kNsPerMs;

}  // namespace

absl::Status IdlePacer::PrepareBlock(RunnerClient::Block* request, CpuWaker* waker,
                                     const StopSignal& stop) {
  if (!waker->can_lose_idle_cpus()) return absl::OkStatus();
  if (request->pause_ns + request->period_ns > kMaxRunnerSleepNs) {
    int64_t start_ns = NowNs() + request->pause_ns;
    if (const int64_t period_ns = request->period_ns; period_ns > 0 && last_frame_ns_) {
      const int64_t period_count = (start_ns - *last_frame_ns_ + period_ns - 1) / period_ns;
      start_ns = *last_frame_ns_ + std::max<int64_t>(period_count, 1) * period_ns;
    }
    last_frame_ns_ = start_ns;
    RETURN_IF_ERROR(stop.Sleep(start_ns - NowNs()));
    request->count = 1;
    request->pause_ns = request->period_ns = 0;
  }
  waker->WakeMissingCpus(stop);
  return stop.Check();
}

}  // namespace paddock
