// Records the directories in which a project has used each file name. Unrelated files with the same
// name get different prefixes in case keys, and each file retains its prefix in later jobs.
#pragma once

#include "host/store/store.h"

namespace paddock {

// One version of a file, at one origin.
struct FileVersion {
  std::string directory;
  bool is_root = false;
  std::string content_digest;

  auto operator<=>(const FileVersion&) const = default;
};

// Returns a prefix for each of `versions`, which must list every file called `name` in one job. The
// first origin that a project uses for a name gets an empty prefix.
absl::StatusOr<std::vector<std::string>> AssignFilePrefixes(
    Store& store, const std::string& project, const std::string& name,
    const std::vector<FileVersion>& versions);

// An empty `version.directory` records a file of store format 1, whose origin is unknown.
absl::Status RecordFilePrefix(Store& store, const std::string& project, const std::string& name,
                              const FileVersion& version, const std::string& prefix);

absl::StatusOr<std::vector<std::string>> ListFilePrefixes(Store& store, const std::string& project,
                                                          const std::string& name);

}  // namespace paddock
