#include "host/daemon/backup.h"

#include "common/base/blob_writer.h"
#include "common/base/files.h"

namespace paddock {
namespace {

absl::Status CopyAndVerifyFile(const std::filesystem::path& source,
                               const std::filesystem::path& directory) {
  RETURN_IF_ERROR(CreatePrivateDirectory(directory));
  ASSIGN_OR_RETURN(const std::unique_ptr<BlobWriter> writer, BlobWriter::Create(directory));
  absl::Status write_status;
  RETURN_IF_ERROR(ForEachChunk(source, [&](const std::string& chunk) {
    write_status = writer->Append(chunk);
    return write_status.ok();
  }));
  RETURN_IF_ERROR(write_status);
  return writer->Commit(source.filename().string()).status();
}

bool IsFileMissing(const std::filesystem::path& path) {
  std::error_code error;
  return std::filesystem::status(path, error).type() == std::filesystem::file_type::not_found;
}

}  // namespace

absl::Status BackUp(Database* database, const std::filesystem::path& artifact_directory,
                    const std::filesystem::path& target) {
  if (!ListDirectory(target).empty()) {
    return absl::InvalidArgumentError(target.string() + " is not empty: specify a new directory");
  }
  RETURN_IF_ERROR(CreatePrivateDirectory(target));
  // Back up the database first, so that every file that it references exists when the files are
  // copied.
  RETURN_IF_ERROR(database->BackUp(target));
  for (const std::string& project : artifact_directory.empty()
                                        ? std::vector<std::string>()
                                        : ListDirectory(artifact_directory)) {
    for (const std::string& name : ListDirectory(artifact_directory / project)) {
      if (!IsSha256(name)) continue;
      const std::filesystem::path source = artifact_directory / project / name;
      const absl::Status copy_status = CopyAndVerifyFile(source, target / "files" / project);
      // The daemon may prune a file during the backup.
      if (!copy_status.ok() && !IsFileMissing(source)) return WithContext(source, copy_status);
    }
  }
  sync();
  return absl::OkStatus();
}

}  // namespace paddock
