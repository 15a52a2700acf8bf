// A vendor's core control is a kernel feature that halts idle cores. It resumes them when there are
// more runnable tasks than active cores.
#pragma once

#include <functional>

#include "agent/device/describe.h"
#include "agent/process/stop_signal.h"

namespace paddock {

// Returns the sleeping CPUs of `pinned` if fewer than `thread_count` of the pinned CPUs are usable,
// and otherwise the empty set. If `pinned` is a single halted CPU, that CPU is usable if the kernel
// honors a pin to a halted core.
CpuSet FindMissingCpus(const CpuSleepState& state, const CpuSet& pinned, size_t thread_count);

// Runs `thread_count` spinning threads on `cpus` until `is_done` returns true, `timeout_ns` elapses
// or `stop` fires.
void GenerateLoad(const CpuSet& cpus, size_t thread_count, int64_t timeout_ns,
                  const StopSignal& stop, const std::function<bool()>& is_done);

// Wakes the pinned CPUs of one plan. Use only from the plan thread.
class CpuWaker {
 public:
  // `pinned` is empty for an unpinned workload. The pointers must outlive the waker.
  CpuWaker(const SystemFiles* system, const Device* device, const CpuSet& pinned,
           size_t thread_count);

  // Generates load until FindMissingCpus returns the empty set, for at most 300 ms.
  void WakeMissingCpus(const StopSignal& stop);
  // Calls WakeMissingCpus and then `spawn`. A core can be halted between the two calls, so if
  // `spawn` returns ErrorCause::kAffinityRejected, wakes the CPUs again and retries.
  absl::Status WakeAndSpawn(const StopSignal& stop, const std::function<absl::Status()>& spawn);

  // Whether an idle period can cause the kernel to discard the workload's affinity mask.
  bool can_lose_idle_cpus() const { return can_lose_idle_cpus_; }
  // The total duration of the generated load.
  int64_t load_duration_ns() const { return load_duration_ns_; }

 private:
  void LoadCpusUntil(const StopSignal& stop, const std::function<bool()>& is_done);
  bool HasRequiredCpus() const;

  const SystemFiles& system_;
  const Device& device_;
  const CpuSet pinned_;
  const size_t thread_count_;
  bool can_lose_idle_cpus_ = false;
  int64_t load_duration_ns_ = 0;
};

}  // namespace paddock
