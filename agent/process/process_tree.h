#pragma once

#include <sys/types.h>

#include <string>
#include <unordered_map>
#include <vector>

namespace paddock {

// Makes this process the parent of all orphaned descendants, so that it can still find a descendant
// after setsid or a double fork. Call once at startup.
void BecomeSubreaper();

// Excludes the child `process` and its descendants from this file's functions. That child then
// outlives a workload's launches, and its own Child object reaps it. Pass 0 to remove the
// exemption. Call only while no workload is running.
void SetExemptProcess(pid_t process);

// Finds the descendants of this process. Results are cached, so repeated calls are cheap.
class ProcessTree {
 public:
  std::vector<pid_t> FindDescendants();

 private:
  bool IsDescendant(pid_t process);

  std::unordered_map<pid_t, bool> is_descendant_;
};

// Terminates all descendants, and any other process with `marker` (NAME=VALUE) in its environment.
// Sends SIGTERM, then SIGKILL after 0.5 s. Returns within 1.5 s, without reaping.
void TerminateProcesses(const std::string& marker);

// Terminates and reaps any remaining descendants. Call after the workload is reaped. Cheap if there
// are none. Returns whether a child was still running.
bool KillRemainingProcesses(const std::string& marker);

}  // namespace paddock
