// The agent's access to /sys and /proc. Tests substitute a temporary directory for the root.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/case/cpu_set.h"

namespace paddock {

// Returns "/sys/devices/system/cpu/`name`" or, with `cpu`, the path of `name` in that CPU's
// directory.
std::string GetCpuPath(std::string_view name);
std::string GetCpuPath(uint32_t cpu, std::string_view name);

// A file that is missing, unreadable, malformed or too large is reported as absent. Thread-safe.
class SystemFiles {
 public:
  // Large enough for /proc/cpuinfo with CpuSet::kMaxCpus CPUs.
  static constexpr size_t kMaxFileBytes = 4 << 20;

  explicit SystemFiles(std::filesystem::path root = "/");

  // Returns a single-threaded view that also stores each file that it reads in `contents`, by
  // absolute path.
  SystemFiles CreateRecordingView(std::map<std::string, std::string>* contents) const;

  std::filesystem::path Path(std::string_view absolute_path) const;

  // Returns the unmodified contents. Reads only regular files; the files in /sys and /proc are
  // regular files.
  std::optional<std::string> ReadRaw(std::string_view absolute_path) const;
  // Trims whitespace and the NUL that terminates a device tree string.
  std::optional<std::string> Read(std::string_view absolute_path) const;
  // Parses one decimal integer.
  std::optional<int64_t> ReadNumber(std::string_view absolute_path) const;
  // Parses a list such as "0-3,7". Empty if the file is absent.
  CpuSet ReadCpus(std::string_view absolute_path) const;

  // Returns the sorted entry names. Empty if `directory` is missing.
  std::vector<std::string> List(std::string_view directory) const;

 private:
  std::filesystem::path root_;
  std::map<std::string, std::string>* recorded_contents_ = nullptr;
};

}  // namespace paddock
