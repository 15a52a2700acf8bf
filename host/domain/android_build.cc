#include "host/domain/android_build.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <vector>

#include "host/domain/runtimes.h"

namespace paddock {
namespace {

constexpr uint32_t kMinBionicApiLevel = 24;
constexpr LazyRE2 kMavenVersion = {"(?i)-(\\d[\\w.-]*)\\.aar$"};

struct AndroidRuntimeConfig {
  std::vector<std::string> library_names;  // in order of preference
  std::map<std::string, std::string> environment;
};

// The runtime.json files of agent/runner, by runtime.
const std::map<std::string, AndroidRuntimeConfig>& GetAndroidRuntimeConfigs() {
  static const auto configs = [] {
    const auto json = nlohmann::json::parse(
#include "host/domain/runtime_configs.inc"
    );
    std::map<std::string, AndroidRuntimeConfig> parsed_configs;
    for (const auto& item : json.items()) {
      if (!item.value().contains("android_libraries")) continue;
      AndroidRuntimeConfig& config = parsed_configs[item.key()];
      item.value().at("android_libraries").get_to(config.library_names);
      item.value().at("env").get_to(config.environment);
    }
    return parsed_configs;
  }();
  return configs;
}

// Returns the name of the file of `build` that implements `runtime`, or "" if there is none.
std::string FindAndroidRuntimeLibrary(const Case& spec, const Pack& build,
                                      const std::string& runtime) {
  const auto config = GetAndroidRuntimeConfigs().find(runtime);
  if (config == GetAndroidRuntimeConfigs().end()) return "";
  std::vector<std::string> names = config->second.library_names;
  const std::string& specified_name = spec.runtime_library().name();
  if (!IsAndroidRuntimeLibrary(specified_name)) names.push_back(specified_name);  // A custom build.
  for (const std::string& name : names) {
    if (std::ranges::any_of(build.files(),
                            [&](const FileRef& file) { return file.name() == name; })) {
      return name;
    }
  }
  return "";
}

std::vector<std::string> ListAndroidRuntimeAbis(const Case& spec, const std::string& runtime) {
  std::vector<std::string> abis;
  for (const Pack& build : spec.android_builds()) {
    if (!FindAndroidRuntimeLibrary(spec, build, runtime).empty()) abis.push_back(build.abi());
  }
  return abis;
}

absl::Status CheckBionicSupport(const std::string& build_name, const Device& device) {
  std::string problem;
  if (!device.os().starts_with("Android")) {
    problem = fmt::format("runs {}: use a Linux build", device.os());
  } else if (device.has_sdk() && device.sdk() < kMinBionicApiLevel) {
    problem = fmt::format("has API level {}; the minimum is {}: omit --runtime-library",
                          device.sdk(), kMinBionicApiLevel);
  } else if (device.abi() == "armv7") {
    problem = "is armv7, which has no bionic runner: make a pack with ./dev android-pack";
  } else {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(fmt::format(
      "{} is an Android build, and this device {}, or select other devices with --on or --when",
      build_name, problem));
}

}  // namespace

bool IsAndroidRuntimeLibrary(std::string_view file_name) {
  return std::ranges::any_of(GetAndroidRuntimeConfigs(), [&](const auto& runtime_and_config) {
    return std::ranges::contains(runtime_and_config.second.library_names, file_name);
  });
}

std::string FormatAndroidLibraryNames(std::string_view runtime) {
  std::set<std::string> names;
  for (const auto& [name, config] : GetAndroidRuntimeConfigs()) {
    if (runtime.empty() || name == runtime) names.insert_range(config.library_names);
  }
  return absl::StrJoin(names, ", ");
}

std::string FormatAndroidDependencies(const Case& spec) {
  if (spec.android_builds().empty()) return "";
  const std::string& names = spec.android_builds(0).origin().directory();
  return names.empty() ? "" : " + " + names;
}

absl::StatusOr<std::string> ChooseAndroidRuntime(const Case& spec,
                                                 const std::string& model_runtime) {
  if (!ListAndroidRuntimeAbis(spec, model_runtime).empty()) return model_runtime;
  const std::string& build_name = spec.runtime_library().name();
  const RuntimeDescriptor* default_runtime = FindRuntime(model_runtime);
  for (const RuntimeDescriptor& runtime : GetRuntimes()) {
    if (ListAndroidRuntimeAbis(spec, runtime.name).empty()) continue;
    if (default_runtime == nullptr || runtime.format != default_runtime->format) continue;
    if (spec.runtime().empty()) return runtime.name;
    return absl::InvalidArgumentError(
        fmt::format("{} has no {} library ({}): use --runtime {}", build_name, model_runtime,
                    FormatAndroidLibraryNames(model_runtime), runtime.name));
  }
  const std::string library_names = FormatAndroidLibraryNames(model_runtime);
  if (library_names.empty()) {
    return absl::InvalidArgumentError(
        fmt::format("{} is an Android build, which the runtime {} does not support: omit "
                    "--runtime-library, or use --pack",
                    build_name, model_runtime));
  }
  return absl::InvalidArgumentError(
      fmt::format("{} has no runtime for this model: specify a build of {} ({})", build_name,
                  model_runtime, library_names));
}

absl::StatusOr<Pack> SelectAndroidBuild(const Case& spec, const Device& device) {
  const std::string& build_name = spec.runtime_library().name();
  RETURN_IF_ERROR(CheckBionicSupport(build_name, device));
  for (const Pack& build : spec.android_builds()) {
    const std::string library = FindAndroidRuntimeLibrary(spec, build, spec.runtime());
    if (build.abi() != device.abi() || library.empty()) continue;
    std::string version = "unknown";
    RE2::PartialMatch(build_name, *kMavenVersion, &version);
    Pack pack;
    *pack.mutable_files() = build.files();
    for (const std::string& argument : {spec.runtime(), "./" + library, version}) {
      pack.add_command(argument);
    }
    for (const auto& [name, value] : GetAndroidRuntimeConfigs().at(spec.runtime()).environment) {
      pack.add_environment(fmt::format("{}={}", name, value));
    }
    return pack;
  }
  return absl::FailedPreconditionError(
      fmt::format("{0} has {1} only for {2}, and this device is {3}: add a build for {3} with "
                  "--runtime-library, or select other devices with --on or --when",
                  build_name, spec.runtime(),
                  absl::StrJoin(ListAndroidRuntimeAbis(spec, spec.runtime()), ", "), device.abi()));
}

}  // namespace paddock
