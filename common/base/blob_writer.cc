#include "common/base/blob_writer.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <thread>

#include "common/base/files.h"
#include "common/base/text.h"

namespace paddock {
namespace {

// Every committed file has this mode and modification time, so a later modification is detectable.
constexpr mode_t kSealedMode = 0500;
constexpr time_t kSealedMtimeS = 1'000'000'000;
constexpr size_t kMinBytesForHashThread = 1 << 20;

absl::Status SetSealedTime(int fd) {
  const std::array<timespec, 2> times = {{{.tv_nsec = UTIME_NOW}, {.tv_sec = kSealedMtimeS}}};
  if (futimens(fd, times.data()) != 0) return SystemError("cannot set the modification time");
  return absl::OkStatus();
}

}  // namespace

BlobWriter::BlobWriter(std::filesystem::path path, UniqueFd fd)
    : path_(std::move(path)), fd_(std::move(fd)) {}

BlobWriter::~BlobWriter() { unlink(path_.c_str()); }

absl::StatusOr<std::unique_ptr<BlobWriter>> BlobWriter::Create(
    const std::filesystem::path& directory) {
  std::filesystem::path path = directory / ("part-" + GenerateRandomHex(8));
  ASSIGN_OR_RETURN(UniqueFd fd, OpenFile(path, O_WRONLY | O_CREAT | O_EXCL, kSealedMode));
  return std::unique_ptr<BlobWriter>(new BlobWriter(std::move(path), std::move(fd)));
}

void BlobWriter::RemoveTemporaryFiles(const std::filesystem::path& directory) {
  for (const std::string& name : ListDirectory(directory)) {
    if (!IsSha256(name)) RemoveTree(directory / name);
  }
}

absl::Status BlobWriter::Append(std::string_view data) {
  if (static_cast<double>(size_bytes_ + data.size()) > kMaxFileBytes) {
    return absl::ResourceExhaustedError("file size exceeds the limit of 64 GiB");
  }
  // Hashing and writing take similar time, so a large chunk is hashed and written in parallel.
  std::thread hash_thread;
  if (data.size() >= kMinBytesForHashThread) {
    hash_thread = std::thread([&] { hash_.Add(data); });
  } else {
    hash_.Add(data);
  }
  const absl::Status write_status = WriteAll(fd_.get(), data);
  if (hash_thread.joinable()) hash_thread.join();
  RETURN_IF_ERROR(write_status);
  // Start writeback now, so that the fsync in Commit has little data left to flush.
  sync_file_range(fd_.get(), static_cast<off_t>(size_bytes_), static_cast<off_t>(data.size()),
                  SYNC_FILE_RANGE_WRITE);
  size_bytes_ += data.size();
  return absl::OkStatus();
}

absl::StatusOr<std::string> BlobWriter::Commit(std::string_view expected_sha256) {
  std::string sha256 = hash_.Finish();
  if (!expected_sha256.empty() && sha256 != expected_sha256) {
    return absl::DataLossError("content does not match its hash: expected SHA-256 " +
                               std::string(expected_sha256) + ", computed " + sha256);
  }
  RETURN_IF_ERROR(SetSealedTime(fd_.get()));
  if (fsync(fd_.get()) != 0) return SystemError("cannot write");
  fd_.Reset();  // exec fails with ETXTBSY while the file is open for writing.
  if (rename(path_.c_str(), (path_.parent_path() / sha256).c_str()) != 0) {
    return SystemError("cannot rename " + path_.string());
  }
  return sha256;
}

bool BlobWriter::HasTemporaryFile() const { return access(path_.c_str(), F_OK) == 0; }

bool BlobWriter::IsIntact(const std::filesystem::path& path, uint64_t size_bytes) {
  struct stat info{};
  return stat(path.c_str(), &info) == 0 && static_cast<uint64_t>(info.st_size) == size_bytes &&
         info.st_mtime == kSealedMtimeS && (info.st_mode & 07777) == kSealedMode;
}

absl::Status BlobWriter::SealFile(int fd) {
  if (fchmod(fd, kSealedMode) != 0) return SystemError("cannot set the file mode");
  return SetSealedTime(fd);
}

}  // namespace paddock
