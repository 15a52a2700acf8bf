// A fake device file system in a temporary directory.
#pragma once

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <string>

#include "agent/device/describe.h"
#include "tests/support/temp_directory.h"

namespace paddock::testing {

inline CpuSet ParseCpus(std::string_view list) { return CpuSet::ParseList(list).value(); }

template <typename Range>
std::string FormatCpuRange(const Range& cpus) {
  return CpuSet::FromRange(cpus).FormatList();
}

class FakeSystem {
 public:
  FakeSystem() = default;
  // Initializes the files and properties from a device capture.
  explicit FakeSystem(const nlohmann::json& capture)
      : properties(capture.value("properties", Properties())) {
    for (const auto& [path, text] : capture.at("files").items()) Write(path, text);
  }

  void Write(const std::string& absolute, const std::string& text) const {
    directory_.Write(absolute.substr(1), text);
  }
  void WriteEach(std::string_view cpus, std::string_view name, const std::string& text) const {
    for (const uint32_t cpu : ParseCpus(cpus).ToVector()) Write(GetCpuPath(cpu, name), text + "\n");
  }
  void SetCpus(const std::string& present, const std::string& online) const {
    Write(GetCpuPath("present"), present + "\n");
    Write(GetCpuPath("online"), online + "\n");
  }
  void SetClock(std::string_view cpus, uint32_t max_khz) const {
    WriteEach(cpus, "cpufreq/cpuinfo_max_freq", std::to_string(max_khz));
  }
  void AddPolicy(const std::string& cpus, uint32_t max_khz) const {
    WriteEach(cpus, "cpufreq/related_cpus", cpus);
    SetClock(cpus, max_khz);
  }
  void AddCpuInfo(const std::string& text) { Write("/proc/cpuinfo", cpuinfo_ += text); }
  void AddProcessors(std::string_view cpus, const std::string& lines) {
    std::string blocks;
    for (const uint32_t cpu : ParseCpus(cpus).ToVector()) {
      blocks += fmt::format("processor\t: {}\n{}\n", cpu, lines);
    }
    AddCpuInfo(blocks);
  }

  SystemFiles files() const { return SystemFiles(directory_.path()); }
  Device Describe(std::string_view allowed = "0-1023") const {
    return DescribeDevice(files(), properties, ParseCpus(allowed));
  }

  Properties properties;

 private:
  TempDirectory directory_;
  std::string cpuinfo_;
};

inline std::string FormatArmId(uint32_t part) {
  return fmt::format("CPU implementer\t: 0x41\nCPU variant\t: 0x0\nCPU part\t: {:#x}\n", part);
}

inline std::string FormatIntelId(uint32_t model) {
  return fmt::format("vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: {}\n", model);
}

// "0-3 Cortex-A53 1800000 #0, 4-7 unknown ? #1"
inline std::string FormatClusters(const Device& device) {
  std::string text;
  for (const Cluster& cluster : device.clusters()) {
    text += fmt::format(
        "{}{} {} {} #{}", text.empty() ? "" : ", ", FormatCpuRange(cluster.cpus()), cluster.core(),
        cluster.has_max_khz() ? std::to_string(cluster.max_khz()) : "?", cluster.speed_rank());
  }
  return text;
}

inline std::string FormatGroups(const Device& device) {
  return fmt::format("little {} big {} prime {}", FormatCpuRange(device.groups().little()),
                     FormatCpuRange(device.groups().big()),
                     FormatCpuRange(device.groups().prime()));
}

}  // namespace paddock::testing
