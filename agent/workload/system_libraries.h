// A pack includes its own C and C++ libraries, but an accelerator's driver belongs to the device
// and may need newer versions. These libraries are backward compatible, so the newer copy of each
// works for both the pack and the driver.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "proto/agent.pb.h"

namespace paddock {

// Whether `plan` starts an installed pack on that pack's glibc, and may load a device's driver.
bool LoadsDeviceDriver(const Plan& plan);

// Makes the pack that is linked into `directory` use the glibc and the libstdc++ of the system at
// `root`. If the system's glibc is older than the pack's, the pack continues to use both of its own
// libraries. If only the system's libstdc++ is older, the pack continues to use its own libstdc++.
// `loader_name` is the file name of the pack's dynamic loader.
absl::Status PreferNewerSystemLibraries(const std::filesystem::path& directory,
                                        const std::string& loader_name,
                                        const std::filesystem::path& root = "/");

// Appends the agent's LD_LIBRARY_PATH to the loader's --library-path option, because that option
// overrides the variable.
void AppendInheritedLibraryPath(std::vector<std::string>* arguments);

}  // namespace paddock
