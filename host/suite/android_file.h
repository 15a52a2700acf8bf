// Reads the native libraries of an .aar, or a single Android library.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/base/unique_fd.h"

namespace paddock::cli {

struct AndroidLibrary {
  std::string abi;   // arm64 or x86_64
  std::string name;  // the file name on the device
  std::string path;
  std::string sha256;     // set only if the library was extracted
  UniqueFd extracted_fd;  // an unlinked temporary file, which `path` refers to
};

struct AndroidFile {
  bool is_archive = false;
  std::vector<AndroidLibrary> libraries;
  std::set<std::string> unsupported_abis;  // Android's names, such as armeabi-v7a
};

// Returns nullptr if `path` is neither an .aar nor a library for Android. The result is cached
// until the process exits, because every case of a sweep refers to the same extracted files. Not
// thread-safe.
absl::StatusOr<const AndroidFile*> ReadAndroidFile(const std::filesystem::path& path);

}  // namespace paddock::cli
