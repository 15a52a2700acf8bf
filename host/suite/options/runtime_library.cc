#include "host/suite/options/runtime_library.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/base/sha256.h"
#include "common/base/text.h"
#include "host/domain/android_build.h"
#include "host/suite/android_file.h"

namespace paddock::cli::options {
namespace {

constexpr char kBuildPathSeparator = '\0';

struct RuntimeLibraryArgument {
  std::string path;
  const AndroidFile* android_file;  // null for a Linux library
  std::set<std::string> runtime_abis;
  std::set<std::string> runtime_library_names;
  bool starts_build;
};

absl::StatusOr<RuntimeLibraryArgument> ReadRuntimeLibraryArgument(
    const std::string& path, const std::filesystem::path& base_directory) {
  ASSIGN_OR_RETURN(const AndroidFile* file, ReadAndroidFile(base_directory / path));
  RuntimeLibraryArgument argument{.path = path, .android_file = file, .starts_build = true};
  if (file == nullptr) return argument;
  if (file->libraries.empty() && !file->unsupported_abis.empty()) {
    return absl::InvalidArgumentError(
        fmt::format("{} is built only for {}, and the bionic runner only for arm64-v8a and x86_64: "
                    "use a 64-bit build, or make a pack with ./dev android-pack",
                    path, absl::StrJoin(file->unsupported_abis, ", ")));
  }
  for (const AndroidLibrary& library : file->libraries) {
    if (!IsAndroidRuntimeLibrary(library.name)) continue;
    argument.runtime_abis.insert(library.abi);
    argument.runtime_library_names.insert(library.name);
  }
  argument.starts_build = !argument.runtime_abis.empty();
  return argument;
}

// If the Android runtimes among `arguments` are one library for different ABIs, combines them into
// one build.
void CombineAbisOfOneRuntime(std::vector<RuntimeLibraryArgument>& arguments) {
  std::vector<RuntimeLibraryArgument*> runtimes;
  std::set<std::string> abis;
  for (RuntimeLibraryArgument& argument : arguments) {
    if (argument.runtime_abis.empty()) continue;
    runtimes.push_back(&argument);
    if (argument.runtime_library_names != runtimes[0]->runtime_library_names) return;
    for (const std::string& abi : argument.runtime_abis) {
      if (!abis.insert(abi).second) return;
    }
  }
  for (RuntimeLibraryArgument* runtime : runtimes) runtime->starts_build = runtime == runtimes[0];
}

// If no Android file contains a known runtime library, each Android .so is assumed to be a custom
// build of a runtime.
absl::Status RequireAndroidRuntime(std::vector<RuntimeLibraryArgument>& arguments) {
  std::vector<std::string> android_paths;
  for (const RuntimeLibraryArgument& argument : arguments) {
    if (!argument.runtime_abis.empty()) return absl::OkStatus();
    if (argument.android_file != nullptr) android_paths.push_back(argument.path);
  }
  bool has_single_library = false;
  for (RuntimeLibraryArgument& argument : arguments) {
    if (argument.android_file == nullptr || argument.android_file->is_archive) continue;
    argument.starts_build = has_single_library = true;
  }
  if (android_paths.empty() || has_single_library) return absl::OkStatus();
  return absl::InvalidArgumentError(
      fmt::format("there is no runtime in {}: also specify an .aar that has one of {}",
                  absl::StrJoin(android_paths, ", "), FormatAndroidLibraryNames()));
}

absl::Status CheckIdenticalLibraries(const AndroidLibrary& first, const AndroidLibrary& second) {
  ASSIGN_OR_RETURN(const std::string first_sha256, ComputeFileSha256(first.path));
  ASSIGN_OR_RETURN(const std::string second_sha256, ComputeFileSha256(second.path));
  if (first_sha256 == second_sha256) return absl::OkStatus();
  return absl::InvalidArgumentError(
      fmt::format("two different {} libraries are named {}: specify only one, or use a [[case]] "
                  "of a suite for each",
                  first.abi, first.name));
}

}  // namespace

absl::StatusOr<std::vector<std::string>> GroupRuntimeLibraries(
    const std::vector<std::string>& paths, const std::filesystem::path& base_directory) {
  std::vector<RuntimeLibraryArgument> arguments;
  for (const std::string& path : paths) {
    ASSIGN_OR_RETURN(arguments.emplace_back(), ReadRuntimeLibraryArgument(path, base_directory));
  }
  CombineAbisOfOneRuntime(arguments);
  RETURN_IF_ERROR(RequireAndroidRuntime(arguments));
  std::string dependencies;
  for (const RuntimeLibraryArgument& argument : arguments) {
    if (!argument.starts_build) dependencies += kBuildPathSeparator + argument.path;
  }
  std::vector<std::string> builds;
  for (const RuntimeLibraryArgument& argument : arguments) {
    if (!argument.starts_build) continue;
    builds.push_back(argument.path + (argument.android_file == nullptr ? "" : dependencies));
  }
  return builds;
}

absl::Status ApplyRuntimeLibrary(const Value& value, Case& spec) {
  const std::vector<std::string> paths = absl::StrSplit(value.text, kBuildPathSeparator);
  RETURN_IF_ERROR(ApplyBuildFile<&Case::mutable_runtime_library>(
      {paths[0], value.directory, value.local_case}, spec));

  std::map<std::string, std::map<std::string, const AndroidLibrary*>> libraries_by_abi;
  std::set<std::string> dependency_names;
  for (const std::string& path : paths) {
    ASSIGN_OR_RETURN(const AndroidFile* file, ReadAndroidFile(value.directory / path));
    if (file == nullptr || file->libraries.empty()) continue;
    dependency_names.insert(std::filesystem::path(path).filename());
    for (const AndroidLibrary& library : file->libraries) {
      const auto [entry, is_new] = libraries_by_abi[library.abi].emplace(library.name, &library);
      if (!is_new) {
        RETURN_IF_ERROR(WithContext(path, CheckIdenticalLibraries(*entry->second, library)));
      }
    }
  }
  dependency_names.erase(spec.runtime_library().name());

  for (const auto& [abi, libraries] : libraries_by_abi) {
    Pack* build = spec.add_android_builds();
    build->set_abi(abi);
    if (!dependency_names.empty()) {
      build->mutable_origin()->set_directory(SanitizeUtf8(absl::StrJoin(dependency_names, " + ")));
    }
    for (const auto& [name, library] : libraries) {
      FileRef* file = build->add_files();
      RETURN_IF_ERROR(value.local_case.SetFile(file, library->path, EmptyFilePolicy::kAllowed));
      file->set_name(name);
      file->set_sha256(library->sha256);
    }
  }
  return absl::OkStatus();
}

}  // namespace paddock::cli::options
