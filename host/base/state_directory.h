#pragma once

#include <filesystem>

#include "common/base/status.h"

namespace paddock {

// A user's state directory, which the CLI and the daemon share.
struct StateDirectory {
  // Opens $PADDOCK_HOME, else $XDG_STATE_HOME/paddock, else ~/.local/state/paddock. Creates the
  // directory if necessary, and restricts access to its owner.
  static absl::StatusOr<StateDirectory> Open();

  std::filesystem::path GetSocketPath() const { return directory / "paddockd.sock"; }
  // The running daemon locks this file with flock and writes its process id to it.
  std::filesystem::path GetLockPath() const { return directory / "paddockd.lock"; }
  std::filesystem::path GetLogPath() const { return directory / "paddockd.log"; }

  std::filesystem::path directory;  // absolute
};

// The directory of the installed agents, packs, web pages and sample models: $PADDOCK_LIB_DIR, else
// ../lib/paddock relative to this executable.
std::filesystem::path GetInstallTreeDirectory();

}  // namespace paddock
