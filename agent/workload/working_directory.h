// Builds a plan's working directory and the environment of its processes.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "agent/cache/file_cache.h"
#include "agent/process/child.h"
#include "proto/agent.pb.h"

namespace paddock {

// The file names that requests to the runner use.
inline constexpr const char* kModelLink = "model";
inline constexpr const char* kDatasetLink = "dataset";
inline std::string GetInputLinkName(int index) { return "input-" + std::to_string(index); }
inline std::string GetReferenceLinkName(int index) { return "reference-" + std::to_string(index); }

enum class FileNaming { kOriginal, kRunnerLinks };

// Returns the model, the dataset, the inputs and the references of a case that has a model.
std::vector<FileRef> ListModelFiles(const Case& spec, FileNaming naming);

// Returns every file that the plan needs, with its name in the working directory.
std::vector<FileRef> ListPlanFiles(const Plan& plan);

absl::Status PopulateWorkingDirectory(const Plan& plan, const FileCache& cache,
                                      const std::filesystem::path& directory);

// Returns a spec that runs `arguments` with the pack's environment, and with the working directory
// added to the relevant search paths.
ChildSpec BuildChildSpec(const Plan& plan,
                         const google::protobuf::RepeatedPtrField<std::string>& arguments,
                         const std::filesystem::path& directory);

}  // namespace paddock
