#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "common/base/mutex.h"
#include "common/base/status.h"
#include "proto/agent.pb.h"

namespace paddock {

// The agents and runtime packs installed with the daemon. Thread-safe; methods block on disk I/O.
class InstallTree {
 public:
  struct AgentBinary {
    std::filesystem::path path;
    std::string sha256;
  };
  struct InstalledPack {
    Pack pack;
    std::filesystem::path directory;
    std::string library;  // the name of the file that --runtime-library replaces
    std::string version;
  };

  explicit InstallTree(std::filesystem::path directory) : directory_(std::move(directory)) {}

  absl::StatusOr<AgentBinary> FindAgent(const std::string& abi);
  // Returns $PADDOCK_LOCAL_AGENT if set, otherwise the agent for the host's architecture.
  absl::StatusOr<AgentBinary> FindLocalAgent();
  absl::StatusOr<InstalledPack> FindPack(const std::string& runtime, const std::string& abi);
  // The files in the pack's `gpu` directory; empty if it has none.
  absl::StatusOr<std::vector<FileRef>> ListGpuLibraries(const InstalledPack& installed);

  static constexpr const char* kGpuDirectory = "gpu";

 private:
  absl::StatusOr<AgentBinary> GetAgentBinary(const std::filesystem::path& path);
  // Rehashes the file only if its inode, size or timestamps have changed.
  absl::StatusOr<FileRef> GetFileRef(const std::filesystem::path& path);

  const std::filesystem::path directory_;
  Mutex mutex_;
  // By path: the version of the file that was hashed, and its reference.
  std::map<std::string, std::pair<std::string, FileRef>> file_cache_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace paddock
