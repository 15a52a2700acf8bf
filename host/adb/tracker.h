#pragma once

#include <functional>
#include <vector>

#include "host/adb/adb_socket.h"
#include "host/adb/device_list.h"

namespace paddock {

// Reads the adb server's device list stream, and reconnects whenever it ends.
class AdbDeviceTracker {
 public:
  // Called with each complete device list. After a failed connection attempt or a lost connection,
  // all transport ids are invalid, so it is called with an empty list.
  using Listener = std::function<void(const std::vector<AdbDevice>&)>;

  AdbDeviceTracker(Loop* loop, Listener listener);

  // If not connected, retries immediately, and starts a local adb server if none is running.
  void EnsureServerRunning();
  // Whether the result of the last EnsureServerRunning call is available, either as a device list
  // or in problem().
  bool is_discovery_complete() const { return is_tracking_ || !has_pending_request_; }
  // The connection error, or empty while connected.
  const std::string& problem() const { return problem_; }
  // Valid only after the tracker has listed a device.
  const AdbAddress& address() const { return *address_; }

 private:
  Task<> Run();
  Task<absl::Status> TrackDevices();
  Task<absl::Status> StartServer();

  Loop* const loop_;
  const Listener listener_;
  const absl::StatusOr<AdbAddress> address_ = AdbAddress::FromEnvironment();
  Notifier server_requested_;
  bool has_pending_request_ = false;
  bool is_tracking_ = false;
  std::string problem_;
};

}  // namespace paddock
