// Deletes expired events and unused queues.
#pragma once

#include "host/store/store.h"

namespace paddock {

// Deletes the raw events of one batch of jobs that finished before `before_ms`. Returns the number
// of jobs.
absl::StatusOr<size_t> PruneEvents(Store& store, int64_t before_ms);

// Deletes the queues that have no queued or running task.
absl::Status PruneQueues(Store& store);

}  // namespace paddock
