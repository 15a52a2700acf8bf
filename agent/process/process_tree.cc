#include "agent/process/process_tree.h"

#include <spdlog/spdlog.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <set>
#include <thread>

#include "agent/process/proc_files.h"
#include "common/base/clock.h"

namespace paddock {
namespace {

constexpr int64_t kSigtermGracePeriodNs = 500 * kNsPerMs;
constexpr int64_t kTerminationTimeoutNs = 1300 * kNsPerMs;

// False before Linux 3.4 and under qemu-user. There, orphans can be found only by the marker in
// their environment.
bool is_subreaper = false;

// Processes in uninterruptible sleep that survived SIGKILL. Later plans ignore them. Written only
// while the affinity monitor is not tracking a workload.
std::set<pid_t> unkillable_processes;

std::atomic<pid_t> exempt_process = 0;

std::vector<pid_t> FindRunningProcesses(const std::string& marker) {
  std::vector<pid_t> found = ProcessTree().FindDescendants();
  for (const pid_t process : ListProcesses()) {
    if (process != getpid() && HasEnvironmentEntry(process, marker)) found.push_back(process);
  }
  std::erase_if(found, [](pid_t process) {
    const std::optional<TaskStat> stat = ReadTaskStat(process, process);
    return !stat || stat->exited || unkillable_processes.contains(process);
  });
  return found;
}

// Returns whether any child is still running.
bool ReapChildren() {
  while (true) {
    siginfo_t info{};
    if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) != 0) return false;
    if (info.si_pid == 0 || info.si_pid == exempt_process) return true;
    waitpid(info.si_pid, nullptr, WNOHANG);
  }
}

}  // namespace

void BecomeSubreaper() { is_subreaper = prctl(PR_SET_CHILD_SUBREAPER, 1) == 0; }

void SetExemptProcess(pid_t process) { exempt_process = process; }

std::vector<pid_t> ProcessTree::FindDescendants() {
  std::vector<pid_t> pids = ListProcesses();
  std::sort(pids.begin(), pids.end());
  // A pid can be reused, so remove the entries of exited processes.
  std::erase_if(is_descendant_, [&](const auto& entry) {
    return !std::binary_search(pids.begin(), pids.end(), entry.first);
  });
  std::erase_if(pids, [&](pid_t process) {
    return unkillable_processes.contains(process) || !IsDescendant(process);
  });
  return pids;
}

bool ProcessTree::IsDescendant(pid_t process) {
  if (process == exempt_process) return false;
  // Inserted as false first, so that a cycle caused by pid reuse terminates.
  if (const auto [entry, is_new] = is_descendant_.emplace(process, false); !is_new) {
    return entry->second;
  }
  const std::optional<TaskStat> stat = ReadTaskStat(process, process);
  const bool is_descendant = stat && (stat->parent == getpid() || IsDescendant(stat->parent));
  return is_descendant_[process] = is_descendant;
}

void TerminateProcesses(const std::string& marker) {
  const int64_t start_ns = NowNs();
  std::erase_if(unkillable_processes, [](pid_t process) { return kill(process, 0) != 0; });
  std::set<pid_t> signaled;
  for (std::vector<pid_t> running; !(running = FindRunningProcesses(marker)).empty();) {
    const int64_t waited_ns = NowNs() - start_ns;
    for (const pid_t process : running) {
      if (waited_ns >= kSigtermGracePeriodNs) {
        kill(process, SIGKILL);
      } else if (signaled.insert(process).second) {
        kill(process, SIGTERM);
      }
    }
    if (waited_ns >= kTerminationTimeoutNs) {
      spdlog::warn("process {} is still running after SIGKILL", running.front());
      unkillable_processes.insert(running.begin(), running.end());
      return;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

bool KillRemainingProcesses(const std::string& marker) {
  const bool has_running_child = ReapChildren();
  if (!has_running_child && is_subreaper) return false;
  TerminateProcesses(marker);
  ReapChildren();
  return has_running_child;
}

}  // namespace paddock
