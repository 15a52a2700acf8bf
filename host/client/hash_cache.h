#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "host/client/dataset.h"

namespace paddock::cli {

// Returns the file's device, inode, size, mtime and ctime as a string, which changes whenever the
// content may have changed.
std::string GetCacheVersion(const struct stat& info);

// On-disk cache of the hashes of uploaded files. Its size is bounded, and concurrent processes can
// share it. A lost entry only causes another upload.
class HashCache {
 public:
  explicit HashCache(std::filesystem::path directory) : directory_(std::move(directory)) {}

  std::optional<std::string> Find(const struct stat& info) const;

  // `before` and `after` are the file's status before and after a read that started at `read_at_ns`
  // (CLOCK_REALTIME). Stores nothing if the file changed during the read. Also stores nothing if
  // the file changed so recently that a further change could leave its timestamps the same.
  void Insert(const struct stat& before, const struct stat& after, int64_t read_at_ns,
              const std::string& sha256) const;

  // Overloads for a dataset's archive.
  std::optional<std::string> Find(const Dataset& dataset) const;
  void Insert(const Dataset& dataset, int64_t read_at_ns, const std::string& sha256) const;

 private:
  struct Key {
    uint64_t slot = 0;
    std::string version;
    int64_t changed_at_ns = 0;
  };
  static Key BuildKey(const struct stat& info);
  static Key BuildKey(const Dataset& dataset);

  std::optional<std::string> Load(const Key& key) const;
  void Store(const Key& key, int64_t read_at_ns, const std::string& sha256) const;

  std::filesystem::path directory_;
};

}  // namespace paddock::cli
