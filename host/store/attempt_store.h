// Stores attempts and their events. An attempt is open until it is replaced or finished, or until
// another host takes it over. A write to a closed attempt fails with ABORTED.
#pragma once

#include <functional>
#include <optional>

#include "host/store/store.h"
#include "proto/agent.pb.h"
#include "proto/lab.pb.h"

namespace paddock {

struct AttemptKey {
  int64_t task = 0;
  uint32_t number = 0;
};

// The open attempt of a device's current task.
struct Attempt {
  // Stable across daemon restarts, so that the agent never runs the plan twice.
  std::string GetPlanId() const;

  AttemptKey key;
  std::string job_id;
  uint32_t round = 0;
  uint32_t case_index = 0;
  Case spec;
  Device device;  // as it was when the job was accepted
  int64_t started_ms = 0;
  uint32_t last_event = 0;  // the number of the last stored event
  bool cancelled = false;
  std::string project;
  std::string queue_id;
  std::string fair_share_group;  // the group that the device time is accounted to
  bool is_contended = false;     // another user's work is waiting for the device
};

// Returns the device's open attempt, if any, after assigning it to this host and marking its job as
// started. Call it only inside a transaction.
absl::StatusOr<std::optional<Attempt>> ClaimOpenAttempt(Store& store, const std::string& device_id);
absl::StatusOr<bool> IsAttemptOpen(Store& store, const AttemptKey& key);
absl::Status CheckAttemptIsOpen(Store& store, const AttemptKey& key);

// Whether the events of `batch` are numbered consecutively from `last_event` + 1.
bool IsContiguous(int64_t last_event, const EventBatch& batch);
// The events must be numbered consecutively after the stored events.
absl::Status AddEvents(Store& store, const AttemptKey& key, const EventBatch& batch);
absl::Status ForEachEvent(Store& store, const AttemptKey& key,
                          const std::function<void(const Event&)>& visit);

// Stores `result` as a replaced attempt, and requeues the task at the front of its queue.
absl::Status ReplaceAttempt(Store& store, const AttemptKey& key, const Result& result);
// Like ReplaceAttempt, for an attempt of any host. Call it only inside a transaction.
absl::Status RequeueTask(Store& store, const AttemptKey& key, const Result& result);
// Stores `result` as the task's final result, and enqueues its next round, if any. Returns whether
// the job has finished.
absl::StatusOr<bool> FinishAttempt(Store& store, const AttemptKey& key, const Result& result,
                                   std::optional<Series> series = std::nullopt);

}  // namespace paddock
