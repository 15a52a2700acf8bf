// The farm's hosts and devices, with their holds, tags and health.
#pragma once

#include <map>

#include "host/store/attempt_store.h"
#include "host/store/store.h"
#include "proto/farm.pb.h"

namespace paddock {

// A host receives no new tasks if its last heartbeat is older than this.
inline constexpr int64_t kHostHeartbeatTimeoutMs = 10'000;

// Call at startup. Marks this host's devices absent until they are published again.
absl::Status RegisterHost(Store& store);
absl::Status MarkHostAlive(Store& store);

// Assigns the device to this host, unless it is present on another live host.
absl::Status MarkPresent(Store& store, const Device& device);
// Marks `ready_devices` present, and this host's other devices absent.
absl::Status PublishDevices(Store& store, const std::vector<Device>& ready_devices);

// Returns this host's `devices` and the other hosts' ready devices, with their stored tags, holds
// and leases.
absl::StatusOr<std::vector<Device>> MergeStoredDeviceState(Store& store,
                                                           std::vector<Device> devices);

struct RunningCase {
  std::string job;
  std::string project;
  std::string case_name;
};
// Keyed by device id.
absl::StatusOr<std::map<std::string, RunningCase>> ListRunningCases(Store& store);

// Returns the activity of each device that has unfinished tasks of the job.
absl::StatusOr<std::vector<Activity>> ListJobActivities(Store& store, const std::string& job_id);

// Device::READY clears the hold.
absl::Status SetHold(Store& store, const std::string& device_id, Device::State hold,
                     const std::string& reason);
absl::Status SetTags(Store& store, const std::string& device_id,
                     const std::vector<std::string>& tags);

void SetTagsFromColumn(const std::string& column, Device* device);

// Quarantines the device after three consecutive tasks fail. Returns whether this call quarantined
// the device.
absl::StatusOr<bool> RecordDeviceFailure(Store& store, const Attempt& attempt,
                                         const std::string& error);
// Resets the failure count. A successful probe also ends a quarantine.
absl::Status RecordDeviceSuccess(Store& store, const Attempt& attempt);
// Returns this host's idle devices that are due for a probe, and sets their probe time to now.
absl::StatusOr<std::vector<Device>> ClaimDevicesDueForProbe(Store& store,
                                                            int64_t healthy_interval_ms,
                                                            int64_t quarantined_interval_ms);

}  // namespace paddock
