#pragma once

#include <filesystem>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "agent/process/stop_signal.h"
#include "common/base/blob_writer.h"
#include "common/base/mutex.h"
#include "proto/case.pb.h"

namespace paddock {

// A content-addressed file cache. Evicts the least recently used files when it exceeds its size
// limit or disk space is low. Thread-safe.
class FileCache {
 public:
  static constexpr uint64_t kDefaultLimitBytes = uint64_t{8} << 30;

  explicit FileCache(std::filesystem::path directory, uint64_t limit_bytes = kDefaultLimitBytes);

  // Clears the cache if `project` differs from the previous project.
  absl::Status SwitchProject(const std::string& project);

  // Returns the hashes of the missing or corrupt files. Protects `files` from eviction until the
  // next call.
  std::vector<std::string> Reserve(const std::vector<FileRef>& files);

  // Frees space for `file` and returns a writer, which the caller fills and commits.
  absl::StatusOr<std::unique_ptr<BlobWriter>> Receive(const FileRef& file);

  // Copies the file at `path` into the cache and protects it from eviction.
  absl::StatusOr<FileRef> ImportFile(const std::filesystem::path& path, const StopSignal& stop);

  std::filesystem::path GetPath(const FileRef& file) const { return directory_ / file.sha256(); }

 private:
  absl::Status EvictToFit(uint64_t size_bytes);

  const std::filesystem::path directory_;
  const uint64_t limit_bytes_;
  Mutex mutex_;
  std::string project_ ABSL_GUARDED_BY(mutex_);
  std::set<std::string> reserved_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace paddock
