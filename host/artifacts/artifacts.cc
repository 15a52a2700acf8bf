#include "host/artifacts/artifacts.h"

#include <fmt/core.h>

#include "common/base/files.h"
#include "host/store/artifact_index.h"

namespace paddock {
namespace {

constexpr uintmax_t kMinFreeBytes = 256 << 20;
// A more recent partial file may still be in use by another host.
constexpr time_t kMaxPartialFileAgeS = 3600;
constexpr time_t kMaxCachedFileAgeS = time_t{7} * 24 * 3600;

}  // namespace

absl::Status CheckFreeSpace(const std::filesystem::path& directory) {
  std::error_code error;
  const std::filesystem::space_info disk = std::filesystem::space(directory, error);
  if (error || disk.available >= std::min(kMinFreeBytes, disk.capacity / 20)) {
    return absl::OkStatus();
  }
  return absl::ResourceExhaustedError(
      fmt::format("the daemon's disk is nearly full ({} MiB free at {}), so it rejects new jobs "
                  "and uploads: free some space, or set keep-raw-days and keep-files-days",
                  disk.available >> 20, directory.string()));
}

absl::StatusOr<std::unique_ptr<BlobWriter>> Artifacts::BeginUpload(
    const std::string& project) const {
  RETURN_IF_ERROR(CreatePrivateDirectory(directory_ / project));
  return BlobWriter::Create(directory_ / project);
}

absl::StatusOr<FileRef> Artifacts::CommitUpload(const std::string& project, BlobWriter* writer,
                                                const std::string& expected_sha256) const {
  ASSIGN_OR_RETURN(const std::string sha256, writer->Commit(expected_sha256));
  if (s3_client_) {
    RETURN_IF_ERROR(s3_client_->Put(project + "/" + sha256, directory_ / project / sha256, sha256));
  }
  RETURN_IF_ERROR(
      IndexFile(*store_, {project, sha256}, static_cast<int64_t>(writer->size_bytes())));
  FileRef file;
  file.set_sha256(sha256);
  file.set_size_bytes(static_cast<double>(writer->size_bytes()));
  return file;
}

absl::StatusOr<std::optional<int64_t>> Artifacts::GetFileSize(const std::string& project,
                                                              const std::string& sha256) const {
  if (!IsSha256(sha256)) return std::nullopt;
  ASSIGN_OR_RETURN(const std::optional<int64_t> size_bytes,
                   TouchIndexedFile(*store_, {project, sha256}));
  const bool is_stored =
      size_bytes &&
      (s3_client_ || verifier_.VerifyFile(directory_ / project / sha256, *size_bytes));
  return is_stored ? size_bytes : std::nullopt;
}

absl::StatusOr<std::filesystem::path> Artifacts::Fetch(const std::string& project,
                                                       const FileRef& file) const {
  ASSIGN_OR_RETURN(const std::optional<int64_t> size_bytes, GetFileSize(project, file.sha256()));
  if (!size_bytes) {
    return absl::FailedPreconditionError(
        fmt::format("file {} is not in the artifact store: upload it first. All hosts of a farm "
                    "must use the same --artifacts",
                    file.name()));
  }
  std::filesystem::path path = directory_ / project / file.sha256();
  if (!s3_client_ || verifier_.VerifyFile(path, *size_bytes)) return path;
  ASSIGN_OR_RETURN(const std::unique_ptr<BlobWriter> writer, BeginUpload(project));
  RETURN_IF_ERROR(s3_client_->Get(project + "/" + file.sha256(), writer.get()));
  RETURN_IF_ERROR(WithContext(file.name(), writer->Commit(file.sha256()).status()));
  return path;
}

absl::StatusOr<ClassLabels> Artifacts::ReadLabels(const std::string& project,
                                                  const FileRef& file) const {
  ASSIGN_OR_RETURN(const std::filesystem::path path, Fetch(project, file));
  const absl::StatusOr<std::string> text = ReadFile(path, kMaxLabelsBytes);
  RETURN_IF_ERROR(WithContext(file.name(), text.status()));
  absl::StatusOr<ClassLabels> labels = ParseClassLabels(*text);
  RETURN_IF_ERROR(WithContext(file.name(), labels.status()));
  return labels;
}

absl::Status Artifacts::Prune(int64_t unused_since_ms) const {
  const auto remove_file = [this](const FileKey& file) {
    RemoveTree(directory_ / file.project / file.sha256);
    return s3_client_ ? s3_client_->Remove(file.project + "/" + file.sha256) : absl::OkStatus();
  };
  for (size_t pruned_count = 1; pruned_count > 0;) {
    ASSIGN_OR_RETURN(pruned_count, PruneFiles(*store_, unused_since_ms, remove_file));
  }
  return absl::OkStatus();
}

void Artifacts::RemoveStaleFiles() const {
  for (const std::string& project : ListDirectory(directory_)) {
    for (const std::string& name : ListDirectory(directory_ / project)) {
      const std::filesystem::path path = directory_ / project / name;
      struct stat info{};
      if (lstat(path.c_str(), &info) != 0 || !S_ISREG(info.st_mode)) continue;
      const time_t age_s = time(nullptr) - info.st_ctime;
      if (IsSha256(name) ? s3_client_ && age_s > kMaxCachedFileAgeS
                         : name.starts_with("part-") && age_s > kMaxPartialFileAgeS) {
        RemoveTree(path);
      }
    }
  }
}

}  // namespace paddock
