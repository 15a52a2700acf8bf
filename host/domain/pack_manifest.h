#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "proto/case.pb.h"

namespace paddock {

// A pack's directory, as described by its pack.json.
struct PackManifest {
  Pack pack;            // without its files
  std::string library;  // the file that --runtime-library replaces
  std::string version;
  std::vector<std::filesystem::path> files;  // regular files except pack.json, sorted
};

bool HasPackManifest(const std::filesystem::path& directory);
// Returns NOT_FOUND if the directory has no pack.json.
absl::StatusOr<PackManifest> ReadPackManifest(const std::filesystem::path& directory);

}  // namespace paddock
