#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"

namespace paddock::cli {

// Reads a zip file. A corrupt file is an INVALID_ARGUMENT error that contains its path.
class ZipArchive {
 public:
  struct Entry {
    std::string name;
    uint64_t size_bytes = 0;  // uncompressed
    uint64_t directory_offset = 0;
  };

  static absl::StatusOr<ZipArchive> Open(const std::filesystem::path& path);

  const std::vector<Entry>& entries() const { return entries_; }

  // Calls `consume` with each chunk of `entry`, up to its size_bytes, and then checks the CRC.
  absl::Status ReadEntry(const Entry& entry,
                         const std::function<absl::Status(std::string_view)>& consume);

 private:
  explicit ZipArchive(const std::filesystem::path& path);
  absl::Status MakeCorruptionError(std::string_view cause) const;

  std::filesystem::path path_;
  std::unique_ptr<void, int (*)(void*)> handle_;
  std::vector<Entry> entries_;
};

}  // namespace paddock::cli
