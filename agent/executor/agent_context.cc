#include "agent/executor/agent_context.h"

#include "agent/device/capture.h"
#include "agent/device/describe.h"
#include "agent/process/affinity.h"
#include "agent/process/child.h"
#include "agent/sensors/capabilities.h"
#include "common/base/agent_protocol.h"
#include "common/base/files.h"
#include "common/base/text.h"

namespace paddock {
namespace {

// Serial numbers are not unique, so the id is a hash of a random seed. Boards flashed from one
// image share the seed, so the hash also includes the serial numbers. The daemon maps this id to
// the device id, and stores the mapping, so the formula must not change.
absl::StatusOr<std::string> LoadSeedId(const std::filesystem::path& seed_file,
                                       const SystemFiles& system, const Properties& properties) {
  std::string seed = ReadFile(seed_file).value_or("");
  if (seed.empty()) {
    seed = GenerateRandomHex(16);
    RETURN_IF_ERROR(ReplaceFile(seed_file, seed));
  }
  if (const auto serial = properties.find("ro.serialno"); serial != properties.end()) {
    seed += serial->second;
  }
  seed += system.Read("/proc/device-tree/serial-number").value_or("");
  return ComputeSha256(seed).substr(0, 12);
}

}  // namespace

absl::StatusOr<std::unique_ptr<AgentContext>> AgentContext::Open(
    const std::filesystem::path& root) {
  // A Linux board has no getprop, so it has no properties.
  std::unique_ptr<AgentContext> agent(
      new AgentContext(root, ParseGetprop(RunTool({"getprop"}, 5 * kNsPerS).value_or(""))));
  ASSIGN_OR_RETURN(agent->seed_id_,
                   LoadSeedId(root / "device-id", agent->system_, agent->properties_));
  agent->vital_sensors_ = FindSensors(agent->system_, agent->RefreshDeviceDescription(), {}).vitals;
  agent->QueryBatteryService();
  agent->DetectSensorCapabilities();
  return agent;
}

void AgentContext::DetectSensorCapabilities() {
  sensor_reader_.RefreshSensors(device(), {});
  sensor_reader_.Poll(0,
                      StopSignal(2 * kNsPerS, absl::DeadlineExceededError("timed out after 2 s")));
  sensor_capabilities_ = ListSensorCapabilities(sensor_reader_);
  sensor_capabilities_.push_back(DescribeEnergyCapability(sensor_reader_.sensors()));
  const MutexLock lock(mutex_);
  device_.mutable_capabilities()->Add(sensor_capabilities_.begin(), sensor_capabilities_.end());
}

Device AgentContext::RefreshDeviceDescription() {
  const Device previous = this->device();
  Device device = previous;
  if (!previous.clusters().empty()) ReadCpuAvailability(system_, GetAllowedCpus(), &device);
  // The description can be incomplete while a core is offline, so rebuild it after CPU hotplug.
  if (previous.clusters().empty() ||
      CpuSet::FromRange(previous.offline_cpus()) != CpuSet::FromRange(device.offline_cpus())) {
    device = DescribeDevice(system_, properties_, GetAllowedCpus());
    device.mutable_capabilities()->Add(sensor_capabilities_.begin(), sensor_capabilities_.end());
    device.set_id(seed_id_);
    device.set_abi(kBuildAbi);
    device.set_root(geteuid() == 0);
  }
  const MutexLock lock(mutex_);
  return device_ = device;
}

Device AgentContext::device() const {
  const MutexLock lock(mutex_);
  return device_;
}

void AgentContext::QueryBatteryService() {
  if (!is_android() || vital_sensors_[kChargePercent].IsAvailable()) return;
  AndroidReport report;
  ParseBatteryService(RunTool({"dumpsys", "battery"}, kNsPerS).value_or(""), &report);
  const MutexLock lock(mutex_);
  dumpsys_report_ = report;
}

DeviceVitals AgentContext::ReadVitals() const {
  const auto read_vital = [this](Vital vital) {
    if (vital_sensors_[vital].IsAvailable()) return vital_sensors_[vital].Read();
    const MutexLock lock(mutex_);
    return dumpsys_report_.vitals[vital];
  };
  DeviceVitals vitals;
  if (const auto percent = read_vital(kChargePercent)) vitals.set_battery_percent(*percent);
  if (const auto degrees = read_vital(kCpuC)) vitals.set_cpu_c(*degrees);
  if (const auto degrees = read_vital(kBatteryC)) vitals.set_battery_c(*degrees);
  return vitals;
}

std::string AgentContext::CaptureDeviceJson() const {
  return CaptureDevice(system_, properties_, device());
}

}  // namespace paddock
