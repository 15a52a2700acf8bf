#include "host/fleet/fleet.h"

#include <fmt/core.h>

#include <algorithm>

namespace paddock {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr uint64_t kLocalTransportId = UINT64_MAX;
constexpr seconds kDiscoveryTimeout(25);
// After the first device is ready, discovery ends if no further device becomes ready within this
// time.
constexpr seconds kDiscoveryIdleTimeout(5);
constexpr seconds kTcpReconnectInterval(1);
// If a ready device does not refresh its description within this time, the cached description is
// used.
constexpr milliseconds kRefreshTimeout(300);

}  // namespace

Fleet::Fleet(Loop* loop, InstallTree* install_tree, Store* store, const Options& options)
    : Fleet(loop, MakeSystemDeviceProvider(loop, install_tree, options.local_directory), store,
            options) {}

Fleet::Fleet(Loop* loop, std::unique_ptr<DeviceProvider> provider, Store* store, Options options)
    : provider_(std::move(provider)),
      options_(std::move(options)),
      queue_(loop),
      registry_(loop, store),
      context_{.loop = loop, .queue = &queue_, .registry = &registry_, .host = options_.host} {
  provider_->StartTracking(
      [this](const std::vector<AdbDevice>& entries) { OnAdbDeviceList(entries); });
  for (const std::string& address : options_.connect) loop->Spawn(MaintainTcpConnection(address));
}

// The adb server disconnects TCP devices when it restarts, and retries an unreachable one only
// briefly.
Task<> Fleet::MaintainTcpConnection(std::string address) {
  while (true) {
    provider_->EnsureServerRunning();
    co_await Sleep(kTcpReconnectInterval);
    const auto session = sessions_.lower_bound({address, 0});
    const bool is_listed = session != sessions_.end() && session->first.first == address;
    if (!provider_->problem().empty() ||
        (is_listed && session->second->device().state() != Device::OFFLINE)) {
      continue;
    }
    co_await provider_->ConnectTcpDevice(address, /*disconnect_first=*/is_listed);
  }
}

void Fleet::OnAdbDeviceList(const std::vector<AdbDevice>& entries) {
  decltype(sessions_) previous_sessions = std::exchange(sessions_, {});
  sessions_.insert(previous_sessions.extract({kLocalSerial, kLocalTransportId}));
  for (AdbDevice entry : entries) {
    if (entry.serial == kLocalSerial) entry.serial = "adb:local";
    const std::pair key(entry.serial, entry.transport_id);
    sessions_.insert(previous_sessions.extract(key));
    Device description = DescribeAdbDevice(entry);
    if (std::ranges::contains(options_.exclude, entry.serial)) {
      description.set_state(Device::EXCLUDED);
      description.set_problem("the daemon's configuration excludes the device");
    }
    if (std::shared_ptr<DeviceSession>& session = sessions_[key]) {
      session->Update(description, GetDeviceAddress(entry));
    } else {
      session = DeviceSession::Start(&context_, provider_->MakeAdbLauncher(entry), description,
                                     GetDeviceAddress(entry));
    }
  }
  for (const auto& [key, session] : previous_sessions) session->Remove();
  ++context_.change_count;
  context_.changed.NotifyAll();
}

void Fleet::StartLocalSession() {
  if (!options_.allows_local_device) return;
  std::shared_ptr<DeviceSession>& session = sessions_[{kLocalSerial, kLocalTransportId}];
  if (session) return;
  Device description;
  description.set_serial(kLocalSerial);
  description.set_state(Device::STARTING);
  session = DeviceSession::Start(&context_, provider_->MakeLocalLauncher(), description,
                                 {DeviceAddress::Kind::kLocal, kLocalSerial});
}

std::vector<DeviceSession*> Fleet::FindCandidateSessions(
    const std::vector<Selector>& selectors) const {
  std::vector<DeviceSession*> candidates;
  for (const auto& entry : sessions_) {
    const Device& device = entry.second->device();
    // Before its first Hello, a device's attributes are unknown, so it may match any selector
    // except another device's serial.
    const bool is_unidentified = device.id().empty() && device.serial() != kLocalSerial;
    const auto may_match = [&](const Selector& selector) {
      const auto serial_match = sessions_.lower_bound({selector.text(), 0});
      const bool selector_is_serial =
          serial_match != sessions_.end() && serial_match->first.first == selector.text();
      return selector.Matches(device) || (is_unidentified && !selector_is_serial);
    };
    if (std::any_of(selectors.begin(), selectors.end(), may_match)) {
      candidates.push_back(entry.second.get());
    }
  }
  return candidates;
}

Task<Fleet::DeviceSnapshot> Fleet::WaitForDiscovery(std::vector<Selector> selectors) {
  bool needs_adb = false;
  bool has_only_names = true;
  for (const Selector& selector : selectors) {
    if (selector.is_local()) StartLocalSession();
    needs_adb |= !selector.is_local();
    has_only_names &= selector.is_name();
  }
  if (needs_adb) provider_->EnsureServerRunning();
  for (DeviceSession* session : FindCandidateSessions(selectors)) session->Refresh();

  const Clock::time_point start_time = Clock::now();
  Clock::time_point deadline = start_time + kDiscoveryTimeout;
  for (size_t max_ready_count = 0; Clock::now() < deadline;) {
    bool is_pending = needs_adb && !provider_->is_discovery_complete();
    size_t ready_count = 0;
    for (const DeviceSession* session : FindCandidateSessions(selectors)) {
      ready_count += session->client() ? 1 : 0;
      is_pending |= session->is_starting() ||
                    (session->is_refreshing() && Clock::now() < start_time + kRefreshTimeout);
    }
    if (!is_pending) break;
    if (ready_count > max_ready_count && !has_only_names) {
      max_ready_count = ready_count;
      deadline = std::min(start_time + kDiscoveryTimeout, Clock::now() + kDiscoveryIdleTimeout);
    }
    co_await context_.changed.WaitFor(milliseconds(50));
  }

  DeviceSnapshot snapshot = GetSnapshot();
  if (!needs_adb) snapshot.adb_problem.clear();
  co_return snapshot;
}

Fleet::DeviceSnapshot Fleet::GetSnapshot() const {
  DeviceSnapshot snapshot{.adb_problem = provider_->problem()};
  for (const auto& entry : sessions_) snapshot.devices.push_back(entry.second->device());
  return snapshot;
}

Task<std::optional<Fleet::DeviceSnapshot>> Fleet::GetSnapshotIfChanged(
    uint64_t* seen_change_count) {
  if (std::exchange(*seen_change_count, context_.change_count) == context_.change_count)
    co_return std::nullopt;
  co_return GetSnapshot();
}

void Fleet::EnsureTransportStarted(const Device& target) {
  if (target.serial() == kLocalSerial) {
    StartLocalSession();
  } else {
    provider_->EnsureServerRunning();
  }
}

Task<absl::Status> Fleet::Clean(Device target) {
  std::vector<std::shared_ptr<DeviceSession>> attachments;
  for (const auto& [key, session] : sessions_) {
    const bool is_target_device =
        session->client() ? session->device().id() == target.id()
                          : key.first == target.serial() && target.state() != Device::READY;
    if (is_target_device) attachments.push_back(session);
  }
  // A second session of the same device would restart the agent immediately.
  if (attachments.size() != 1) {
    co_return absl::FailedPreconditionError(
        fmt::format("the device has {} attachments to this host; cleaning requires exactly 1",
                    attachments.size()));
  }
  co_return co_await attachments[0]->Clean({target.tags().begin(), target.tags().end()});
}

Task<> Fleet::EnsureTransportsStarted(std::vector<Device> devices) {
  for (const Device& device : devices) {
    if (!FindConnection(device)) EnsureTransportStarted(device);
  }
  co_return;
}

std::optional<Connection> Fleet::FindConnection(const Device& target) {
  const auto is_ready_target = [&](const auto& entry) {
    return entry.second->client() && entry.second->device().id() == target.id();
  };
  // Fast path: the device usually still has the same serial.
  auto found = sessions_.lower_bound({target.serial(), 0});
  if (found == sessions_.end() || !is_ready_target(*found)) {
    found = std::find_if(sessions_.begin(), sessions_.end(), is_ready_target);
  }
  if (found == sessions_.end()) return std::nullopt;
  return Connection{found->second->client(), found->second->device()};
}

}  // namespace paddock
