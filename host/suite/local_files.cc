#include "host/suite/local_files.h"

#include <fcntl.h>
#include <fmt/core.h>

#include "common/base/files.h"
#include "common/case/validation.h"

namespace paddock::cli {

absl::StatusOr<OpenedFile> OpenLocalFile(const std::filesystem::path& path) {
  const std::string& name = path.native();
  if (name.contains('\0')) return absl::InvalidArgumentError("a path cannot contain a NUL byte");
  // Without O_NONBLOCK, opening a named pipe waits for a writer.
  absl::StatusOr<UniqueFd> fd = OpenFile(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  if (!fd.ok()) return absl::InvalidArgumentError(GetMessage(fd.status()));
  OpenedFile file{*std::move(fd)};
  if (fstat(file.fd.get(), &file.info) != 0) {
    return absl::InvalidArgumentError(GetMessage(SystemError("cannot stat " + name)));
  }
  if (S_ISDIR(file.info.st_mode)) {
    return absl::InvalidArgumentError(name + " is a directory: specify a file");
  }
  if (!S_ISREG(file.info.st_mode)) {
    return absl::InvalidArgumentError(name +
                                      " is not a regular file: copy its content to a regular file");
  }
  if (static_cast<double>(file.info.st_size) > kMaxFileBytes) {
    return absl::InvalidArgumentError(
        fmt::format("{} is larger than the limit of {} GiB", name, kMaxFileBytes / (1 << 30)));
  }
  return file;
}

absl::StatusOr<std::filesystem::path> GetCanonicalDirectory(const std::filesystem::path& path) {
  if (path.native().contains('\0')) {
    return absl::InvalidArgumentError("a path cannot contain a NUL byte");
  }
  std::error_code error;
  std::filesystem::path canonical_path = canonical(path, error);
  if (error) {
    return absl::InvalidArgumentError(
        fmt::format("cannot open {}: {}", path.string(), error.message()));
  }
  if (!is_directory(canonical_path, error)) {
    return absl::InvalidArgumentError(path.string() + " is a file: specify a directory");
  }
  return canonical_path;
}

}  // namespace paddock::cli
