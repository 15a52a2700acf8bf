#include "agent/workload/cpu_wait.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <functional>
#include <string>
#include <thread>

#include "agent/process/proc_files.h"
#include "common/base/clock.h"
#include "common/base/files.h"

namespace paddock {
namespace {

constexpr int64_t kMainThreadBlockTimeoutNs = 300'000;
// A thread that ran for less than timed_ns / kActiveThreadDivisor did not execute the workload.
constexpr int64_t kActiveThreadDivisor = 20;

std::optional<int64_t> ReadSleepCountOnceBlocked(pid_t process) {
  constexpr std::string_view kLabel = "\nvoluntary_ctxt_switches:";
  const std::string path = fmt::format("/proc/{0}/task/{0}/status", process);
  for (const int64_t deadline_ns = NowNs() + kMainThreadBlockTimeoutNs;;) {
    const std::string status = ReadFile(path).value_or("");
    const size_t label_index = status.find(kLabel);
    if (label_index == std::string::npos) return std::nullopt;
    if (!status.contains("\nState:\tR")) {
      return std::strtoll(status.c_str() + label_index + kLabel.size(), nullptr, 10);
    }
    if (NowNs() >= deadline_ns) return std::nullopt;
    std::this_thread::sleep_for(std::chrono::microseconds(20));
  }
}

int64_t ReadProcessRunNs(pid_t process) {
  clockid_t clock = 0;
  timespec run_time{};
  if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &run_time) != 0) return 0;
  return run_time.tv_sec * kNsPerS + run_time.tv_nsec;
}

}  // namespace

std::optional<ThreadCounters> ParseSchedstat(std::string_view text) {
  const std::vector<absl::string_view> fields =
      absl::StrSplit(absl::string_view(text.data(), text.size()), ' ');
  ThreadCounters counters;
  uint64_t timeslice_count = 0;
  if (fields.size() < 3 || !absl::SimpleAtoi(fields[0], &counters.run_ns) ||
      !absl::SimpleAtoi(fields[1], &counters.wait_ns) ||
      !absl::SimpleAtoi(fields[2], &timeslice_count) || timeslice_count == 0) {
    return std::nullopt;
  }
  return counters;
}

std::optional<ThreadCounters> ReadThreadCounters(pid_t process, pid_t thread) {
  return ParseSchedstat(
      ReadFile(fmt::format("/proc/{}/task/{}/schedstat", process, thread)).value_or(""));
}

std::optional<SchedulerSnapshot> TakeSchedulerSnapshot(pid_t main_process,
                                                       std::vector<pid_t> other_processes) {
  SchedulerSnapshot snapshot{.sleep_count = ReadSleepCountOnceBlocked(main_process)};
  std::erase(other_processes, main_process);
  other_processes.push_back(main_process);
  for (const pid_t process : other_processes) {
    snapshot.total_run_ns += ReadProcessRunNs(process);
    for (const pid_t thread : ListThreads(process)) {
      if (const auto counters = ReadThreadCounters(process, thread)) {
        snapshot.threads[thread] = *counters;
      }
    }
  }
  if (!snapshot.threads.contains(main_process)) return std::nullopt;
  return snapshot;
}

CpuUsage SubtractSnapshots(const SchedulerSnapshot& before, const SchedulerSnapshot& after) {
  CpuUsage usage;
  int64_t threads_run_ns = 0;
  for (auto [thread, counters] : after.threads) {
    if (const auto earlier = before.threads.find(thread); earlier != before.threads.end()) {
      counters.run_ns -= earlier->second.run_ns;
      counters.wait_ns -= earlier->second.wait_ns;
    }
    threads_run_ns += counters.run_ns;
    usage.threads.push_back(counters);
  }
  usage.total_run_ns = std::max(after.total_run_ns - before.total_run_ns, threads_run_ns);
  // Exactly one voluntary context switch is expected: the runner blocks to wait for its next
  // request.
  usage.main_thread_never_slept =
      before.sleep_count && after.sleep_count && *after.sleep_count - *before.sleep_count == 1;
  return usage;
}

int64_t EstimateCpuWaitNs(const CpuUsage& usage, int64_t timed_ns, int64_t untimed_ns,
                          size_t cpu_count) {
  std::vector<ThreadCounters> active_threads = usage.threads;
  std::erase_if(active_threads, [&](const ThreadCounters& thread) {
    return thread.run_ns < timed_ns / kActiveThreadDivisor;
  });
  int64_t active_run_ns = 0;
  for (const ThreadCounters& thread : active_threads) active_run_ns += thread.run_ns;

  // If the main thread was always runnable, any time in which no thread ran is CPU wait.
  // Unlike wait_ns, this includes hypervisor steal time.
  int64_t wait_ns = usage.main_thread_never_slept ? timed_ns - usage.total_run_ns : 0;
  for (const ThreadCounters& thread : active_threads) {
    const int64_t competing_run_ns =
        usage.total_run_ns - (active_threads.size() > cpu_count ? thread.run_ns : active_run_ns);
    wait_ns = std::max(wait_ns, thread.wait_ns - competing_run_ns - untimed_ns);
  }
  return std::clamp<int64_t>(wait_ns, 0, timed_ns);
}

std::vector<uint64_t> DistributeCpuWait(std::span<const uint64_t> durations_ns, int64_t wait_ns,
                                        uint64_t minimum_ns) {
  std::vector<uint64_t> waits_ns(durations_ns.size());
  if (wait_ns <= 0) return waits_ns;
  // Find cutoff_ns such that the parts of the durations that exceed it sum to wait_ns.
  std::vector<uint64_t> descending(durations_ns.begin(), durations_ns.end());
  std::ranges::sort(descending, std::greater());
  int64_t remaining_ns = -wait_ns;
  uint64_t cutoff_ns = minimum_ns;
  for (size_t count = 1; count <= descending.size(); ++count) {
    remaining_ns += static_cast<int64_t>(descending[count - 1]);
    cutoff_ns =
        std::max(static_cast<uint64_t>(std::max<int64_t>(remaining_ns, 0)) / count, minimum_ns);
    if (count < descending.size() && cutoff_ns >= descending[count]) break;
  }
  for (size_t i = 0; i < waits_ns.size(); ++i) {
    waits_ns[i] = durations_ns[i] - std::min(durations_ns[i], cutoff_ns);
  }
  return waits_ns;
}

}  // namespace paddock
