#include "agent/workload/working_directory.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <map>

#include "agent/workload/system_libraries.h"
#include "agent/workload/workload_type.h"
#include "common/base/files.h"
#include "common/case/case_files.h"

namespace paddock {
namespace {

// Android's default DSP library directories, which setting ADSP_LIBRARY_PATH would override.
constexpr const char* kDefaultDspSearchPath =
    "/vendor/lib/rfsa/adsp;/vendor/dsp/cdsp;/system/lib/rfsa/adsp;/system/vendor/lib/rfsa/adsp;/"
    "dsp";

// Prepends the directories to the child's `variable`, or to `default_value` if it is not set.
void PrependToSearchPath(const std::string& variable, std::vector<std::string> directories,
                         const char* separator, const char* default_value, ChildSpec* child) {
  const char* inherited = std::getenv(variable.c_str());
  std::string current_value = inherited == nullptr ? default_value : inherited;
  for (const std::string& entry : child->environment) {
    if (entry.starts_with(variable + "=")) current_value = entry.substr(variable.size() + 1);
  }
  if (!current_value.empty()) directories.push_back(current_value);
  child->environment.push_back(variable + "=" + absl::StrJoin(directories, separator));
}

absl::Status LinkCachedFile(const FileCache& cache, const FileRef& file,
                            const std::filesystem::path& directory) {
  const std::filesystem::path link = directory / file.name();
  std::error_code ignored;  // If the directory is missing, symlink reports the error.
  if (link.parent_path() != directory) create_directories(link.parent_path(), ignored);
  if (symlink(cache.GetPath(file).c_str(), link.c_str()) == 0) return absl::OkStatus();
  return SystemError("cannot link " + file.name() + " into the working directory");
}

}  // namespace

std::vector<FileRef> ListModelFiles(const Case& spec, FileNaming naming) {
  std::vector<FileRef> files;
  const auto add_file = [&](const FileRef& file, const std::string& link) {
    files.push_back(file);
    if (naming == FileNaming::kRunnerLinks) files.back().set_name(link);
  };
  add_file(spec.model(), kModelLink);
  if (spec.has_dataset()) add_file(spec.dataset(), kDatasetLink);
  for (int i = 0; i < spec.inputs_size(); ++i) add_file(spec.inputs(i).file(), GetInputLinkName(i));
  for (int i = 0; i < spec.references_size(); ++i) {
    add_file(spec.references(i).file(), GetReferenceLinkName(i));
  }
  return files;
}

std::vector<FileRef> ListPlanFiles(const Plan& plan) {
  const Case& spec = plan.case_();
  std::vector<FileRef> files(plan.pack().files().begin(), plan.pack().files().end());
  ForEachNamedFile(spec, [&](const FileRef& file) { files.push_back(file); });
  if (const auto list_files = GetWorkloadType(spec).list_files) {
    for (FileRef& file : list_files(spec)) files.push_back(std::move(file));
  }
  return files;
}

// Uses symbolic links: the shell user cannot create hard links, and copying a model takes seconds.
absl::Status PopulateWorkingDirectory(const Plan& plan, const FileCache& cache,
                                      const std::filesystem::path& directory) {
  RETURN_IF_ERROR(CreatePrivateDirectory(directory));
  std::map<std::string, std::string> linked_files;  // name to hash
  for (const FileRef& file : ListPlanFiles(plan)) {
    const auto [entry, is_new] = linked_files.try_emplace(file.name(), file.sha256());
    if (entry->second != file.sha256()) {
      return absl::InvalidArgumentError(fmt::format(
          "the case or its runtime's pack already has a file named {}: rename yours", file.name()));
    }
    if (is_new) RETURN_IF_ERROR(LinkCachedFile(cache, file, directory));
  }
  if (LoadsDeviceDriver(plan)) {
    const std::filesystem::path loader = plan.pack().command(0);
    RETURN_IF_ERROR(PreferNewerSystemLibraries(directory, loader.filename()));
  }
  if (plan.model_directory().empty()) return absl::OkStatus();
  const FileRef& model = plan.case_().model();
  RETURN_IF_ERROR(CreatePrivateDirectory(directory / plan.model_directory()));
  return LinkCachedFile(cache, model, directory / plan.model_directory());
}

ChildSpec BuildChildSpec(const Plan& plan,
                         const google::protobuf::RepeatedPtrField<std::string>& arguments,
                         const std::filesystem::path& directory) {
  const Case& spec = plan.case_();
  ChildSpec child{
      .arguments = {arguments.begin(), arguments.end()},
      .environment = {plan.pack().environment().begin(), plan.pack().environment().end()}};
  child.environment.push_back(fmt::format("PADDOCK_THREADS={}", std::max(spec.threads(), 1U)));
  if (LoadsDeviceDriver(plan)) AppendInheritedLibraryPath(&child.arguments);
  if (!spec.push().empty()) PrependToSearchPath("PATH", {directory}, ":", "", &child);
  if (!plan.has_pack() && spec.push().empty() && spec.libraries().empty() &&
      spec.library_paths().empty() && spec.dsp_paths().empty()) {
    return child;
  }
  const auto prepend_working_directory = [&](const auto& paths) {
    std::vector<std::string> directories = {directory};
    directories.insert(directories.end(), paths.begin(), paths.end());
    return directories;
  };
  PrependToSearchPath("LD_LIBRARY_PATH", prepend_working_directory(spec.library_paths()), ":", "",
                      &child);
  PrependToSearchPath("ADSP_LIBRARY_PATH", prepend_working_directory(spec.dsp_paths()), ";",
                      kDefaultDspSearchPath, &child);
  return child;
}

}  // namespace paddock
