#pragma once

#include <chrono>
#include <filesystem>

#include "common/base/status.h"
#include "common/base/unique_fd.h"
#include "host/base/state_directory.h"

namespace paddock::cli {

// Connects to the daemon of `home`. If none is listening, starts `program` in a new session,
// without this process's terminal or descriptors.
absl::StatusOr<UniqueFd> ConnectToDaemon(
    const StateDirectory& home, const std::filesystem::path& program,
    std::chrono::milliseconds timeout = std::chrono::seconds(20));

}  // namespace paddock::cli
