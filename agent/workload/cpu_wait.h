// Separates a workload's own time from its CPU wait, which is the time during which other programs
// used its CPUs. It uses the scheduler's per-thread counters, and needs no support from the
// workload. See docs/method.md.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace paddock {

// Cumulative counters of one thread, or their difference over a period.
struct ThreadCounters {
  int64_t run_ns = 0;   // excludes hypervisor steal time, if the kernel accounts for it
  int64_t wait_ns = 0;  // runnable, but not running
};

// Parses /proc/PID/schedstat. Returns nullopt if it is malformed or the kernel does not fill it.
std::optional<ThreadCounters> ParseSchedstat(std::string_view text);
std::optional<ThreadCounters> ReadThreadCounters(pid_t process, pid_t thread);

struct SchedulerSnapshot {
  std::map<pid_t, ThreadCounters> threads;
  int64_t total_run_ns = 0;  // includes threads that have exited
  // The main thread's voluntary context switches. Absent if that thread was runnable, since run_ns
  // of a running thread is stale by up to one tick.
  std::optional<int64_t> sleep_count;
};

// Reads the threads of `main_process` and `other_processes`, after waiting up to 0.3 ms for the
// main thread to block. Returns nullopt on a kernel without schedstat.
std::optional<SchedulerSnapshot> TakeSchedulerSnapshot(pid_t main_process,
                                                       std::vector<pid_t> other_processes);

// A workload's use of the CPUs during one request, or one run of a command.
struct CpuUsage {
  std::vector<ThreadCounters> threads;
  int64_t total_run_ns = 0;
  bool main_thread_never_slept = false;
};

CpuUsage SubtractSnapshots(const SchedulerSnapshot& before, const SchedulerSnapshot& after);

// Returns a lower bound on the part of `timed_ns` in which other programs or a hypervisor held the
// workload's CPUs. `untimed_ns` is the part of the period that lies outside the iterations. The
// result excludes time spent sleeping or waiting for the workload's own threads.
int64_t EstimateCpuWaitNs(const CpuUsage& usage, int64_t timed_ns, int64_t untimed_ns,
                          size_t cpu_count);

// Distributes `wait_ns` among the iterations, longest first, without reducing any iteration's net
// duration below `minimum_ns`. Returns each iteration's CPU wait.
std::vector<uint64_t> DistributeCpuWait(std::span<const uint64_t> durations_ns, int64_t wait_ns,
                                        uint64_t minimum_ns);

}  // namespace paddock
