#include "agent/cache/file_cache.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "common/base/files.h"
#include "common/case/validation.h"

namespace paddock {
namespace {

// The event spool needs this much free space after a file is stored.
constexpr uint64_t kMinFreeBytes = 1 << 20;
// Android shows its low-storage warning at about this much free space.
constexpr uint64_t kTargetFreeBytes = 512 << 20;

std::string GetProjectFilePath(const std::filesystem::path& directory) {
  return directory.string() + ".project";
}

}  // namespace

FileCache::FileCache(std::filesystem::path directory, uint64_t limit_bytes)
    : directory_(std::move(directory)), limit_bytes_(limit_bytes) {
  BlobWriter::RemoveTemporaryFiles(directory_);
  project_ = ReadFile(GetProjectFilePath(directory_)).value_or("");
}

absl::Status FileCache::SwitchProject(const std::string& project) {
  const MutexLock lock(mutex_);
  if (project == project_) return absl::OkStatus();
  RemoveTree(directory_);
  if (!ListDirectory(directory_).empty()) {
    return absl::FailedPreconditionError("cannot remove another project's files from " +
                                         directory_.string());
  }
  RETURN_IF_ERROR(ReplaceFile(GetProjectFilePath(directory_), project));
  project_ = project;
  return absl::OkStatus();
}

std::vector<std::string> FileCache::Reserve(const std::vector<FileRef>& files) {
  const MutexLock lock(mutex_);
  reserved_.clear();
  std::vector<std::string> missing;
  for (const FileRef& file : files) {
    if (!reserved_.insert(file.sha256()).second) continue;
    if (BlobWriter::IsIntact(GetPath(file), static_cast<uint64_t>(file.size_bytes()))) {
      // /data is mounted with noatime, so set the access time explicitly.
      const std::array<timespec, 2> times = {{{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_OMIT}}};
      utimensat(AT_FDCWD, GetPath(file).c_str(), times.data(), 0);
    } else {
      missing.push_back(file.sha256());
    }
  }
  return missing;
}

absl::StatusOr<std::unique_ptr<BlobWriter>> FileCache::Receive(const FileRef& file) {
  if (!IsSha256(file.sha256()) || !(file.size_bytes() >= 0 && file.size_bytes() <= kMaxFileBytes)) {
    return absl::InvalidArgumentError(
        fmt::format("invalid file reference: sha256 must be 64 hexadecimal digits, and size_bytes "
                    "({}) must be between 0 and {}",
                    file.size_bytes(), kMaxFileBytes));
  }
  RETURN_IF_ERROR(EvictToFit(static_cast<uint64_t>(file.size_bytes())));
  return BlobWriter::Create(directory_);
}

absl::StatusOr<FileRef> FileCache::ImportFile(const std::filesystem::path& path,
                                              const StopSignal& stop) {
  std::error_code error;
  const uint64_t size_bytes = file_size(path, error);  // Fails unless `path` is a regular file.
  if (error) {
    return absl::FailedPreconditionError("the run did not create a regular file with that name");
  }

  RETURN_IF_ERROR(EvictToFit(size_bytes));
  ASSIGN_OR_RETURN(const std::unique_ptr<BlobWriter> writer, BlobWriter::Create(directory_));
  absl::Status copy_status;
  RETURN_IF_ERROR(ForEachChunk(path, [&](const std::string& chunk) {
    copy_status.Update(stop.Check());
    copy_status.Update(writer->Append(chunk));
    return copy_status.ok();
  }));
  RETURN_IF_ERROR(copy_status);
  FileRef file;
  file.set_name(path.filename());
  file.set_size_bytes(static_cast<double>(writer->size_bytes()));
  ASSIGN_OR_RETURN(*file.mutable_sha256(), writer->Commit());
  const MutexLock lock(mutex_);
  reserved_.insert(file.sha256());
  return file;
}

absl::Status FileCache::EvictToFit(uint64_t size_bytes) {
  RETURN_IF_ERROR(CreatePrivateDirectory(directory_));
  const MutexLock lock(mutex_);
  // Each entry is (atime_s, atime_ns, file_bytes, name).
  std::vector<std::tuple<time_t, int64_t, uint64_t, std::string>> evictable;
  uint64_t cached_bytes = 0;
  uint64_t evictable_bytes = 0;
  for (const std::string& name : ListDirectory(directory_)) {
    struct stat info{};
    if (!IsSha256(name) || stat((directory_ / name).c_str(), &info) != 0) continue;
    cached_bytes += info.st_size;
    if (reserved_.contains(name)) continue;
    evictable.emplace_back(info.st_atim.tv_sec, info.st_atim.tv_nsec, info.st_size, name);
    evictable_bytes += info.st_size;
  }

  std::error_code error;
  const std::filesystem::space_info disk = std::filesystem::space(directory_, error);
  if (error)
    return SystemError("cannot read the free space of " + directory_.string(), error.value());
  uint64_t free_bytes = disk.available;
  if (free_bytes + evictable_bytes < size_bytes + kMinFreeBytes) {
    return absl::ResourceExhaustedError(
        fmt::format("no space left: the device's disk is full ({:.1f} MB needed, {:.1f} MB free); "
                    "free some space on it",
                    static_cast<double>(size_bytes + kMinFreeBytes) / 1e6,
                    static_cast<double>(free_bytes) / 1e6));
  }

  const uint64_t target_free_bytes =
      std::clamp<uint64_t>(disk.capacity / 10, kMinFreeBytes, kTargetFreeBytes);
  std::sort(evictable.begin(), evictable.end());
  for (const auto& [atime_s, atime_ns, file_bytes, name] : evictable) {
    if (cached_bytes + size_bytes <= limit_bytes_ && free_bytes >= size_bytes + target_free_bytes) {
      break;
    }
    RemoveTree(directory_ / name);
    cached_bytes -= file_bytes;
    free_bytes += file_bytes;
  }
  return absl::OkStatus();
}

}  // namespace paddock
