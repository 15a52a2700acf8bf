#pragma once

#include "agent/process/child.h"

namespace paddock {

struct SpawnedProcess {
  pid_t pid = 0;
  int64_t exec_ns = 0;  // the time of exec, after the affinity was set
};

// Starts a process with `out`, `err` and `socket` as descriptors 1, 2 and 3. `socket` is -1 if
// there is none. Returns after exec.
absl::StatusOr<SpawnedProcess> SpawnProcess(const ChildSpec& spec, int out, int err, int socket);

}  // namespace paddock
