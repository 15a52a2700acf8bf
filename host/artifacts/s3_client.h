#pragma once

#include <filesystem>
#include <string>

#include "common/base/blob_writer.h"

namespace paddock {

// A client for one bucket of an S3-compatible object store. Thread-safe.
class S3Client {
 public:
  // `url` is s3://BUCKET/PREFIX. Reads the credentials, region and endpoint from the standard AWS_*
  // environment variables.
  static absl::StatusOr<S3Client> Open(const std::string& url);

  absl::Status Put(const std::string& key, const std::filesystem::path& source,
                   const std::string& sha256) const;
  absl::Status Get(const std::string& key, BlobWriter* target) const;
  absl::Status Remove(const std::string& key) const;

 private:
  class Request;

  std::string base_url_;
  std::string region_;
  std::string access_key_;
  std::string secret_key_;
  std::string session_token_;
};

}  // namespace paddock
