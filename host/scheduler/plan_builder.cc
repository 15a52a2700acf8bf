#include "host/scheduler/plan_builder.h"

#include <fmt/core.h>

#include <algorithm>

#include "host/domain/android_build.h"
#include "host/tools/tool.h"

namespace paddock {
namespace {

using ArgumentList = google::protobuf::RepeatedPtrField<std::string>;

absl::Status AddToolCommand(const Case& spec, bool profile, ArgumentList* command) {
  const Tool* tool = FindTool(spec.runtime());
  if (tool == nullptr) {
    return absl::InvalidArgumentError(fmt::format(
        "specify the runtime of tool {} with --runtime: {}", spec.tool().name(), ListToolNames()));
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> flags, tool->build_arguments(spec, profile));
  command->Add("./" + spec.tool().name());
  command->Add(flags.begin(), flags.end());
  command->MergeFrom(spec.tool_arguments());
  return absl::OkStatus();
}

void ReplaceLibrary(const InstallTree::InstalledPack& installed, const FileRef& replacement,
                    Pack* pack) {
  for (FileRef& file : *pack->mutable_files()) {
    if (file.name() != installed.library) continue;
    file = replacement;
    file.set_name(installed.library);
  }
  for (std::string& argument : *pack->mutable_command()) {
    if (argument == installed.version) argument = "unknown";
  }
}

// Adds the pack's GPU libraries if the case needs the GPU and supplies no GPU library of its own.
absl::Status AddGpuLibraries(const Case& spec, const InstallTree::InstalledPack& installed,
                             InstallTree* install_tree, DevicePlan* device_plan) {
  if (spec.accelerator() != "gpu" || spec.has_accelerator_library()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::vector<FileRef> libraries, install_tree->ListGpuLibraries(installed));
  for (const FileRef& library : libraries) {
    const auto replaces_library = [&](const FileRef& file) {
      return file.name() == library.name() || file.name().ends_with("Accelerator.so");
    };
    if (std::ranges::any_of(spec.libraries(), replaces_library)) continue;
    *device_plan->plan.mutable_pack()->add_files() = library;
    device_plan->pack_paths[library.sha256()] =
        installed.directory / InstallTree::kGpuDirectory / library.name();
  }
  return absl::OkStatus();
}

// Appends the case's library paths to each --library-path option, because glibc's loader ignores
// LD_LIBRARY_PATH when it is given that option.
void ExtendLoaderPath(const Case& spec, Pack* pack) {
  for (int i = 1; i < pack->command_size(); ++i) {
    if (pack->command(i - 1) != "--library-path") continue;
    for (const std::string& directory : spec.library_paths())
      *pack->mutable_command(i) += ":" + directory;
  }
}

absl::Status SetBionicPack(const Case& spec, const Device& device, InstallTree* install_tree,
                           DevicePlan* device_plan) {
  ASSIGN_OR_RETURN(const Pack android_build, SelectAndroidBuild(spec, device));
  ASSIGN_OR_RETURN(const InstallTree::InstalledPack runner,
                   install_tree->FindPack("bionic", device.abi()));
  for (const FileRef& file : runner.pack.files()) {
    device_plan->pack_paths[file.sha256()] = runner.directory / file.name();
  }
  *device_plan->plan.mutable_pack() = runner.pack;
  device_plan->plan.mutable_pack()->MergeFrom(android_build);
  return absl::OkStatus();
}

absl::StatusOr<DevicePlan> BuildSidePlan(const Case& spec, const Device& device,
                                         InstallTree* install_tree) {
  const std::string& abi = device.abi();
  DevicePlan device_plan;
  *device_plan.plan.mutable_case_() = spec;
  device_plan.plan.mutable_case_()->clear_key();
  if (!spec.has_model()) return device_plan;
  Pack* pack = device_plan.plan.mutable_pack();
  if (spec.has_tool()) {
    *pack->add_files() = spec.tool();
    RETURN_IF_ERROR(AddToolCommand(spec, /*profile=*/false, pack->mutable_command()));
    device_plan.plan.set_model_directory(std::string(FindTool(spec.runtime())->model_directory));
    if (spec.profile()) {
      RETURN_IF_ERROR(
          AddToolCommand(spec, /*profile=*/true, device_plan.plan.mutable_profile_command()));
    }
    return device_plan;
  }
  if (!spec.android_builds().empty()) {
    RETURN_IF_ERROR(SetBionicPack(spec, device, install_tree, &device_plan));
    return device_plan;
  }
  if (spec.has_pack()) {
    const std::string& pack_abi = spec.pack().abi();
    if (!pack_abi.empty() && pack_abi != abi && (pack_abi != "armv7" || abi != "arm64")) {
      return absl::FailedPreconditionError(fmt::format(
          "the pack is for {}, and this device is {}: select other devices with --on or --when",
          pack_abi, abi));
    }
    *pack = spec.pack();
  } else {
    ASSIGN_OR_RETURN(const InstallTree::InstalledPack installed,
                     install_tree->FindPack(spec.runtime(), abi));
    for (const FileRef& file : installed.pack.files()) {
      device_plan.pack_paths[file.sha256()] = installed.directory / file.name();
    }
    *pack = installed.pack;
    RETURN_IF_ERROR(AddGpuLibraries(spec, installed, install_tree, &device_plan));
    if (spec.has_runtime_library()) ReplaceLibrary(installed, spec.runtime_library(), pack);
  }
  ExtendLoaderPath(spec, pack);
  return device_plan;
}

}  // namespace

absl::StatusOr<DevicePlan> BuildPlan(const Case& spec, const Device& device,
                                     InstallTree* install_tree) {
  ASSIGN_OR_RETURN(DevicePlan device_plan, BuildSidePlan(spec, device, install_tree));
  if (!spec.has_base()) return device_plan;
  absl::StatusOr<DevicePlan> base = BuildSidePlan(spec.base(), device, install_tree);
  RETURN_IF_ERROR(WithContext("BASE", base.status()));
  *device_plan.plan.mutable_base() = std::move(base->plan);
  device_plan.pack_paths.merge(base->pack_paths);
  return device_plan;
}

}  // namespace paddock
