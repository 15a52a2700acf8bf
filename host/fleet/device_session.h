#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "host/fleet/agent_launcher.h"
#include "host/fleet/device_registry.h"

namespace paddock {

// State shared by all device sessions.
struct FleetContext {
  Loop* loop = nullptr;
  CallQueue* queue = nullptr;
  DeviceRegistry* registry = nullptr;
  std::string host;
  Notifier changed;
  uint64_t change_count = 0;
  // The agent is not reinstalled when one of these devices is reattached.
  std::set<std::string> cleaned_serials;
  // By device id: the plans whose results are stored, but whose agent has not been notified yet.
  std::map<std::string, std::set<std::string>> finished_plans;
};

// One device on one transport, such as USB or Wi-Fi. While adb reports the device as usable, a
// coroutine maintains the connection to its agent and sends heartbeats.
class DeviceSession : public std::enable_shared_from_this<DeviceSession> {
 public:
  // `adb_entry` is the device as adb reports it. The state STARTING means that the device is
  // usable.
  static std::shared_ptr<DeviceSession> Start(FleetContext* fleet,
                                              std::unique_ptr<AgentLauncher> launcher,
                                              const Device& adb_entry, DeviceAddress address);
  void Update(const Device& adb_entry, DeviceAddress address);
  void Remove();

  // Removes the agent from the device; the next Refresh reinstalls it. Retains `tags`, so that a
  // request that selects the device by a tag triggers that Refresh.
  Task<absl::Status> Clean(std::vector<std::string> tags);

  // Requests a new device description, or retries the connection.
  void Refresh();
  bool is_refreshing() const { return is_refreshing_; }
  // Whether the device may become ready soon.
  bool is_starting() const;

  const Device& device() const { return device_; }
  // Null unless the device is ready.
  std::shared_ptr<AgentClient> client() const {
    return client_ && !client_->closed() ? client_ : nullptr;
  }

 private:
  DeviceSession(FleetContext* fleet, std::unique_ptr<AgentLauncher> launcher)
      : fleet_(fleet), launcher_(std::move(launcher)) {}

  static Task<> RunSessionLoop(std::shared_ptr<DeviceSession> self);
  Task<> ConnectAndMonitor();
  Task<absl::Status> SendHeartbeat();
  static Task<> RevalidateId(std::shared_ptr<DeviceSession> self,
                             std::shared_ptr<AgentClient> client);
  bool is_usable() const {
    return !removed_ && !is_cleaned_ && adb_entry_.state() == Device::STARTING;
  }
  void SetState(Device::State state, const std::string& problem);
  void SetReady(const Device& description);

  FleetContext* const fleet_;
  const std::unique_ptr<AgentLauncher> launcher_;
  const Clock::time_point attach_time_ = Clock::now();
  Notifier wake_;
  Device adb_entry_;
  DeviceAddress address_;
  Device device_;
  // These three fields describe client_.
  IdentityEvidence evidence_;
  std::string device_id_;
  Clock::time_point next_revalidation_;
  std::shared_ptr<AgentClient> client_;
  Clock::duration retry_interval_{};
  bool removed_ = false;
  bool is_cleaned_ = false;
  bool is_cleaning_ = false;
  bool is_refreshing_ = false;
  bool unresponsive_ = false;
  bool has_connected_ = false;
};

}  // namespace paddock
