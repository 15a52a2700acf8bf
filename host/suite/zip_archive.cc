#include "host/suite/zip_archive.h"

#include <fmt/core.h>
#include <minizip/unzip.h>

#include <array>

#include "common/base/files.h"

namespace paddock::cli {

ZipArchive::ZipArchive(const std::filesystem::path& path)
    : path_(path), handle_(unzOpen64(path.c_str()), unzClose) {}

absl::StatusOr<ZipArchive> ZipArchive::Open(const std::filesystem::path& path) {
  constexpr uint64_t kMaxEntryCount = 65535;
  ZipArchive archive(path);
  unzFile handle = archive.handle_.get();
  unz_global_info64 archive_info{};
  if (handle == nullptr || unzGetGlobalInfo64(handle, &archive_info) != UNZ_OK) {
    return archive.MakeCorruptionError("it has no central directory");
  }
  if (archive_info.number_entry > kMaxEntryCount) {
    return absl::InvalidArgumentError(
        fmt::format("{} has {} entries; the limit is {}: extract the files that you need",
                    path.string(), archive_info.number_entry, kMaxEntryCount));
  }
  for (uint64_t index = 0; index < archive_info.number_entry; ++index) {
    unz_file_info64 info{};
    std::array<char, 1024> name{};  // A longer name is truncated.
    if ((index == 0 ? unzGoToFirstFile(handle) : unzGoToNextFile(handle)) != UNZ_OK ||
        unzGetCurrentFileInfo64(handle, &info, name.data(), name.size() - 1, nullptr, 0, nullptr,
                                0) != UNZ_OK) {
      return archive.MakeCorruptionError("its central directory is corrupt");
    }
    archive.entries_.push_back({name.data(), info.uncompressed_size, unzGetOffset64(handle)});
  }
  return archive;
}

absl::Status ZipArchive::ReadEntry(const Entry& entry,
                                   const std::function<absl::Status(std::string_view)>& consume) {
  unzFile handle = handle_.get();
  if (unzSetOffset64(handle, entry.directory_offset) != UNZ_OK ||
      unzOpenCurrentFile(handle) != UNZ_OK) {
    return MakeCorruptionError(entry.name + " has an invalid header or compression method");
  }
  std::string chunk(kFileChunkBytes, '\0');
  for (uint64_t remaining_bytes = entry.size_bytes; remaining_bytes > 0;) {
    const int read_bytes = unzReadCurrentFile(handle, chunk.data(), kFileChunkBytes);
    if (read_bytes <= 0 || static_cast<uint64_t>(read_bytes) > remaining_bytes) {
      return MakeCorruptionError(entry.name + " cannot be decompressed");
    }
    RETURN_IF_ERROR(consume({chunk.data(), static_cast<size_t>(read_bytes)}));
    remaining_bytes -= read_bytes;
  }
  if (unzCloseCurrentFile(handle) != UNZ_OK) {
    return MakeCorruptionError(entry.name + " has a wrong checksum");
  }
  return absl::OkStatus();
}

absl::Status ZipArchive::MakeCorruptionError(std::string_view cause) const {
  return absl::InvalidArgumentError(fmt::format(
      "{} is not a valid zip archive ({}): copy or download it again", path_.string(), cause));
}

}  // namespace paddock::cli
