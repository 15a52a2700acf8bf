#include "agent/sensors/sensors.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/case/cpu_selection.h"

namespace paddock {
namespace {

using Scale = SysfsSensor::Scale;

constexpr size_t kMaxPolicies = 16;
// A Snapdragon has two dozen CPU zones, and some other zones take milliseconds to read.
constexpr size_t kMaxCpuZones = 12;
constexpr size_t kMaxOtherZones = 2;

bool ContainsAny(const std::string& text, std::initializer_list<const char*> substrings) {
  return std::any_of(substrings.begin(), substrings.end(),
                     [&](const char* substring) { return absl::StrContains(text, substring); });
}

std::optional<double> ReadSensorFile(int file, Scale scale) {
  std::array<char, 32> text{};
  const ssize_t length = pread(file, text.data(), text.size(), 0);
  int64_t number = 0;
  if (length <= 0 || std::from_chars(text.data(), text.data() + length, number).ec != std::errc() ||
      number < 0) {
    return std::nullopt;
  }
  const auto value = static_cast<double>(number);
  if (scale == Scale::kUnscaled) return value;
  if (scale == Scale::kHzOrKhzOrMhz) {
    if (number == 0) return std::nullopt;
    return value < 1e4 ? value * 1000 : (value < 1e7 ? value : value / 1000);
  }
  const bool is_tenths = scale == Scale::kTenthsOfDegrees || value >= 150;
  const double degrees = value >= 1500 ? value / 1000 : (is_tenths ? value / 10 : value);
  return IsPlausibleTemperature(degrees) ? std::optional(degrees) : std::nullopt;
}

// Qualcomm's limits management hardware lowers the clock without changing the cap.
class HardwareLimitSensor final : public Sensor {
 public:
  HardwareLimitSensor(const SystemFiles& system, uint32_t first_cpu, std::optional<double> max_khz)
      : Sensor(Schedule::kEverySample),
        file_(fmt::format("cpu{}.hardware_limit", first_cpu), "kHz", Scale::kUnscaled),
        max_khz_(max_khz) {
    if (max_khz_) file_.AttachFile(system, GetCpuPath(first_cpu, "dcvsh_freq_limit"));
    description_ = file_.description();
  }

  // Until the first mitigation, the file contains UINT32_MAX or 0.
  std::optional<double> Read() const override {
    const std::optional<double> khz = file_.Read();
    return khz == 0 ? max_khz_ : std::min(khz, max_khz_);
  }
  bool IsAvailable() const override { return file_.IsAvailable(); }

 private:
  SysfsSensor file_;
  const std::optional<double> max_khz_;
};

// The list of frequency steps omits boost frequencies. A core that is not throttled may have a cap
// below its boost frequencies.
std::optional<double> ReadHighestStepKhz(const SystemFiles& system, const std::string& directory) {
  std::optional<double> highest_khz;
  const std::string steps = system.Read(directory + "scaling_available_frequencies").value_or("");
  for (const absl::string_view step : absl::StrSplit(steps, ' ')) {
    if (double khz = 0; absl::SimpleAtod(step, &khz) && khz > highest_khz.value_or(0)) {
      highest_khz = khz;
    }
  }
  return highest_khz;
}

std::optional<ClockPolicy> FindPolicy(const SystemFiles& system, uint32_t cpu) {
  const std::string directory = GetCpuPath(cpu, "cpufreq/");
  ClockPolicy policy{.cpus = system.ReadCpus(directory + "related_cpus") | CpuSet::FromRange({cpu}),
                     .min_khz = system.ReadNumber(directory + "cpuinfo_min_freq"),
                     .max_khz = system.ReadNumber(directory + "cpuinfo_max_freq")};
  policy.hardware_limit =
      std::make_unique<HardwareLimitSensor>(system, policy.cpus.ToVector().front(), policy.max_khz);
  if (const std::optional<double> step_khz = ReadHighestStepKhz(system, directory)) {
    policy.max_khz = std::min(policy.max_khz.value_or(*step_khz), *step_khz);
  }
  const auto open_sensor = [&](const char* name, const char* file) {
    auto sensor =
        std::make_unique<SysfsSensor>(fmt::format("cpu{}.{}", policy.cpus.ToVector().front(), name),
                                      "kHz", Scale::kHzOrKhzOrMhz, Sensor::Schedule::kEverySample);
    sensor->AttachFile(system, directory + file);
    return sensor;
  };
  policy.clock = open_sensor("clock", "scaling_cur_freq");
  policy.cap = open_sensor("cap", "scaling_max_freq");
  policy.floor = open_sensor("floor", "scaling_min_freq");
  if (!policy.clock->IsAvailable() && !policy.cap->IsAvailable()) return std::nullopt;
  return policy;
}

void FindPolicies(const SystemFiles& system, const Device& device, const CpuSet& measured,
                  SensorSet* sensors) {
  CpuSet covered;
  for (const CpuSet& cpus : {measured, GetAllCpus(device)}) {
    for (const uint32_t cpu : cpus.ToVector()) {
      if (covered.Has(cpu) || sensors->policies.size() == kMaxPolicies) continue;
      if (std::optional<ClockPolicy> policy = FindPolicy(system, cpu)) {
        covered = covered | policy->cpus;
        sensors->policies.push_back(*std::move(policy));
      }
    }
  }
}

SysfsSensor MakeVitalSensor(int vital, Scale scale) {
  return {kVitalInfo[vital].name, kVitalInfo[vital].unit, scale};
}

void FindBattery(const SystemFiles& system, SensorSet* sensors) {
  for (const std::string& name : system.List("/sys/class/power_supply")) {
    const std::string directory = "/sys/class/power_supply/" + name;
    // Skip the batteries of peripherals and empty battery slots.
    if ((name != "battery" && system.Read(directory + "/type") != "Battery") ||
        system.Read(directory + "/scope") == "Device" ||
        system.ReadNumber(directory + "/present") == 0) {
      continue;
    }
    if (!sensors->battery_directory || name == "battery") sensors->battery_directory = directory;
  }
  if (!sensors->battery_directory) return;
  sensors->vitals[kChargePercent].AttachFile(system, *sensors->battery_directory + "/capacity");
  SysfsSensor temperature = MakeVitalSensor(kBatteryC, Scale::kTenthsOfDegrees);
  if (temperature.AttachFile(system, *sensors->battery_directory + "/temp")) {
    sensors->vitals[kBatteryC] = std::move(temperature);
  }
}

void FindThermalZones(const SystemFiles& system, SensorSet* sensors) {
  const bool has_battery_temperature = sensors->vitals[kBatteryC].IsAvailable();
  const auto add_zone = [&](const std::optional<std::string>& type, const std::string& path) {
    const std::optional<Vital> vital = ClassifyThermalZone(type.value_or(""));
    if (!vital || (vital == kBatteryC && has_battery_temperature)) return;
    SysfsSensor& sensor = sensors->vitals[*vital];
    if (sensor.file_count() < (vital == kCpuC ? kMaxCpuZones : kMaxOtherZones)) {
      sensor.AttachFile(system, path);
    }
  };
  for (const std::string& name : system.List("/sys/class/thermal")) {
    const std::string zone = "/sys/class/thermal/" + name;
    if (name.starts_with("thermal_zone")) add_zone(system.Read(zone + "/type"), zone + "/temp");
  }
  if (sensors->vitals[kCpuC].IsAvailable()) return;
  for (const std::string& name : system.List("/sys/class/hwmon")) {
    const std::string chip = "/sys/class/hwmon/" + name;
    add_zone(system.Read(chip + "/name"), chip + "/temp1_input");
  }
}

void FindDeviceClocks(const SystemFiles& system, SensorSet* sensors) {
  const auto attach_if_unset = [&](const std::string& path, SysfsSensor* sensor) {
    if (!sensor->IsAvailable()) sensor->AttachFile(system, path);
  };
  attach_if_unset("/sys/class/kgsl/kgsl-3d0/gpuclk", &sensors->gpu_clock);
  const std::string mali = "/sys/class/misc/mali0/device/";
  for (const std::string& name : system.List(mali + "devfreq")) {
    attach_if_unset(fmt::format("{}devfreq/{}/cur_freq", mali, name), &sensors->gpu_clock);
  }
  attach_if_unset(mali + "cur_freq", &sensors->gpu_clock);
  attach_if_unset(GetCpuPath("bus_dcvs/DDR/cur_freq"), &sensors->memory_clock);
  for (const std::string& name : system.List("/sys/class/devfreq")) {
    const std::string lower_case_name = absl::AsciiStrToLower(name);
    const std::string path = fmt::format("/sys/class/devfreq/{}/cur_freq", name);
    // Qualcomm's bandwidth and latency "voter" devices are not clocks.
    if (ContainsAny(lower_case_name, {"bw", "lat", "busmon"})) continue;
    if (ContainsAny(lower_case_name, {"gpu", "mali", "kgsl-3d"})) {
      attach_if_unset(path, &sensors->gpu_clock);
    }
    if (ContainsAny(lower_case_name, {"dmc", "ddr", "mif", "dvfsrc", "emc"})) {
      attach_if_unset(path, &sensors->memory_clock);
    }
  }
}

}  // namespace

SysfsSensor::SysfsSensor(const std::string& name, const char* unit, Scale scale, Schedule schedule)
    : Sensor(schedule), scale_(scale) {
  description_.set_name(name);
  description_.set_unit(unit);
}

bool SysfsSensor::AttachFile(const SystemFiles& system, const std::string& path) {
  absl::StatusOr<UniqueFd> file = OpenFile(system.Path(path), O_RDONLY | O_NONBLOCK);
  if (!file.ok() || !ReadSensorFile(file->get(), scale_)) return false;
  files_.push_back(*std::move(file));
  if (files_.size() == 1) description_.set_source(SanitizeUtf8(path));
  if (files_.size() == 2) *description_.mutable_source() += " or a hotter zone";
  return true;
}

std::optional<double> SysfsSensor::Read() const {
  std::optional<double> highest;
  for (const UniqueFd& file : files_) {
    highest = std::max(highest, ReadSensorFile(file.get(), scale_));
  }
  return highest;
}

std::optional<Vital> ClassifyThermalZone(const std::string& type) {
  const std::string name = absl::AsciiStrToLower(type);
  // These zones report voltage, current, alarm levels or fixed trip points, or belong to the modem.
  if (ContainsAny(name, {"vbat", "ibat", "bcl", "lvl", "trip", "lowf", "modem", "mdm"})) {
    return std::nullopt;
  }
  if (ContainsAny(name, {"gpu", "g3d"})) return kGpuC;
  if (ContainsAny(name, {"cpu", "cluster", "bigcore", "littlecore", "coretemp", "k10temp",
                         "x86_pkg", "tsens_tz", "soc-therm", "soc_therm", "soc_max"}) ||
      name == "big" || name == "mid" || name == "little") {
    return kCpuC;
  }
  if (ContainsAny(name, {"skin", "quiet"})) return kSkinC;
  if (ContainsAny(name, {"battery"})) return kBatteryC;
  return std::nullopt;
}

SensorSet FindSensors(const SystemFiles& system, const Device& device, const CpuSet& measured) {
  SensorSet sensors{.gpu_clock = SysfsSensor("gpu.clock", "kHz", Scale::kHzOrKhzOrMhz),
                    .memory_clock = SysfsSensor("memory.clock", "kHz", Scale::kHzOrKhzOrMhz)};
  for (int vital = 0; vital < kVitalCount; ++vital) {
    sensors.vitals[vital] =
        MakeVitalSensor(vital, vital == kChargePercent ? Scale::kUnscaled : Scale::kAnyDegrees);
  }
  FindPolicies(system, device, measured, &sensors);
  FindBattery(system, &sensors);
  FindThermalZones(system, &sensors);
  FindDeviceClocks(system, &sensors);
  return sensors;
}

}  // namespace paddock
