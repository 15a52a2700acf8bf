#include "host/artifacts/install_tree.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include "common/base/agent_protocol.h"
#include "common/base/files.h"
#include "common/base/sha256.h"
#include "host/domain/pack_manifest.h"

namespace paddock {

absl::StatusOr<InstallTree::AgentBinary> InstallTree::FindAgent(const std::string& abi) {
  return GetAgentBinary(directory_ / "agents" / abi / "paddock-agent");
}

absl::StatusOr<InstallTree::AgentBinary> InstallTree::FindLocalAgent() {
  if (const char* path = std::getenv("PADDOCK_LOCAL_AGENT")) return GetAgentBinary(path);
  return FindAgent(kBuildAbi);
}

absl::StatusOr<InstallTree::AgentBinary> InstallTree::GetAgentBinary(
    const std::filesystem::path& path) {
  const absl::StatusOr<FileRef> file = GetFileRef(path);
  if (!file.ok())
    return WithContext("the agent binary is missing from the installation", file.status());
  return AgentBinary{path, file->sha256()};
}

absl::StatusOr<InstallTree::InstalledPack> InstallTree::FindPack(const std::string& runtime,
                                                                 const std::string& abi) {
  InstalledPack installed{.directory = directory_ / "packs" / (runtime + "-" + abi)};
  if (abi.contains('/') || !HasPackManifest(installed.directory)) {
    return absl::FailedPreconditionError(
        fmt::format("there is no {} pack for {} in {}: specify a pack with --pack, or a benchmark "
                    "program with --tool",
                    runtime, abi, installed.directory.parent_path().string()));
  }
  ASSIGN_OR_RETURN(PackManifest manifest, ReadPackManifest(installed.directory));
  installed.pack = std::move(manifest.pack);
  installed.library = manifest.library;
  installed.version = manifest.version;
  for (const std::filesystem::path& path : manifest.files) {
    ASSIGN_OR_RETURN(*installed.pack.add_files(), GetFileRef(path));
  }
  return installed;
}

absl::StatusOr<std::vector<FileRef>> InstallTree::ListGpuLibraries(const InstalledPack& installed) {
  const std::filesystem::path directory = installed.directory / kGpuDirectory;
  std::vector<FileRef> libraries;
  for (const std::string& name : ListDirectory(directory)) {
    if (!name.ends_with(".so")) continue;
    ASSIGN_OR_RETURN(libraries.emplace_back(), GetFileRef(directory / name));
  }
  return libraries;
}

absl::StatusOr<FileRef> InstallTree::GetFileRef(const std::filesystem::path& path) {
  struct stat info{};
  if (stat(path.c_str(), &info) != 0) return SystemError("cannot read " + path.string());
  const std::string version = FormatFileVersion(info);
  const MutexLock lock(mutex_);
  auto& [cached_version, file] = file_cache_[path];
  if (cached_version != version) {
    ASSIGN_OR_RETURN(*file.mutable_sha256(), ComputeFileSha256(path));
    file.set_name(path.filename());
    file.set_size_bytes(static_cast<double>(info.st_size));
    cached_version = version;
  }
  return file;
}

}  // namespace paddock
