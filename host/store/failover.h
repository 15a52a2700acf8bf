// Requeues or fails the tasks of offline devices. Any host may do this for any other host.
#pragma once

#include "host/store/store.h"

namespace paddock {

// Reassigns the tasks of devices that have been offline for `timeout_ms`, or finishes them as LOST.
// Returns whether any task was requeued or finished.
absl::StatusOr<bool> FailOverTasks(Store& store, int64_t timeout_ms, bool include_other_hosts);

}  // namespace paddock
