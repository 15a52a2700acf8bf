#pragma once

#include <map>
#include <memory>
#include <vector>

#include "host/domain/selector.h"
#include "host/fleet/device_provider.h"
#include "host/fleet/device_session.h"

namespace paddock {

// All devices attached to this daemon's host. Use it only on the loop thread.
class Fleet {
 public:
  struct DeviceSnapshot {
    std::vector<Device> devices;
    std::string adb_problem;
  };

  struct Options {
    std::string host;
    std::filesystem::path local_directory;  // the local agent's working directory
    std::vector<std::string> connect;       // addresses of TCP devices to keep connected
    std::vector<std::string> exclude;       // serials of devices that are never accessed
    bool allows_local_device = true;
  };

  Fleet(Loop* loop, InstallTree* install_tree, Store* store, const Options& options);
  Fleet(Loop* loop, std::unique_ptr<DeviceProvider> provider, Store* store, Options options);

  // Waits, with a timeout, until the devices that could match `selectors` have finished starting.
  // Then returns all devices.
  Task<DeviceSnapshot> WaitForDiscovery(std::vector<Selector> selectors);

  // Returns all devices without waiting, or nullopt if no state has changed since
  // `*seen_change_count`. Updates `*seen_change_count`.
  Task<std::optional<DeviceSnapshot>> GetSnapshotIfChanged(uint64_t* seen_change_count);

  Task<absl::Status> Clean(Device target);

  // Returns the connection to the device that has the id of `target`, if that device is ready.
  std::optional<Connection> FindConnection(const Device& target);
  // Starts the transport that `target` needs: the adb server or the local agent.
  void EnsureTransportStarted(const Device& target);
  // Calls EnsureTransportStarted for each of `devices` that is not connected.
  Task<> EnsureTransportsStarted(std::vector<Device> devices);
  const std::string& adb_problem() const { return provider_->problem(); }
  // Notified when a device changes state.
  Notifier& changed() { return context_.changed; }
  // The caller inserts a plan's id after its result is stored. The next RPC acknowledges the plan
  // to the agent.
  std::set<std::string>& GetFinishedPlans(const std::string& device_id) {
    return context_.finished_plans[device_id];
  }

 private:
  void OnAdbDeviceList(const std::vector<AdbDevice>& entries);
  void StartLocalSession();
  Task<> MaintainTcpConnection(std::string address);
  DeviceSnapshot GetSnapshot() const;
  std::vector<DeviceSession*> FindCandidateSessions(const std::vector<Selector>& selectors) const;

  const std::unique_ptr<DeviceProvider> provider_;
  const Options options_;
  CallQueue queue_;
  DeviceRegistry registry_;
  FleetContext context_;
  // Keyed by serial and transport id. The local device has a reserved key.
  std::map<std::pair<std::string, uint64_t>, std::shared_ptr<DeviceSession>> sessions_;
};

}  // namespace paddock
