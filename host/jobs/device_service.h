#pragma once

#include "host/base/loop.h"
#include "host/domain/selector.h"
#include "host/fleet/fleet.h"
#include "host/jobs/submitter.h"
#include "host/store/store.h"

namespace paddock {

struct FarmSnapshot {
  std::vector<Selector> selectors;
  std::vector<Device> devices;  // all devices of the farm, whether or not they match
  std::string adb_problem;
};

// Gives requests access to the farm's devices. Methods block, and can be called on any thread
// except the loop thread.
class DeviceService {
 public:
  DeviceService(Loop& loop, Fleet& fleet, Store& store, bool allows_local_device)
      : loop_(loop), fleet_(fleet), store_(store), allows_local_device_(allows_local_device) {}

  // If `wait_for_discovery` is set, refreshes the devices that could match `on` and waits for them,
  // with a timeout.
  absl::StatusOr<FarmSnapshot> GetSnapshot(
      const Submitter& submitter, const google::protobuf::RepeatedPtrField<std::string>& on,
      bool wait_for_discovery = true) const;
  // Starts the adb server if it is not running. Does not block.
  void StartDiscovery() const;

  // These two methods require a device that is attached to this host.
  absl::StatusOr<DeviceCapture> CaptureDevice(const Device& device) const;
  absl::Status CleanDevice(const Device& device) const;

 private:
  Loop& loop_;
  Fleet& fleet_;
  Store& store_;
  const bool allows_local_device_;
};

}  // namespace paddock
