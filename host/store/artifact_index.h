// The index of each project's stored files, with their sizes and last use times.
#pragma once

#include "host/store/store.h"

namespace paddock {

struct FileKey {
  std::string project;
  std::string sha256;
};

absl::Status IndexFile(Store& store, const FileKey& file, int64_t size_bytes);
// Returns the file's size in bytes and updates its last use time; nullopt if it is not indexed.
absl::StatusOr<std::optional<int64_t>> TouchIndexedFile(Store& store, const FileKey& file);
// Deletes one batch of expired entries, and calls `remove_file` for each. An entry is expired if it
// was last used before `before_ms` and no unfinished job can need it. Returns the number of deleted
// entries.
absl::StatusOr<size_t> PruneFiles(Store& store, int64_t before_ms,
                                  const std::function<absl::Status(const FileKey&)>& remove_file);

}  // namespace paddock
