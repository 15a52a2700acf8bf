// A job before its files are uploaded. Local paths are stored outside the protobuf messages.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "proto/farm.pb.h"

namespace paddock::cli {

enum class EmptyFilePolicy { kAllowed, kRejected };

// A case, and the local path of each of its FileRefs. A FileRef is identified by its address, so
// each `file` argument must be a field of spec() or of its base, not a copy.
class LocalCase {
 public:
  LocalCase() = default;
  LocalCase(const LocalCase& other);
  LocalCase(LocalCase&&) = default;
  LocalCase& operator=(LocalCase&&) = default;

  Case& spec() { return *spec_; }
  const Case& spec() const { return *spec_; }

  // Checks that `path` is a readable file, records it, and sets the name and the size of `file`.
  absl::Status SetFile(FileRef* file, const std::filesystem::path& path,
                       EmptyFilePolicy empty_file_policy);
  // Like SetFile, for a directory, which is uploaded as an archive.
  absl::Status SetDirectory(FileRef* file, const std::filesystem::path& path);
  // Makes `base` the base of this case's comparison.
  void SetBase(LocalCase base);

  // Empty if `file` is unset.
  std::string GetPath(const FileRef& file) const;
  // The size of the serialized case plus the lengths of the paths.
  size_t ComputeSizeBytes() const;

 private:
  std::unique_ptr<Case> spec_ = std::make_unique<Case>();
  std::map<const FileRef*, std::string> paths_;
};

struct LocalJob {
  JobRequest request;  // without cases
  std::vector<LocalCase> cases;
  bool is_dry_run = false;
};

// Returns the request of `job` with its cases, and discards the paths.
JobRequest ConvertToRequest(LocalJob job);

}  // namespace paddock::cli
