// The local files that a job references.
#pragma once

#include <sys/stat.h>

#include <filesystem>

#include "common/base/status.h"
#include "common/base/unique_fd.h"

namespace paddock::cli {

struct OpenedFile {
  UniqueFd fd;
  struct stat info{};
};

// Returns INVALID_ARGUMENT if `path` is not a readable regular file. The message includes `path`.
absl::StatusOr<OpenedFile> OpenLocalFile(const std::filesystem::path& path);

// Returns INVALID_ARGUMENT if `path` is not a directory. The message includes `path`.
absl::StatusOr<std::filesystem::path> GetCanonicalDirectory(const std::filesystem::path& path);

}  // namespace paddock::cli
