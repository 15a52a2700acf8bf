#pragma once

#include <string>

#include "proto/agent.pb.h"

namespace paddock {

// Finds each path in `message` that ends with the SHA-256 of one of the plan's files, and replaces
// the path with that file's name. Android's loader resolves symbolic links, so its errors contain
// paths in the file cache.
std::string ReplaceCachePaths(const Plan& plan, std::string message);

}  // namespace paddock
