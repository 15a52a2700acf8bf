#include "host/artifacts/file_verifier.h"

#include <fcntl.h>
#include <unistd.h>

#include <optional>

#include "common/base/blob_writer.h"
#include "common/base/files.h"

namespace paddock {
namespace {

// A file can change while it is being hashed, because of an upload or because another host seals
// it.
constexpr int kMaxHashAttempts = 3;

bool IsSealedAndReadable(const std::filesystem::path& path, uint64_t size_bytes) {
  return BlobWriter::IsIntact(path, size_bytes) && access(path.c_str(), R_OK) == 0;
}

// Returns nullopt if `path` is not a regular file of `size_bytes` bytes.
std::optional<std::string> ReadFileVersion(const std::filesystem::path& path, uint64_t size_bytes) {
  struct stat info{};
  if (stat(path.c_str(), &info) != 0 || !S_ISREG(info.st_mode) ||
      static_cast<uint64_t>(info.st_size) != size_bytes) {
    return std::nullopt;
  }
  return FormatFileVersion(info);
}

}  // namespace

bool FileVerifier::VerifyFile(const std::filesystem::path& path, uint64_t size_bytes) {
  if (IsSealedAndReadable(path, size_bytes)) return true;
  if (!ReadFileVersion(path, size_bytes)) return false;
  const std::shared_ptr<Entry> entry = GetEntry(path);
  const MutexLock lock(entry->mutex);
  for (int attempt = 0; attempt < kMaxHashAttempts; ++attempt) {
    if (IsSealedAndReadable(path, size_bytes)) {
      EraseEntry(path);
      return true;
    }
    const std::optional<std::string> version = ReadFileVersion(path, size_bytes);
    if (!version) return false;
    if (*version == entry->file_version) return entry->is_valid;

    ++hash_count_;
    const absl::StatusOr<std::string> sha256 = ComputeFileSha256(path);
    if (!sha256.ok()) return false;  // Not cached: a read error can be transient.
    if (ReadFileVersion(path, size_bytes) != version) continue;
    entry->file_version = *version;
    entry->is_valid = *sha256 == path.filename().string();
    if (!entry->is_valid) return false;

    // Do not modify the target of a symbolic link, which the daemon does not own.
    const absl::StatusOr<UniqueFd> fd = OpenFile(path, O_RDONLY | O_NOFOLLOW);
    if (!fd.ok() || !BlobWriter::SealFile(fd->get()).ok()) return true;
    if (IsSealedAndReadable(path, size_bytes)) {
      EraseEntry(path);
    } else {
      // The seal did not persist: this file system silently ignores the mode or modification time.
      entry->file_version = ReadFileVersion(path, size_bytes).value_or("");
    }
    return true;
  }
  return false;
}

std::shared_ptr<FileVerifier::Entry> FileVerifier::GetEntry(const std::filesystem::path& path) {
  const MutexLock lock(mutex_);
  std::shared_ptr<Entry>& entry = entries_[path];
  if (!entry) entry = std::make_shared<Entry>();
  return entry;
}

void FileVerifier::EraseEntry(const std::filesystem::path& path) {
  const MutexLock lock(mutex_);
  entries_.erase(path);
}

}  // namespace paddock
