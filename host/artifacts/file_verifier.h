#pragma once

#include <atomic>
#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "common/base/mutex.h"

namespace paddock {

// Verifies files that are named by their SHA-256. BlobWriter seals a file (marks it as verified) by
// setting its mode and modification time. Copying a file loses the seal. Only unsealed files are
// hashed. Thread-safe.
class FileVerifier {
 public:
  // Whether the file is readable, its size is `size_bytes`, and its SHA-256 equals its name. Blocks
  // while the file is hashed. Each version of a file is hashed only once.
  bool VerifyFile(const std::filesystem::path& path, uint64_t size_bytes);

  size_t hash_count() const { return hash_count_; }

 private:
  // The cached result for a file that is corrupt or that this process cannot seal.
  struct Entry {
    Mutex mutex;  // held during hashing
    std::string file_version ABSL_GUARDED_BY(mutex);
    bool is_valid ABSL_GUARDED_BY(mutex) = false;
  };

  std::shared_ptr<Entry> GetEntry(const std::filesystem::path& path);
  void EraseEntry(const std::filesystem::path& path);

  Mutex mutex_;
  std::map<std::filesystem::path, std::shared_ptr<Entry>> entries_ ABSL_GUARDED_BY(mutex_);
  std::atomic<size_t> hash_count_ = 0;
};

}  // namespace paddock
