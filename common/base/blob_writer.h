#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "common/base/sha256.h"
#include "common/base/unique_fd.h"

namespace paddock {

// Writes a file atomically into a directory of files named by their SHA-256. The file has a
// temporary name until Commit, and the destructor deletes an uncommitted file.
class BlobWriter {
 public:
  static absl::StatusOr<std::unique_ptr<BlobWriter>> Create(const std::filesystem::path& directory);
  // Deletes the temporary files of processes that were killed before Commit.
  static void RemoveTemporaryFiles(const std::filesystem::path& directory);
  ~BlobWriter();

  absl::Status Append(std::string_view data);
  // False after a commit, or if the directory was cleared.
  bool HasTemporaryFile() const;

  uint64_t size_bytes() const { return size_bytes_; }

  // Syncs the file, makes it read-only and renames it to its SHA-256, which is returned. Returns
  // DATA_LOSS if `expected_sha256` is not empty and differs from the file's SHA-256.
  absl::StatusOr<std::string> Commit(std::string_view expected_sha256 = {});

  // Whether the file at `path` was committed, has `size_bytes` bytes, and has not been changed
  // since.
  static bool IsIntact(const std::filesystem::path& path, uint64_t size_bytes);
  // Makes IsIntact true for an open file whose content the caller has verified.
  static absl::Status SealFile(int fd);

 private:
  BlobWriter(std::filesystem::path path, UniqueFd fd);

  std::filesystem::path path_;
  UniqueFd fd_;
  Sha256 hash_;
  uint64_t size_bytes_ = 0;
};

}  // namespace paddock
