#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "common/base/status.h"

namespace paddock {

struct SpawnOptions {
  std::vector<std::string> arguments;    // the first is resolved in PATH unless it contains a slash
  std::vector<std::string> environment;  // NAME=VALUE; overrides this process's variables
  // If not -1, this descriptor is the child's stdout and stderr, and stdin is /dev/null. The child
  // inherits no other descriptor, because a child such as the adb server can outlive this process.
  int output_fd = -1;
  // Starts the child in a new session, in the root directory, with default signal handling.
  bool is_detached = false;
};

// Starts a program and returns its process id. The caller must reap the process.
absl::StatusOr<pid_t> SpawnProgram(SpawnOptions options);

}  // namespace paddock
