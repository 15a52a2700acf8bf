#include "host/fleet/device_session.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "common/base/text.h"

namespace paddock {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

// With the RPC timeout of 6 s, an unresponsive device is detected within 9 s.
constexpr seconds kHeartbeatInterval(3);
// adb lists a new device as offline first.
constexpr seconds kNewDeviceGracePeriod(1);
constexpr seconds kStoreRetryInterval(1);
constexpr seconds kIdRevalidationInterval(60);
constexpr const char* kStartingMessage = "the agent is starting: retry shortly";
constexpr const char* kCleanedMessage =
    "the device has been cleaned; the next command that selects it reinstalls the agent";
constexpr const char* kUnresponsiveMessage =
    "the device does not respond: check its cable, or restart it";

}  // namespace

std::shared_ptr<DeviceSession> DeviceSession::Start(FleetContext* fleet,
                                                    std::unique_ptr<AgentLauncher> launcher,
                                                    const Device& adb_entry,
                                                    DeviceAddress address) {
  std::shared_ptr<DeviceSession> session(new DeviceSession(fleet, std::move(launcher)));
  session->is_cleaned_ = fleet->cleaned_serials.contains(adb_entry.serial());
  session->Update(adb_entry, std::move(address));
  fleet->loop->Spawn(RunSessionLoop(session));
  return session;
}

void DeviceSession::Update(const Device& adb_entry, DeviceAddress address) {
  address_ = std::move(address);
  if (adb_entry.state() == adb_entry_.state() && adb_entry.problem() == adb_entry_.problem())
    return;
  adb_entry_ = adb_entry;
  if (!has_connected_) device_ = adb_entry;
  if (client_) client_->Close();
  SetState(adb_entry.state(), is_usable() ? kStartingMessage : adb_entry.problem());
  if (is_cleaned_ && adb_entry.state() == Device::STARTING)
    SetState(Device::OFFLINE, kCleanedMessage);
  wake_.NotifyAll();
}

void DeviceSession::Remove() {
  removed_ = true;
  if (client_) client_->Close();
  wake_.NotifyAll();
}

Task<absl::Status> DeviceSession::Clean(std::vector<std::string> tags) {
  const std::shared_ptr<DeviceSession> self = shared_from_this();
  if (!is_usable() || unresponsive_) co_return absl::FailedPreconditionError(device_.problem());
  const std::shared_ptr<AgentClient> agent = client();  // Null if the agent could not start.
  is_cleaned_ = is_cleaning_ = true;
  absl::Status status;
  if (agent) status = co_await agent->Quit();
  // The agent may exit before it sends the response.
  is_cleaned_ = status.ok() || absl::IsUnavailable(status) || absl::IsCancelled(status);
  if (is_cleaned_) {
    if (agent) agent->Close();
    fleet_->cleaned_serials.insert(adb_entry_.serial());
    device_.mutable_tags()->Assign(tags.begin(), tags.end());
    SetState(Device::OFFLINE, kCleanedMessage);
    co_await WaitForAgentExit(launcher_.get());
    status = co_await launcher_->RemoveAgent();
  }
  is_cleaning_ = false;
  wake_.NotifyAll();
  co_return status;
}

void DeviceSession::Refresh() {
  if (is_cleaning_) return;
  is_cleaned_ = false;
  fleet_->cleaned_serials.erase(adb_entry_.serial());
  if (device_.state() == Device::READY) {
    is_refreshing_ = true;
  } else if (is_usable() && !unresponsive_) {
    // Retry, because the fault may have been fixed. Skip an unresponsive device, because it
    // would block the caller for seconds.
    SetState(Device::STARTING, kStartingMessage);
  }
  wake_.NotifyAll();
}

bool DeviceSession::is_starting() const {
  return device_.state() == Device::STARTING ||
         (device_.state() == Device::OFFLINE &&
          Clock::now() < attach_time_ + kNewDeviceGracePeriod);
}

Task<> DeviceSession::RunSessionLoop(std::shared_ptr<DeviceSession> self) {
  while (!self->removed_) {
    if (self->is_usable()) {
      co_await self->ConnectAndMonitor();
    } else {
      co_await self->wake_.WaitUntil(Clock::time_point::max());
    }
  }
}

Task<> DeviceSession::ConnectAndMonitor() {
  // Require the same build only on the first connection. Otherwise two daemons of different builds
  // would replace each other's agents indefinitely.
  const absl::StatusOr<Connection> connection =
      co_await ConnectAgent(fleet_->loop, fleet_->queue, launcher_.get(), !has_connected_);
  if (!is_usable()) co_return;
  unresponsive_ = absl::IsDeadlineExceeded(connection.status());
  if (!connection.ok()) {
    SetState(Device::UNAVAILABLE,
             unresponsive_ ? kUnresponsiveMessage : GetMessage(connection.status()));
    retry_interval_ =
        std::clamp<Clock::duration>(2 * retry_interval_, milliseconds(250), seconds(30));
    if (unresponsive_) retry_interval_ = milliseconds(250);
    co_await wake_.WaitFor(retry_interval_);
    co_return;
  }

  evidence_ = connection->evidence;
  evidence_.address = address_;
  const absl::StatusOr<std::string> device_id =
      co_await fleet_->registry->ResolveId(connection->client, evidence_);
  if (!is_usable()) co_return;
  if (!device_id.ok()) {
    SetState(Device::UNAVAILABLE, GetMessage(device_id.status()));
    co_await wake_.WaitFor(kStoreRetryInterval);
    co_return;
  }
  device_id_ = *device_id;
  next_revalidation_ = Clock::now() + kIdRevalidationInterval;

  has_connected_ = true;
  retry_interval_ = {};
  client_ = connection->client;
  client_->OnClose([this] { wake_.NotifyAll(); });
  SetReady(connection->device);
  // Send the first heartbeat immediately if there are finished plans to acknowledge.
  bool is_heartbeat_due = !fleet_->finished_plans[device_.id()].empty();
  while (!client_->closed()) {
    if (is_heartbeat_due || is_refreshing_ ||
        Clock::now() >= client_->last_activity_time() + kHeartbeatInterval) {
      const Clock::time_point send_time = Clock::now();
      const absl::Status heartbeat_status = co_await SendHeartbeat();
      // A file transfer can delay a heartbeat on a slow connection. The transfer's progress shows
      // that the agent is responsive.
      if (!heartbeat_status.ok() &&
          client_->last_activity_time() < send_time + kHeartbeatInterval) {
        unresponsive_ = absl::IsDeadlineExceeded(heartbeat_status);
        client_->Close();
      }
      is_heartbeat_due = false;
    } else {
      co_await wake_.WaitUntil(client_->last_activity_time() + kHeartbeatInterval);
    }
  }
  client_ = nullptr;
  if (is_usable())
    SetState(unresponsive_ ? Device::UNAVAILABLE : Device::STARTING,
             unresponsive_ ? kUnresponsiveMessage : kStartingMessage);
}

// Closes `client` if the device no longer resolves to the same id. This happens if the id was
// matched to the wrong device, and another host then connects to the device that owns the id.
Task<> DeviceSession::RevalidateId(std::shared_ptr<DeviceSession> self,
                                   std::shared_ptr<AgentClient> client) {
  const absl::StatusOr<std::string> device_id =
      co_await self->fleet_->registry->ResolveId(client, self->evidence_);
  if (!device_id.ok() || *device_id != self->device_id_) client->Close();
}

Task<absl::Status> DeviceSession::SendHeartbeat() {
  if (is_refreshing_) {
    CO_ASSIGN_OR_RETURN(const HelloReply hello, co_await client_->Hello());
    if (!client_->closed()) SetReady(hello.device());
    co_return absl::OkStatus();
  }
  std::set<std::string>& finished_plan_ids = fleet_->finished_plans[device_.id()];
  PingRequest request;
  for (const std::string& id : finished_plan_ids) request.add_stored_plans(id);
  CO_ASSIGN_OR_RETURN(const DeviceVitals vitals, co_await client_->Ping(request));
  *device_.mutable_vitals() = vitals;
  if (device_id_ != evidence_.seed_id && Clock::now() >= next_revalidation_) {
    next_revalidation_ = Clock::now() + kIdRevalidationInterval;
    fleet_->loop->Spawn(RevalidateId(shared_from_this(), client_));
  }
  for (const std::string& id : request.stored_plans()) finished_plan_ids.erase(id);
  co_return absl::OkStatus();
}

void DeviceSession::SetState(Device::State state, const std::string& problem) {
  if (state != device_.state() || problem != device_.problem()) {
    ++fleet_->change_count;
    spdlog::info("{}: {}", EscapeControlCharacters(adb_entry_.serial()),
                 problem.empty() ? "ready" : EscapeControlCharacters(problem));
  }
  device_.set_state(state);
  device_.set_problem(problem);
  is_refreshing_ = false;
  fleet_->changed.NotifyAll();
}

void DeviceSession::SetReady(const Device& description) {
  SetState(Device::READY, "");
  device_ = description;
  device_.set_id(device_id_);
  // The daemon owns these fields, so ignore the agent's values.
  device_.clear_problem();
  device_.clear_tags();
  device_.clear_leased();
  device_.clear_current_job();
  device_.clear_current_case();
  device_.set_host(fleet_->host);
  device_.set_serial(adb_entry_.serial());
  device_.set_state(Device::READY);
}

}  // namespace paddock
