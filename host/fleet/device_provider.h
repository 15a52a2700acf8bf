#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "host/adb/tracker.h"
#include "host/fleet/agent_launcher.h"

namespace paddock {

// The fleet's access to devices: adb's device list, and a launcher for each device's agent. Use it
// only on the loop thread.
class DeviceProvider {
 public:
  virtual ~DeviceProvider() = default;

  // Must be called once, before any other method.
  virtual void StartTracking(AdbDeviceTracker::Listener listener) = 0;
  // See AdbDeviceTracker for these three methods.
  virtual void EnsureServerRunning() = 0;
  virtual bool is_discovery_complete() const = 0;
  virtual const std::string& problem() const = 0;

  // Requests a connection to the TCP device at `address`. The next device list shows the result.
  virtual Task<> ConnectTcpDevice(std::string address, bool disconnect_first) = 0;

  virtual std::unique_ptr<AgentLauncher> MakeAdbLauncher(const AdbDevice& entry) = 0;
  virtual std::unique_ptr<AgentLauncher> MakeLocalLauncher() = 0;
};

// Uses the adb server and this host. The local agent stores its files in `local_directory`.
std::unique_ptr<DeviceProvider> MakeSystemDeviceProvider(Loop* loop, InstallTree* install_tree,
                                                         std::filesystem::path local_directory);

}  // namespace paddock
