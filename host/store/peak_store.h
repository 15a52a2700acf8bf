// Stores the peaks of clean probes.
#pragma once

#include "host/analysis/peaks.h"
#include "host/store/attempt_store.h"

namespace paddock {

// Replaces the task's peaks. They are visible to peer devices immediately.
absl::Status SetPeaks(Store& store, const AttemptKey& key, const Device& device,
                      const PeaksByKind& peaks);
// Returns the history of the core kinds in `peaks`, excluding the task of `key`.
absl::StatusOr<PeakHistory> ReadPeakHistory(Store& store, const AttemptKey& key,
                                            const Device& device, const PeaksByKind& peaks);

}  // namespace paddock
