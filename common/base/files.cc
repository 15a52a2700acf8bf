#include "common/base/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "common/base/text.h"

namespace paddock {

absl::StatusOr<UniqueFd> OpenFile(const std::filesystem::path& path, int flags, mode_t mode) {
  UniqueFd fd(open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!fd) return SystemError("cannot open " + path.string());
  return fd;
}

absl::StatusOr<std::string> ReadUpTo(int fd, size_t max_bytes) {
  std::string data;
  size_t total_bytes = 0;
  while (total_bytes < max_bytes) {
    // Start small for sysfs files; most other reads are chunks of at most 1 MiB.
    if (total_bytes == data.size()) {
      data.resize(std::min(max_bytes,
                           total_bytes == 0 ? 4096 : std::max<size_t>(1 << 20, 2 * total_bytes)));
    }
    const ssize_t byte_count =
        TEMP_FAILURE_RETRY(read(fd, data.data() + total_bytes, data.size() - total_bytes));
    if (byte_count < 0) return SystemError("cannot read");
    if (byte_count == 0) break;
    total_bytes += byte_count;
  }
  data.resize(total_bytes);
  return data;
}

absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path, size_t max_bytes) {
  ASSIGN_OR_RETURN(const UniqueFd fd, OpenFile(path, O_RDONLY));
  absl::StatusOr<std::string> data = ReadUpTo(fd.get(), max_bytes + 1);
  if (!data.ok()) return WithContext(path, data.status());
  if (data->size() > max_bytes) {
    return absl::ResourceExhaustedError(
        fmt::format("{} is larger than the limit of {} bytes", path.string(), max_bytes));
  }
  return data;
}

absl::Status ForEachChunk(const std::filesystem::path& path,
                          const std::function<bool(std::string)>& consume) {
  ASSIGN_OR_RETURN(const UniqueFd file, OpenFile(path, O_RDONLY));
  while (true) {
    ASSIGN_OR_RETURN(std::string chunk, ReadUpTo(file.get(), kFileChunkBytes));
    if (chunk.empty() || !consume(std::move(chunk))) return absl::OkStatus();
  }
}

absl::Status WriteAll(int fd, std::string_view data) {
  while (!data.empty()) {
    const ssize_t byte_count = TEMP_FAILURE_RETRY(write(fd, data.data(), data.size()));
    if (byte_count < 0) return SystemError("cannot write");
    data.remove_prefix(byte_count);
  }
  return absl::OkStatus();
}

absl::Status ReplaceFile(const std::filesystem::path& path, std::string_view data) {
  const std::string temporary_path = path.string() + ".part-" + GenerateRandomHex(4);
  ASSIGN_OR_RETURN(const UniqueFd fd, OpenFile(temporary_path, O_WRONLY | O_CREAT | O_EXCL));
  absl::Status status = WriteAll(fd.get(), data);
  if (status.ok() && fsync(fd.get()) != 0) status = SystemError("cannot write");
  if (status.ok() && rename(temporary_path.c_str(), path.c_str()) != 0) {
    status = SystemError("cannot rename");
  }
  if (!status.ok()) unlink(temporary_path.c_str());
  return WithContext(path, status);
}

absl::Status CreatePrivateDirectory(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) return SystemError("cannot create the directory " + path.string(), error.value());
  struct stat info{};
  if (stat(path.c_str(), &info) != 0) return SystemError("cannot stat " + path.string());
  if (info.st_uid != geteuid()) {
    return absl::PermissionDeniedError(fmt::format(
        "{} belongs to user {}, not to user {}: remove it", path.string(), info.st_uid, geteuid()));
  }
  if ((info.st_mode & 0077) != 0 && chmod(path.c_str(), 0700) != 0) {
    return SystemError("cannot set mode 0700 on " + path.string());
  }
  return absl::OkStatus();
}

bool IsFileName(std::string_view name) {
  return !name.empty() && name != "." && name != ".." && name.size() <= 255 &&
         name.find_first_of(std::string_view("/\0", 2)) == std::string_view::npos;
}

std::vector<std::string> ListDirectory(const std::filesystem::path& directory) {
  std::vector<std::string> names;
  DIR* stream = opendir(directory.c_str());
  if (stream == nullptr) return names;
  while (const dirent* entry = readdir(stream)) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  closedir(stream);
  return names;
}

void RemoveTree(const std::filesystem::path& path) {
  // unlink removes symbolic links, so EISDIR implies a real directory.
  if (unlink(path.c_str()) == 0 || errno != EISDIR || rmdir(path.c_str()) == 0) return;
  chmod(path.c_str(), 0700);
  for (const std::string& name : ListDirectory(path)) RemoveTree(path / name);
  rmdir(path.c_str());
}

std::string FormatFileVersion(const struct stat& info) {
  return fmt::format("{} {} {} {}.{} {}.{}", info.st_dev, info.st_ino, info.st_size,
                     info.st_mtim.tv_sec, info.st_mtim.tv_nsec, info.st_ctim.tv_sec,
                     info.st_ctim.tv_nsec);
}

std::filesystem::path GetExecutablePath() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored);
}

}  // namespace paddock
