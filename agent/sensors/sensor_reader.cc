#include "agent/sensors/sensor_reader.h"

namespace paddock {
namespace {

template <typename Element>
void AppendElements(const std::vector<Element>& elements, std::vector<Element>* target) {
  target->insert(target->end(), elements.begin(), elements.end());
}

}  // namespace

void SensorReader::RefreshSensors(const Device& device, const CpuSet& measured) {
  if (NowNs() < catalog_expiry_ns_ && measured == measured_cpus_) return;
  const int64_t start_ns = NowNs();
  catalog_ = {};
  for (const auto& source : sources_) source->Discover(device, measured, &catalog_);
  measured_cpus_ = measured;
  // Limits discovery to about 2% of the elapsed time.
  catalog_expiry_ns_ = NowNs() + 50 * (NowNs() - start_ns);
}

std::vector<const Sensor*> SensorReader::StartMonitoring(const Case& spec, const StopSignal& stop) {
  std::vector<const Sensor*> sensors;
  for (const auto& source : sources_) AppendElements(source->StartMonitoring(spec, stop), &sensors);
  return sensors;
}

std::vector<SensorReading> SensorReader::Poll(int64_t max_age_ns, const StopSignal& stop) {
  std::vector<SensorReading> readings;
  for (const auto& source : sources_) AppendElements(source->Poll(max_age_ns, stop), &readings);
  return readings;
}

std::vector<SensorReading> SensorReader::StopMonitoring(const StopSignal& stop) {
  std::vector<SensorReading> readings;
  for (const auto& source : sources_) AppendElements(source->StopMonitoring(stop), &readings);
  return readings;
}

std::vector<SensorReading> SensorReader::PollInBackground() {
  std::vector<SensorReading> readings;
  for (const auto& source : sources_) AppendElements(source->PollInBackground(), &readings);
  return readings;
}

std::string SensorReader::GetStaleness(const Sensor& sensor) const {
  std::string staleness;
  for (const auto& source : sources_) staleness += source->GetStaleness(sensor);
  return staleness;
}

Vitals SensorReader::ReadVitals() const {
  Vitals vitals;
  for (int vital = 0; vital < kVitalCount; ++vital) {
    if (const Sensor* sensor = catalog_.vitals[vital]) vitals[vital] = sensor->Read();
  }
  return vitals;
}

Conditions SensorReader::ReadConditions(const StopSignal& stop) {
  Conditions conditions;
  if (catalog_.policies.empty()) conditions.add_unread("cpu.clock");
  for (int vital = 0; vital < kVitalCount; ++vital) {
    const Sensor* sensor = catalog_.vitals[vital];
    if (sensor == nullptr || !sensor->IsAvailable()) conditions.add_unread(kVitalInfo[vital].name);
  }
  for (const auto& source : sources_) source->ReadConditions(stop, &conditions);
  return conditions;
}

}  // namespace paddock
