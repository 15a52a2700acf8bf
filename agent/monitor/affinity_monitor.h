#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "agent/process/process_tree.h"
#include "common/base/mutex.h"
#include "common/case/cpu_set.h"
#include "proto/case.pb.h"

namespace paddock {

// Whether the case runs on hardware other than the CPU, whose driver may start threads.
bool UsesDriver(const Case& spec);

// The largest number of threads with these affinity masks that can run at the same time.
size_t CountConcurrentThreads(const std::vector<CpuSet>& masks);

// Checks the affinity mask and the current CPU of each thread of the workload, including child
// processes. The plan thread marks when the workload runs; the monitor thread calls Poll.
class AffinityMonitor {
 public:
  struct Violation {
    std::string detail;
    int64_t at_ns = 0;
  };

  // `pinned` is empty for an unpinned workload, whose CPUs are only observed.
  AffinityMonitor(const CpuSet& pinned, const Case& spec);

  // `is_base` is true if the process runs the BASE side of a comparison.
  void BeginTracking(pid_t workload, bool is_base);
  // Runs a final check. Call before the process is reaped: a zombie still reports its mask and CPU.
  void EndTracking();
  // Checks all threads if the poll interval has elapsed.
  void Poll(int64_t now_ns);

  // Whether the workload is between BeginTracking and EndTracking.
  bool IsTracking() const;
  // The workload's processes, as of the last scan of /proc.
  std::vector<pid_t> GetProcesses() const;
  CpuSet GetObservedCpus() const;
  std::optional<Violation> GetFirstViolation() const;

 private:
  // Each method returns the affinity masks of the runnable threads that it checked.
  std::vector<CpuSet> CheckProcess(pid_t process) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::optional<CpuSet> CheckThread(pid_t process, pid_t thread)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void CheckCoreSharing(const std::vector<CpuSet>& runnable_masks)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool MayHaveDriverThreads(pid_t process) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const CpuSet pinned_cpus_;
  const bool requires_all_cpus_;  // false for a probe, which changes its own affinity
  const bool new_uses_driver_;
  const bool base_uses_driver_;
  mutable Mutex mutex_;
  pid_t tracked_process_ ABSL_GUARDED_BY(mutex_) = 0;  // 0 while no workload is tracked
  std::array<pid_t, 2> recent_workloads_ ABSL_GUARDED_BY(mutex_){};
  pid_t new_process_ ABSL_GUARDED_BY(mutex_) = 0;
  pid_t base_process_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t launched_ns_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t next_poll_ns_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t next_scan_ns_ ABSL_GUARDED_BY(mutex_) = 0;
  ProcessTree tree_ ABSL_GUARDED_BY(mutex_);
  std::vector<pid_t> processes_ ABSL_GUARDED_BY(mutex_);
  CpuSet observed_cpus_ ABSL_GUARDED_BY(mutex_);
  std::optional<Violation> violation_ ABSL_GUARDED_BY(mutex_);
  // The number of samples with several runnable threads.
  size_t parallel_sample_count_ ABSL_GUARDED_BY(mutex_) = 0;
  // The number of samples in which narrowed affinity masks made several runnable threads share a
  // core.
  size_t sharing_sample_count_ ABSL_GUARDED_BY(mutex_) = 0;
  std::optional<Violation> first_sharing_violation_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace paddock
