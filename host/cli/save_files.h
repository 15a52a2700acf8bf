// Downloads result files: saved outputs and pulled files.
#pragma once

#include <filesystem>
#include <vector>

#include "host/cli/command.h"
#include "host/client/farm_client.h"

namespace paddock::cli {

Option BuildOutputDirectoryOption();

// Rejects an unusable --output-dir before the job is submitted.
absl::Status CheckOutputDirectory(const Arguments& arguments);

struct ResultFile {
  FileRef file;
  std::filesystem::path path;  // relative, unique, and inside the output directory
};

std::vector<ResultFile> ListResultFiles(const Job& job);

// Downloads `file`, verifies its hash, and atomically renames the downloaded file to `path`.
absl::Status SaveFile(FarmClient& farm, const FileRef& file, const std::filesystem::path& path);

// Saves all result files of `job` and prints their location. Returns `exit`; if a file cannot be
// saved, prints the error and returns kFarmError.
Exit SaveFiles(FarmClient& farm, const Job& job, const Arguments& arguments, Exit exit);

}  // namespace paddock::cli
