#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"
#include "common/base/unique_fd.h"

namespace paddock {

inline constexpr double kMaxFileBytes = 64.0 * (1 << 30);

// open(2) with O_CLOEXEC.
absl::StatusOr<UniqueFd> OpenFile(const std::filesystem::path& path, int flags, mode_t mode = 0600);

// Reads up to `max_bytes`. A shorter result means end of file.
absl::StatusOr<std::string> ReadUpTo(int fd, size_t max_bytes);

// Returns the file's content, or RESOURCE_EXHAUSTED if it exceeds `max_bytes`.
absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path,
                                     size_t max_bytes = 16 << 20);

// The chunk size of file transfers.
inline constexpr size_t kFileChunkBytes = 256 << 10;

// Calls `consume` with each chunk of the file, until `consume` returns false.
absl::Status ForEachChunk(const std::filesystem::path& path,
                          const std::function<bool(std::string)>& consume);

absl::Status WriteAll(int fd, std::string_view data);

// Replaces the file atomically and durably: readers see either the old or the new content.
absl::Status ReplaceFile(const std::filesystem::path& path, std::string_view data);

// Creates the directory and its parents, and removes group and other permissions from it. Fails if
// another user owns it.
absl::Status CreatePrivateDirectory(const std::filesystem::path& path);

// Whether `name` is a valid directory entry name other than "." and "..".
bool IsFileName(std::string_view name);

// Returns the directory's entry names in unspecified order; empty if it cannot be read.
std::vector<std::string> ListDirectory(const std::filesystem::path& directory);

// Recursively deletes `path`, including read-only subdirectories. Ignores errors.
void RemoveTree(const std::filesystem::path& path);

// Formats the device, inode, size and timestamps, which change whenever the file is modified.
std::string FormatFileVersion(const struct stat& info);

// Returns the path of this process's executable.
std::filesystem::path GetExecutablePath();

}  // namespace paddock
