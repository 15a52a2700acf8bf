// Parses the Arm and x86 formats of /proc/cpuinfo.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/case/cpu_set.h"

namespace paddock {

struct CpuInfo {
  CpuSet listed;
  // Arm's Main ID Register (MIDR) of each CPU that has its own block in the file. The revision and
  // architecture fields are cleared.
  std::map<uint32_t, uint32_t> midrs;
  // Old Arm kernels print one block for all CPUs. That block describes the core that read the file,
  // or lists each type, slowest first: "0xc07 & 0xc0f".
  std::vector<uint32_t> shared_midrs;
  // The first value of each key, with keys in lower case.
  std::map<std::string, std::string> first_values;

  // Returns "" if `key` is missing.
  std::string GetValue(const std::string& key) const;
  bool IsX86() const { return first_values.contains("cpu family"); }
};

// The implementer, variant and part of a MIDR.
inline constexpr uint32_t kMidrTypeBits = 0xfff0fff0;

CpuInfo ParseCpuInfo(std::string_view text);

}  // namespace paddock
