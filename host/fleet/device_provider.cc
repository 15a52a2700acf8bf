#include "host/fleet/device_provider.h"

namespace paddock {
namespace {

constexpr std::chrono::seconds kTcpRequestTimeout(15);

class SystemDeviceProvider final : public DeviceProvider {
 public:
  SystemDeviceProvider(Loop* loop, InstallTree* install_tree, std::filesystem::path local_directory)
      : loop_(loop), install_tree_(install_tree), local_directory_(std::move(local_directory)) {}

  void StartTracking(AdbDeviceTracker::Listener listener) override {
    tracker_ = std::make_unique<AdbDeviceTracker>(loop_, std::move(listener));
  }
  void EnsureServerRunning() override { tracker_->EnsureServerRunning(); }
  bool is_discovery_complete() const override { return tracker_->is_discovery_complete(); }
  const std::string& problem() const override { return tracker_->problem(); }

  Task<> ConnectTcpDevice(std::string address, bool disconnect_first) override {
    for (int step = disconnect_first ? 0 : 1; step < 2; ++step) {
      const auto socket = co_await AdbSocket::Connect(tracker_->address(), kTcpRequestTimeout);
      if (!socket.ok()) break;
      const std::string service = (step == 0 ? "host:disconnect:" : "host:connect:") + address;
      (co_await (*socket)->Request(service)).IgnoreError();
      (co_await (*socket)->ReadFrame()).IgnoreError();
    }
  }

  std::unique_ptr<AgentLauncher> MakeAdbLauncher(const AdbDevice& entry) override {
    return MakeAdbAgentLauncher(
        loop_, install_tree_, AdbTransport(tracker_->address(), entry.transport_id), entry.serial);
  }
  std::unique_ptr<AgentLauncher> MakeLocalLauncher() override {
    return MakeLocalAgentLauncher(loop_, install_tree_, local_directory_);
  }

 private:
  Loop* const loop_;
  InstallTree* const install_tree_;
  const std::filesystem::path local_directory_;
  std::unique_ptr<AdbDeviceTracker> tracker_;
};

}  // namespace

std::unique_ptr<DeviceProvider> MakeSystemDeviceProvider(Loop* loop, InstallTree* install_tree,
                                                         std::filesystem::path local_directory) {
  return std::make_unique<SystemDeviceProvider>(loop, install_tree, std::move(local_directory));
}

}  // namespace paddock
