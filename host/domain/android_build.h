// Android builds of the runtimes, which the bionic runner loads. If a case uses an Android build,
// `runtime_library` is the file that the user specified, and `android_builds` has the libraries for
// each ABI.
#pragma once

#include <string>
#include <string_view>

#include "common/base/status.h"
#include "proto/case.pb.h"
#include "proto/device.pb.h"

namespace paddock {

// Whether `file_name` is in the android_libraries of any runtime.json.
bool IsAndroidRuntimeLibrary(std::string_view file_name);

// Returns "a.so, b.so": the android_libraries of `runtime`, or of all runtimes if `runtime` is
// empty.
std::string FormatAndroidLibraryNames(std::string_view runtime = "");

// Returns " + a.aar + b.so", the names of the files that were combined with the runtime_library of
// `spec`, or "" if there are none.
std::string FormatAndroidDependencies(const Case& spec);

// Returns the runtime for the Android build of `spec`. `model_runtime` is the runtime that `spec`
// requests, or else the default for its model.
absl::StatusOr<std::string> ChooseAndroidRuntime(const Case& spec,
                                                 const std::string& model_runtime);

// Returns the libraries, runner arguments and environment variables that the bionic runner's pack
// needs to run `spec` on `device`. Fails if the device cannot load the build.
absl::StatusOr<Pack> SelectAndroidBuild(const Case& spec, const Device& device);

}  // namespace paddock
