// The queues of tasks, and the order in which a device runs them.
#pragma once

#include <optional>

#include "host/store/attempt_store.h"
#include "host/store/store.h"

namespace paddock {

// The lease id of health checks, which may run on a quarantined device.
inline constexpr const char* kHealthLease = "health";

// Identifies a queue.
struct QueueKey {
  std::string project;
  std::string user;
  int32_t priority = 0;
  std::string lease;
  std::vector<std::string> device_ids;
};

struct QueueFront {
  std::string queue_id;
  int64_t position = 0;  // the position of the queue's first task
};

struct DequeueOptions {
  bool may_start = true;     // if false, only an open attempt is resumed
  std::string last_project;  // the project whose files the device has cached
  std::string last_queue_id;
};

// Call it only inside a transaction.
absl::StatusOr<QueueFront> GetOrCreateQueue(Store& store, const QueueKey& key);

// Returns this host's devices that have queued or running tasks.
absl::StatusOr<std::vector<Device>> ListDevicesWithTasks(Store& store);
// Returns the ids of the cancelled jobs that have an open attempt on this host.
absl::StatusOr<std::vector<std::string>> ListLocalCancelledJobs(Store& store);
// Returns the device's open attempt, or else dequeues its next task and opens an attempt.
absl::StatusOr<std::optional<Attempt>> DequeueAttempt(Store& store, const std::string& device_id,
                                                      const DequeueOptions& options = {});
// Adds the attempt's duration to the device time of its fair-share group.
absl::Status RecordDeviceUsage(Store& store, const Attempt& attempt);
// Whether the attempt's queue has another device that is present and not on hold.
absl::StatusOr<bool> CanRunOnOtherDevice(Store& store, const Attempt& attempt);

}  // namespace paddock
