// Derives FileOrigin from local paths, so that the daemon can distinguish files with equal names.
// docs/history.md has the rules.
#pragma once

#include <filesystem>
#include <vector>

#include "host/suite/local_job.h"

namespace paddock::cli {

enum class FileRole {
  kModel,
  kBuild,  // a library, a program or a pushed file
  kPack,   // the path is a directory
};

// `path` is as the user wrote it. If it is relative, it is resolved against `base_directory`.
FileOrigin FindFileOrigin(const std::filesystem::path& base_directory,
                          const std::filesystem::path& path, FileRole role);

// Adds parent directories to the origins of files in `cases` that are different but have the same
// name and origin.
void SeparateEqualOrigins(std::vector<LocalCase>& cases);

// Builds the case's key from the information that is available on the client.
CaseKey BuildLocalCaseKey(const LocalCase& local_case);
// Like BuildLocalCaseKey, for `spec`, which is the case or its base.
CaseKey BuildLocalSideKey(const LocalCase& local_case, const Case& spec);

}  // namespace paddock::cli
