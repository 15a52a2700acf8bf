#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/base/status.h"
#include "common/base/unique_fd.h"

namespace paddock {

// A shell that runs system programs concurrently with a workload. It is not a descendant of the
// agent, so the agent does not monitor or terminate its processes, or attribute them to the
// workload. The shell inherits the affinity of the thread that starts it, and exits when the agent
// does. Not thread-safe.
class DetachedShell {
 public:
  // Call on the plan thread while no workload runs, because orphans are not reparented to the agent
  // during this call.
  static absl::StatusOr<std::unique_ptr<DetachedShell>> Start();
  // Kills the shell and the command that it is running.
  ~DetachedShell();

  // Queues `commands` without blocking. Each command is split at spaces, and has no other shell
  // syntax. Requires !is_pending().
  void Submit(const std::vector<std::string>& commands);
  // Returns the stdout of each submitted command, or nullopt if any command is still running. Never
  // blocks.
  std::optional<std::vector<std::string>> TryReadOutputs();

  bool is_pending() const { return pending_count_ > 0; }
  // False after TryReadOutputs has detected that the shell exited.
  bool is_running() const { return static_cast<bool>(socket_); }

 private:
  DetachedShell(pid_t process_group, UniqueFd socket)
      : process_group_(process_group), socket_(std::move(socket)) {}
  void Kill();

  const pid_t process_group_;
  UniqueFd socket_;
  size_t pending_count_ = 0;
  std::string received_;
};

}  // namespace paddock
