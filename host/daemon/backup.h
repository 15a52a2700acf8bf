#pragma once

#include <filesystem>

#include "host/store/sql/database.h"

namespace paddock {

// Writes a backup to `target`, which is then usable as PADDOCK_HOME. `artifact_directory` is empty
// if the artifacts are in S3.
absl::Status BackUp(Database* database, const std::filesystem::path& artifact_directory,
                    const std::filesystem::path& target);

}  // namespace paddock
