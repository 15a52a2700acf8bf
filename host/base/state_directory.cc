#include "host/base/state_directory.h"

#include <array>
#include <cstdlib>

#include "common/base/files.h"

namespace paddock {

absl::StatusOr<StateDirectory> StateDirectory::Open() {
  constexpr std::array<std::pair<const char*, const char*>, 3> kCandidates = {
      {{"PADDOCK_HOME", ""}, {"XDG_STATE_HOME", "/paddock"}, {"HOME", "/.local/state/paddock"}}};
  for (const auto& [variable, suffix] : kCandidates) {
    const char* value = std::getenv(variable);
    if (value == nullptr || *value == '\0') continue;
    const std::string directory = std::string(value) + suffix;
    RETURN_IF_ERROR(CreatePrivateDirectory(directory));
    std::error_code error;
    StateDirectory state_directory{std::filesystem::canonical(directory, error)};
    if (error) return SystemError("cannot open " + directory, error.value());
    return state_directory;
  }
  return absl::FailedPreconditionError(
      "PADDOCK_HOME, XDG_STATE_HOME and HOME are all unset: set PADDOCK_HOME");
}

std::filesystem::path GetInstallTreeDirectory() {
  if (const char* directory = std::getenv("PADDOCK_LIB_DIR")) return directory;
  return GetExecutablePath().parent_path().parent_path() / "lib" / "paddock";
}

}  // namespace paddock
