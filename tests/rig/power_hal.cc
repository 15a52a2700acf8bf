// Simulated hardware for Perfetto's android.power data source, with the C interface that
// traced_probes loads. The values are in the file $POWER_HAL_FILE, as lines of "KEY VALUE". The
// keys are "timestamp_ms", "current" and "voltage"; any other key names a rail and has its
// microjoules.
#include <array>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <map>
#include <string>

namespace {

constexpr int kCurrentCounter = 3;
constexpr int kVoltageCounter = 5;

std::map<std::string, int64_t> ReadHalValues() {
  std::map<std::string, int64_t> values;
  std::ifstream file(std::getenv("POWER_HAL_FILE"));
  for (std::string key; file >> key;) file >> values[key];
  return values;
}

std::map<std::string, int64_t> SelectRails(std::map<std::string, int64_t> values) {
  for (const char* key : {"timestamp_ms", "current", "voltage"}) values.erase(key);
  return values;
}

}  // namespace

struct RailDescriptor {
  uint32_t index;
  std::array<char, 64> rail_name;
  std::array<char, 64> subsystem_name;
  uint32_t sampling_rate_hz;
};

struct RailEnergyData {
  uint32_t index;
  uint64_t timestamp_ms;
  uint64_t energy_uj;
};

extern "C" bool GetAvailableRails(RailDescriptor* descriptors, size_t* count) {
  uint32_t index = 0;
  for (const auto& [name, energy_uj] : SelectRails(ReadHalValues())) {
    descriptors[index] = {.index = index};
    name.copy(descriptors[index].rail_name.data(), descriptors[index].rail_name.size() - 1);
    ++index;
  }
  *count = index;
  return true;
}

extern "C" bool GetRailEnergyData(RailEnergyData* data, size_t* count) {
  std::map<std::string, int64_t> values = ReadHalValues();
  const auto timestamp_ms = static_cast<uint64_t>(values["timestamp_ms"]);
  uint32_t index = 0;
  for (const auto& [name, energy_uj] : SelectRails(values)) {
    data[index] = {index, timestamp_ms, static_cast<uint64_t>(energy_uj)};
    ++index;
  }
  *count = index;
  return true;
}

extern "C" bool GetBatteryCounter(int counter, int64_t* value) {
  if (counter != kCurrentCounter && counter != kVoltageCounter) return false;
  const std::map<std::string, int64_t> values = ReadHalValues();
  const auto found = values.find(counter == kCurrentCounter ? "current" : "voltage");
  if (found == values.end()) return false;
  *value = found->second;
  return true;
}
