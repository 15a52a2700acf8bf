#pragma once

#include "host/fleet/fleet.h"
#include "host/scheduler/device_gateway.h"

namespace paddock {

// Gives the scheduler access to the devices that are attached to this host.
class FleetGateway final : public DeviceGateway {
 public:
  explicit FleetGateway(Fleet& fleet) : fleet_(fleet) {}

  std::shared_ptr<AgentConnection> FindConnection(const Device& target) override;
  void EnsureTransportStarted(const Device& target) override {
    fleet_.EnsureTransportStarted(target);
  }
  std::string GetAdbProblem() const override { return fleet_.adb_problem(); }
  Notifier& changed() override { return fleet_.changed(); }
  std::set<std::string>& GetFinishedPlans(const std::string& device_id) override {
    return fleet_.GetFinishedPlans(device_id);
  }

 private:
  Fleet& fleet_;
};

}  // namespace paddock
