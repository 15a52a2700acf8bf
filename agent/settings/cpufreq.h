#pragma once

#include <optional>
#include <vector>

#include "agent/device/system_files.h"
#include "agent/settings/privileged_write.h"

namespace paddock {

struct ClockLimits {
  bool operator==(const ClockLimits& other) const = default;

  int64_t floor_khz = 0;
  int64_t cap_khz = 0;
};

// The cpufreq policy of CPUs that share a clock, accessed through one of those CPUs.
class Cpufreq {
 public:
  Cpufreq(const SystemFiles* system, uint32_t cpu) : system_(system), cpu_(cpu) {}

  // Returns each policy that contains any of `cpus`, whether or not its files exist.
  static std::vector<Cpufreq> FindPolicies(const SystemFiles* system, const CpuSet& cpus);

  uint32_t cpu() const { return cpu_; }
  CpuSet ReadRelatedCpus() const;
  std::filesystem::path GetCapPath() const;
  bool IsWritable() const;

  std::optional<ClockLimits> ReadHardwareLimits() const;
  // Returns the effective limits: the last written limits, narrowed by the kernel's thermal caps
  // and boosts.
  std::optional<ClockLimits> ReadCurrentLimits() const;
  std::optional<int64_t> ReadCurrentKhz() const;
  // Returns the lowest frequency step at or above half the maximum, or nullopt if the driver lists
  // no steps.
  std::optional<int64_t> FindSustainableStepKhz() const;

  // Appends the writes that apply `limits`. They are ordered so that the floor never exceeds the
  // cap, regardless of the current limits.
  void AddWrites(const ClockLimits& limits, std::vector<FileWrite>* writes) const;

 private:
  std::string GetPath(const char* name) const { return GetCpuPath(cpu_, "cpufreq/") + name; }
  std::optional<ClockLimits> ReadLimits(const char* floor_name, const char* cap_name) const;

  const SystemFiles* system_;
  uint32_t cpu_;
};

}  // namespace paddock
