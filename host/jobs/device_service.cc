#include "host/jobs/device_service.h"

#include <algorithm>

#include "host/store/device_store.h"

namespace paddock {
namespace {

Task<absl::StatusOr<DeviceCapture>> CaptureFromAgent(Fleet* fleet, Device device) {
  const std::optional<Connection> connection = fleet->FindConnection(device);
  if (!connection) {
    co_return absl::FailedPreconditionError(device.serial() + " is not attached to this host");
  }
  co_return co_await connection->client->Capture();
}

}  // namespace

absl::StatusOr<FarmSnapshot> DeviceService::GetSnapshot(
    const Submitter& submitter, const google::protobuf::RepeatedPtrField<std::string>& on,
    bool wait_for_discovery) const {
  FarmSnapshot snapshot;
  ASSIGN_OR_RETURN(snapshot.selectors, ParseSelectors({on.begin(), on.end()}));
  // A schedule may have been created under a different configuration or on another host.
  const bool may_use_local = submitter.may_use_local && allows_local_device_;
  if (!may_use_local && std::ranges::any_of(snapshot.selectors, &Selector::is_local)) {
    return absl::PermissionDeniedError(
        "this daemon does not run jobs on its own host: an admin can enable that with allow-local");
  }
  uint64_t seen_change_count = UINT64_MAX;
  Fleet::DeviceSnapshot host_snapshot =
      wait_for_discovery ? loop_.Call(fleet_.WaitForDiscovery(snapshot.selectors))
                         : loop_.Call(fleet_.GetSnapshotIfChanged(&seen_change_count))
                               .value_or(Fleet::DeviceSnapshot());
  if (!may_use_local) {  // A selector could also match the local device by its id.
    std::erase_if(host_snapshot.devices,
                  [](const Device& device) { return device.serial() == kLocalSerial; });
  }
  snapshot.adb_problem = host_snapshot.adb_problem;
  ASSIGN_OR_RETURN(snapshot.devices,
                   MergeStoredDeviceState(store_, std::move(host_snapshot.devices)));
  return snapshot;
}

void DeviceService::StartDiscovery() const {
  loop_.Spawn(fleet_.EnsureTransportsStarted({Device()}));
}

absl::StatusOr<DeviceCapture> DeviceService::CaptureDevice(const Device& device) const {
  return loop_.Call(CaptureFromAgent(&fleet_, device));
}

absl::Status DeviceService::CleanDevice(const Device& device) const {
  return loop_.Call(fleet_.Clean(device));
}

}  // namespace paddock
