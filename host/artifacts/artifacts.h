#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "host/artifacts/file_verifier.h"
#include "host/artifacts/s3_client.h"
#include "host/domain/class_labels.h"
#include "host/store/store.h"
#include "proto/case.pb.h"

namespace paddock {

// Stores users' files by project and SHA-256, so that a job never depends on a file that its user
// can modify. With S3, the directory is this host's cache of the bucket. Thread-safe.
class Artifacts {
 public:
  Artifacts(std::filesystem::path directory, std::optional<S3Client> s3_client, Store* store)
      : directory_(std::move(directory)), s3_client_(std::move(s3_client)), store_(store) {}

  absl::StatusOr<std::unique_ptr<BlobWriter>> BeginUpload(const std::string& project) const;
  absl::StatusOr<FileRef> CommitUpload(const std::string& project, BlobWriter* writer,
                                       const std::string& expected_sha256 = "") const;

  // Returns nullopt if the file is missing or corrupt. Hashes the file if it is not sealed (see
  // FileVerifier).
  absl::StatusOr<std::optional<int64_t>> GetFileSize(const std::string& project,
                                                     const std::string& sha256) const;
  // Returns the local path of `file`, after downloading it from S3 if necessary.
  absl::StatusOr<std::filesystem::path> Fetch(const std::string& project,
                                              const FileRef& file) const;
  absl::StatusOr<ClassLabels> ReadLabels(const std::string& project, const FileRef& file) const;

  absl::Status Prune(int64_t unused_since_ms) const;
  // Deletes expired cached copies of S3 objects, and partial files left by daemons that were
  // killed.
  void RemoveStaleFiles() const;
  const std::filesystem::path& directory() const { return directory_; }

 private:
  const std::filesystem::path directory_;
  const std::optional<S3Client> s3_client_;
  Store* const store_;
  mutable FileVerifier verifier_;
};

// Returns RESOURCE_EXHAUSTED if the file system that contains the directory is nearly full.
absl::Status CheckFreeSpace(const std::filesystem::path& directory);

}  // namespace paddock
