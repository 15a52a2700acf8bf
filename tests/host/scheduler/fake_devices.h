// Replaces the fleet and the agents. The test supplies each response to a Run call.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "common/case/plan_error.h"
#include "host/scheduler/device_gateway.h"

namespace paddock {

// One connection to a fake agent.
class FakeAgent final : public AgentConnection {
 public:
  explicit FakeAgent(Device device) : device_(std::move(device)) {}

  // Queues a batch for the current Run call, or an error that ends the call.
  void Respond(absl::StatusOr<EventBatch> response) {
    responses_.push_back(std::move(response));
    changed_.NotifyAll();
  }

  bool is_running() const { return is_running_; }
  bool is_closed() const { return is_closed_; }
  const std::vector<RunRequest>& requests() const { return requests_; }
  const std::vector<std::string>& cancelled_plan_ids() const { return cancelled_plan_ids_; }

  const Device& device() const override { return device_; }

  Task<absl::Status> Run(const RunRequest& request, const BatchHandler& handle_batch) override {
    requests_.push_back(request);
    is_running_ = true;
    const absl::Status status = co_await StreamResponses(handle_batch);
    is_running_ = false;
    co_return status;
  }

  Task<absl::Status> Cancel(std::string plan_id) override {
    cancelled_plan_ids_.push_back(std::move(plan_id));
    co_return absl::OkStatus();
  }

  Task<absl::Status> Put(const FileRef& file, std::filesystem::path /*source*/,
                         const ProgressCallback& /*progress*/) override {
    co_return absl::UnimplementedError("FakeAgent cannot receive " + file.name());
  }

  Task<absl::Status> Get(const FileRef& file, BlobWriter* /*target*/,
                         const ProgressCallback& /*progress*/) override {
    co_return absl::UnimplementedError("FakeAgent cannot send " + file.name());
  }

  void Close() override {
    is_closed_ = true;
    changed_.NotifyAll();
  }

 private:
  Task<absl::Status> StreamResponses(const BatchHandler& handle_batch) {
    while (!is_closed_) {
      if (responses_.empty()) {
        co_await changed_.WaitUntil(Clock::time_point::max());
        continue;
      }
      const absl::StatusOr<EventBatch> batch = responses_.front();
      responses_.pop_front();
      CO_RETURN_IF_ERROR(batch.status());
      CO_RETURN_IF_ERROR(co_await handle_batch(*batch));
      if (batch->events().rbegin()->has_ended()) co_return absl::OkStatus();
    }
    co_return MakePlanError(PlanError::CONNECTION_LOST, "the connection to the agent was lost");
  }

  const Device device_;
  Notifier changed_;
  std::deque<absl::StatusOr<EventBatch>> responses_;
  std::vector<RunRequest> requests_;
  std::vector<std::string> cancelled_plan_ids_;
  bool is_running_ = false;
  bool is_closed_ = false;
};

class FakeDevices final : public DeviceGateway {
 public:
  // Opens a new connection to the device.
  void Connect(const Device& device) {
    agents_[device.id()] = std::make_shared<FakeAgent>(device);
    changed_.NotifyAll();
  }

  // Returns the device's latest connection, which may be closed.
  FakeAgent& GetAgent(const std::string& device_id) { return *agents_.at(device_id); }

  std::vector<Device> ListConnectedDevices() const {
    std::vector<Device> devices;
    for (const auto& [device_id, agent] : agents_) {
      if (!agent->is_closed()) devices.push_back(agent->device());
    }
    return devices;
  }

  int transport_start_count() const { return transport_start_count_; }

  std::shared_ptr<AgentConnection> FindConnection(const Device& target) override {
    const auto found = agents_.find(target.id());
    return found == agents_.end() || found->second->is_closed() ? nullptr : found->second;
  }
  void EnsureTransportStarted(const Device& /*target*/) override { ++transport_start_count_; }
  std::string GetAdbProblem() const override { return ""; }
  Notifier& changed() override { return changed_; }
  std::set<std::string>& GetFinishedPlans(const std::string& device_id) override {
    return finished_plans_[device_id];
  }

 private:
  Notifier changed_;
  std::map<std::string, std::shared_ptr<FakeAgent>> agents_;
  std::map<std::string, std::set<std::string>> finished_plans_;
  int transport_start_count_ = 0;
};

}  // namespace paddock
