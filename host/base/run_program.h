#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "common/base/status.h"

namespace paddock {

// Runs a program found in PATH and returns its combined stdout and stderr, regardless of its exit
// status. Blocks for at most `timeout`.
absl::StatusOr<std::string> RunProgram(std::vector<std::string> arguments,
                                       std::chrono::milliseconds timeout);

}  // namespace paddock
