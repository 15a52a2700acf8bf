#include "agent/device/cpu_waker.h"

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "agent/process/affinity.h"
#include "agent/process/error_cause.h"

namespace paddock {
namespace {

constexpr size_t kMaxSpinningThreads = 16;
constexpr int64_t kSpawnWakeTimeoutNs = 300 * kNsPerMs;
constexpr int kMaxSpawnAttempts = 5;

}  // namespace

CpuSet FindMissingCpus(const CpuSleepState& state, const CpuSet& pinned, size_t thread_count) {
  const CpuSet sleeping =
      pinned & (pinned.size() == 1 ? state.sleeping - state.pinnable : state.sleeping);
  const size_t required_count = std::min(std::max<size_t>(thread_count, 1), pinned.size());
  return pinned.size() - sleeping.size() >= required_count ? CpuSet() : sleeping;
}

void GenerateLoad(const CpuSet& cpus, size_t thread_count, int64_t timeout_ns,
                  const StopSignal& stop, const std::function<bool()>& is_done) {
  std::atomic<bool> done = false;
  std::vector<std::thread> spinners(std::min(thread_count, kMaxSpinningThreads));
  for (std::thread& spinner : spinners) {
    spinner = std::thread([&done, mask = ToKernelMask(cpus)] {
      sched_setaffinity(0, sizeof mask, &mask);
      while (!done) {
      }
    });
  }
  const int64_t deadline_ns = NowNs() + timeout_ns;
  while (stop.Sleep(10 * kNsPerMs).ok() && !is_done() && NowNs() < deadline_ns) {
  }
  done = true;
  for (std::thread& spinner : spinners) spinner.join();
}

CpuWaker::CpuWaker(const SystemFiles* system, const Device* device, const CpuSet& pinned,
                   size_t thread_count)
    : system_(*system), device_(*device), pinned_(pinned), thread_count_(thread_count) {
  if (pinned_.empty()) return;
  const CpuSleepState state = ReadCpuSleepState(system_, device_);
  can_lose_idle_cpus_ =
      state.has_core_control && (pinned_.size() > 1 || (pinned_ & state.pinnable).empty());
}

bool CpuWaker::HasRequiredCpus() const {
  return pinned_.empty() ||
         FindMissingCpus(ReadCpuSleepState(system_, device_), pinned_, thread_count_).empty();
}

void CpuWaker::LoadCpusUntil(const StopSignal& stop, const std::function<bool()>& is_done) {
  const int64_t start_ns = NowNs();
  const CpuSet cpus = GetAllowedCpus() | pinned_;
  GenerateLoad(cpus, cpus.size(), kSpawnWakeTimeoutNs, stop, is_done);
  load_duration_ns_ += NowNs() - start_ns;
}

void CpuWaker::WakeMissingCpus(const StopSignal& stop) {
  if (!HasRequiredCpus()) LoadCpusUntil(stop, [this] { return HasRequiredCpus(); });
}

absl::Status CpuWaker::WakeAndSpawn(const StopSignal& stop,
                                    const std::function<absl::Status()>& spawn) {
  WakeMissingCpus(stop);
  for (int attempt = 1;; ++attempt) {
    RETURN_IF_ERROR(stop.Check());
    absl::Status status = spawn();
    if (GetErrorCause(status) != ErrorCause::kAffinityRejected || attempt == kMaxSpawnAttempts) {
      return status;
    }
    // The halted state may be unreadable, so the load is generated regardless of what sysfs
    // reports.
    const int64_t min_end_ns = NowNs() + 20 * kNsPerMs * attempt;
    LoadCpusUntil(stop, [&] { return NowNs() >= min_end_ns && HasRequiredCpus(); });
  }
}

}  // namespace paddock
