#pragma once

#include <filesystem>
#include <map>

#include "common/base/status.h"
#include "host/artifacts/install_tree.h"
#include "proto/agent.pb.h"

namespace paddock {

struct DevicePlan {
  Plan plan;  // the id is not set
  // The paths of installed pack files, by SHA-256. All other files are in the artifact store.
  std::map<std::string, std::filesystem::path> pack_paths;
};

// Builds the plan for `spec` on `device`, or fails if the device cannot run it. Blocks
// on disk I/O if the case has a model.
absl::StatusOr<DevicePlan> BuildPlan(const Case& spec, const Device& device,
                                     InstallTree* install_tree);

}  // namespace paddock
