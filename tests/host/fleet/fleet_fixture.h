#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <list>

#include "host/fleet/fleet.h"
#include "host/store/store.h"
#include "tests/host/fleet/fake_devices.h"
#include "tests/support/simulated_loop.h"
#include "tests/support/temp_directory.h"

namespace paddock::testing {

// A Fleet with a real store, fake devices and simulated time.
class FleetTest : public ::testing::Test {
 protected:
  explicit FleetTest(Fleet::Options options = {})
      : provider_(new FakeDeviceProvider),
        fleet_(loop_.loop(), std::unique_ptr<DeviceProvider>(provider_), store_.get(),
               std::move(options)) {}

  // Lists a new device. Its session first runs when the test runs the loop.
  FakeDevice& AttachDevice(const std::string& serial, const std::string& adb_state = "device") {
    FakeDevice& device = devices_.emplace_back();
    device.seed_id = "seed-" + std::to_string(devices_.size());
    device.boot_id = "boot-" + std::to_string(devices_.size());
    AddTransport(device, serial, adb_state);
    return device;
  }

  FakeDevice& AttachReadyDevice(const std::string& serial) {
    FakeDevice& device = AttachDevice(serial);
    loop_.RunUntilIdle();
    EXPECT_EQ(GetState(serial), Device::READY);
    return device;
  }

  void AddTransport(FakeDevice& device, const std::string& serial,
                    const std::string& adb_state = "device") {
    const uint64_t transport_id = provider_->devices_by_transport_id.size() + 1;
    provider_->devices_by_transport_id[transport_id] = &device;
    adb_entries_.push_back({.serial = serial, .state = adb_state, .transport_id = transport_id});
    provider_->listener(adb_entries_);
  }

  void RemoveTransport(const std::string& serial) {
    std::erase_if(adb_entries_, [&](const AdbDevice& entry) { return entry.serial == serial; });
    provider_->listener(adb_entries_);
  }

  void SetAdbState(const std::string& serial, const std::string& adb_state) {
    std::ranges::find(adb_entries_, serial, &AdbDevice::serial)->state = adb_state;
    provider_->listener(adb_entries_);
  }

  Fleet::DeviceSnapshot WaitForDiscovery(const std::vector<std::string>& selectors = {}) {
    return loop_.RunTask(fleet_.WaitForDiscovery(ParseSelectors(selectors).value()));
  }

  // Returns the simulated duration of WaitForDiscovery.
  Clock::duration MeasureDiscovery(const std::vector<std::string>& selectors = {}) {
    const Clock::time_point start_time = Clock::now();
    WaitForDiscovery(selectors);
    return Clock::now() - start_time;
  }

  std::vector<Device> ListDevices() {
    uint64_t seen_change_count = UINT64_MAX;
    return loop_.RunTask(fleet_.GetSnapshotIfChanged(&seen_change_count))
        .value_or(Fleet::DeviceSnapshot())
        .devices;
  }

  Device GetDevice(const std::string& serial) {
    for (const Device& device : ListDevices()) {
      if (device.serial() == serial) return device;
    }
    ADD_FAILURE() << "the fleet has no device with serial " << serial;
    return {};
  }

  Device::State GetState(const std::string& serial) { return GetDevice(serial).state(); }

  // Null unless the device is ready.
  std::shared_ptr<AgentClient> FindClient(const std::string& serial) {
    return fleet_.FindConnection(GetDevice(serial)).value_or(Connection()).client;
  }

  TempDirectory directory_;
  std::unique_ptr<Store> store_ =
      Store::Open(OpenSqlite(directory_.path() / "store.db").value(), "here").value();
  std::list<FakeDevice> devices_;
  std::vector<AdbDevice> adb_entries_;
  SimulatedLoop loop_;
  FakeDeviceProvider* provider_;  // owned by fleet_
  Fleet fleet_;
};

}  // namespace paddock::testing
