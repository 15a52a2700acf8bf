// In-memory devices, agents and adb server, in the loop's simulated time.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/base/agent_protocol.h"
#include "host/fleet/device_provider.h"

namespace paddock::testing {

inline constexpr const char* kExpectedAgentSha256 = "expected-build";

struct FakeAgent {
  std::string program_sha256 = kExpectedAgentSha256;
  uint32_t protocol = kAgentProtocol;
  bool is_busy = false;  // it runs a plan, so it rejects Quit
};

struct FakeDevice {
  void SetResponsive(bool responds) {
    is_responsive = responds;
    changed.NotifyAll();
  }

  std::string seed_id;
  std::string boot_id;
  std::string os;
  std::shared_ptr<FakeAgent> agent;  // null unless an agent is running
  std::string installed_sha256 = kExpectedAgentSha256;
  Clock::duration start_duration{};
  absl::Status start_status;
  bool is_responsive = true;
  Notifier changed;

  // The calls that the device has received.
  std::vector<Clock::time_point> start_times;
  int connect_count = 0;
  int forced_push_count = 0;
  int ping_count = 0;
  int quit_count = 0;
  int removal_count = 0;
  std::vector<std::string> acknowledged_plan_ids;
};

// A connection to the agent that was running when it was constructed.
class FakeAgentClient final : public AgentClient {
 public:
  explicit FakeAgentClient(FakeDevice* device) : device_(device), agent_(device->agent) {}

  using AgentClient::RecordActivity;

  Task<absl::StatusOr<HelloReply>> Hello() override {
    CO_RETURN_IF_ERROR(co_await WaitForResponse());
    HelloReply reply;
    reply.set_protocol(agent_->protocol);
    reply.set_program_sha256(agent_->program_sha256);
    reply.set_boot_id(device_->boot_id);
    reply.mutable_device()->set_id(device_->seed_id);
    reply.mutable_device()->set_os(device_->os);
    co_return reply;
  }

  Task<absl::StatusOr<DeviceVitals>> Ping(const PingRequest& request) override {
    CO_RETURN_IF_ERROR(co_await WaitForResponse());
    ++device_->ping_count;
    for (const std::string& id : request.stored_plans())
      device_->acknowledged_plan_ids.push_back(id);
    co_return DeviceVitals();
  }

  Task<absl::Status> Quit() override {
    CO_RETURN_IF_ERROR(co_await WaitForResponse());
    if (agent_->is_busy) co_return absl::AbortedError("a plan is running");
    ++device_->quit_count;
    device_->agent = nullptr;
    co_return absl::OkStatus();
  }

  void Close() override {
    AgentClient::Close();
    device_->changed.NotifyAll();
  }

 private:
  Task<absl::Status> WaitForResponse() {
    const Clock::time_point deadline = Clock::now() + kRpcTimeout;
    co_await Sleep(Clock::duration::zero());  // A real call always suspends.
    while (!closed() && !device_->is_responsive && Clock::now() < deadline) {
      co_await device_->changed.WaitUntil(deadline);
    }
    if (device_->agent != agent_) Close();
    if (closed()) co_return absl::UnavailableError("the connection to the agent was lost");
    if (!device_->is_responsive) co_return absl::DeadlineExceededError("the call timed out");
    RecordActivity();
    co_return absl::OkStatus();
  }

  FakeDevice* const device_;
  const std::shared_ptr<FakeAgent> agent_;
};

class FakeAgentLauncher final : public AgentLauncher {
 public:
  explicit FakeAgentLauncher(FakeDevice* device) : device_(device) {}

  Task<absl::StatusOr<UniqueFd>> Connect() override {
    ++device_->connect_count;
    if (!device_->agent) co_return absl::NotFoundError("no agent is running");
    co_return UniqueFd();
  }

  std::shared_ptr<AgentClient> MakeClient(CallQueue* /*queue*/,
                                          UniqueFd /*stream*/) const override {
    return std::make_shared<FakeAgentClient>(device_);
  }

  absl::StatusOr<InstallTree::AgentBinary> GetExpectedAgentBinary(
      const std::string& /*abi*/) override {
    return InstallTree::AgentBinary{.sha256 = kExpectedAgentSha256};
  }

  Task<absl::Status> StartAgent(bool force_push) override {
    device_->start_times.push_back(Clock::now());
    if (force_push) {
      ++device_->forced_push_count;
      device_->installed_sha256 = kExpectedAgentSha256;
    }
    co_await Sleep(device_->start_duration);
    if (device_->start_status.ok() && !device_->agent) {
      device_->agent = std::make_shared<FakeAgent>();
      device_->agent->program_sha256 = device_->installed_sha256;
    }
    co_return device_->start_status;
  }

  Task<absl::Status> RemoveAgent() override {
    ++device_->removal_count;
    co_return absl::OkStatus();
  }

 private:
  FakeDevice* const device_;
};

struct FakeDeviceProvider final : DeviceProvider {
  void StartTracking(AdbDeviceTracker::Listener new_listener) override {
    listener = std::move(new_listener);
  }
  void EnsureServerRunning() override { ++server_request_count; }
  bool is_discovery_complete() const override { return has_device_list; }
  const std::string& problem() const override { return adb_problem; }

  Task<> ConnectTcpDevice(std::string address, bool disconnect_first) override {
    if (disconnect_first) tcp_requests.push_back("disconnect " + address);
    tcp_requests.push_back("connect " + address);
    co_return;
  }

  std::unique_ptr<AgentLauncher> MakeAdbLauncher(const AdbDevice& entry) override {
    return std::make_unique<FakeAgentLauncher>(devices_by_transport_id.at(entry.transport_id));
  }
  std::unique_ptr<AgentLauncher> MakeLocalLauncher() override {
    return std::make_unique<FakeAgentLauncher>(&local_device);
  }

  AdbDeviceTracker::Listener listener;
  std::map<uint64_t, FakeDevice*> devices_by_transport_id;
  FakeDevice local_device{.seed_id = "local-seed", .boot_id = "local-boot"};
  bool has_device_list = true;
  std::string adb_problem;
  int server_request_count = 0;
  std::vector<std::string> tcp_requests;
};

}  // namespace paddock::testing
