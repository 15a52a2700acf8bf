#include "host/suite/android_file.h"

#include <absl/strings/match.h>
#include <elf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <optional>

#include "common/base/files.h"
#include "common/base/sha256.h"
#include "host/domain/android_build.h"
#include "host/suite/elf_library.h"
#include "host/suite/local_files.h"
#include "host/suite/zip_archive.h"

namespace paddock::cli {
namespace {

constexpr size_t kMaxAarLibraryCount = 256;
constexpr uint64_t kMaxAarLibraryBytes = uint64_t{1} << 30;  // the total, uncompressed
constexpr LazyRE2 kAarLibraryPath = {"jni/([\\w-]{1,32})/([^/]+\\.so)"};

struct AndroidAbi {
  std::string_view android_name;
  uint16_t elf_machine;
  std::string_view name;  // empty if there is no bionic runner for the ABI
};

constexpr auto kAndroidAbis = std::to_array<AndroidAbi>({{"arm64-v8a", EM_AARCH64, "arm64"},
                                                         {"x86_64", EM_X86_64, "x86_64"},
                                                         {"armeabi-v7a", EM_ARM, ""},
                                                         {"x86", EM_386, ""}});

absl::Status ExtractAarLibrary(ZipArchive& archive, const ZipArchive::Entry& entry,
                               AndroidLibrary* library) {
  const char* directory = std::getenv("TMPDIR");
  if (directory == nullptr || *directory == '\0') directory = "/tmp";
  const std::string context = fmt::format("cannot extract {} to TMPDIR={}", entry.name, directory);
  std::string path = fmt::format("{}/paddock-XXXXXX", directory);
  library->extracted_fd.Reset(mkostemp(path.data(), O_CLOEXEC));
  if (!library->extracted_fd) return SystemError(context);
  unlink(path.c_str());
  Sha256 hash;
  RETURN_IF_ERROR(archive.ReadEntry(entry, [&](std::string_view chunk) {
    hash.Add(chunk);
    return WithContext(context, WriteAll(library->extracted_fd.get(), chunk));
  }));
  library->path = fmt::format("/proc/self/fd/{}", library->extracted_fd.get());
  library->sha256 = hash.Finish();
  return absl::OkStatus();
}

absl::StatusOr<AndroidFile> ReadAar(const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(ZipArchive archive, ZipArchive::Open(path));
  AndroidFile file{.is_archive = true};
  std::vector<const ZipArchive::Entry*> library_entries;
  uint64_t total_bytes = 0;
  for (const ZipArchive::Entry& entry : archive.entries()) {
    std::string android_abi;
    std::string name;
    if (!RE2::FullMatch(entry.name, *kAarLibraryPath, &android_abi, &name)) continue;
    const auto abi = std::ranges::find(kAndroidAbis, android_abi, &AndroidAbi::android_name);
    if (abi == kAndroidAbis.end() || abi->name.empty()) {
      file.unsupported_abis.insert(android_abi);
      continue;
    }
    if (entry.size_bytes > kMaxAarLibraryBytes - total_bytes ||
        file.libraries.size() == kMaxAarLibraryCount) {
      return absl::InvalidArgumentError(
          fmt::format("the libraries in {} exceed the limit of {} files or {} MiB: extract those "
                      "that you need, and specify each .so",
                      path.string(), kMaxAarLibraryCount, kMaxAarLibraryBytes >> 20));
    }
    total_bytes += entry.size_bytes;
    file.libraries.push_back({.abi = std::string(abi->name), .name = name});
    library_entries.push_back(&entry);
  }
  for (size_t index = 0; index < library_entries.size(); ++index) {
    RETURN_IF_ERROR(ExtractAarLibrary(archive, *library_entries[index], &file.libraries[index]));
  }
  return file;
}

std::optional<AndroidFile> ReadSingleAndroidLibrary(const std::filesystem::path& path, int fd) {
  const std::optional<ElfLibrary> elf = ReadElfLibrary(fd);
  // An Android library links to bionic's libc.so. glibc's soname is libc.so.6.
  if (!elf || !std::ranges::contains(elf->needed_libraries, "libc.so")) return std::nullopt;
  const auto abi = std::ranges::find(kAndroidAbis, elf->machine, &AndroidAbi::elf_machine);
  if (abi == kAndroidAbis.end()) return std::nullopt;
  AndroidFile file;
  if (abi->name.empty()) {
    file.unsupported_abis.emplace(abi->android_name);
    return file;
  }
  // If a library file was renamed, its soname still identifies the runtime, and other libraries may
  // import it by that soname.
  const bool is_renamed_runtime =
      IsAndroidRuntimeLibrary(elf->soname) && !IsAndroidRuntimeLibrary(path.filename().string());
  file.libraries.push_back({.abi = std::string(abi->name),
                            .name = is_renamed_runtime ? elf->soname : path.filename().string(),
                            .path = path.string()});
  return file;
}

}  // namespace

absl::StatusOr<const AndroidFile*> ReadAndroidFile(const std::filesystem::path& path) {
  static std::map<std::string, std::optional<AndroidFile>> cache;
  ASSIGN_OR_RETURN(const OpenedFile opened, OpenLocalFile(path));
  const std::string key = FormatFileVersion(opened.info) + " " + path.string();
  if (!cache.contains(key)) {
    if (absl::EndsWithIgnoreCase(path.string(), ".aar") ||
        ReadUpTo(opened.fd.get(), 4).value_or("") == "PK\3\4") {
      ASSIGN_OR_RETURN(AndroidFile archive, ReadAar(path));
      cache[key] = std::move(archive);
    } else {
      cache[key] = ReadSingleAndroidLibrary(path, opened.fd.get());
    }
  }
  const std::optional<AndroidFile>& file = cache.at(key);
  return file ? &*file : nullptr;
}

}  // namespace paddock::cli
