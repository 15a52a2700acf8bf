#include "agent/workload/system_libraries.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "common/base/files.h"
#include "common/case/delegation.h"

namespace paddock {
namespace {

constexpr const char* kCxxLibraryName = "libstdc++.so.6";

// Returns the highest number that follows `prefix` in the file, or 0.
long FindHighestVersion(const std::filesystem::path& path, std::string_view prefix) {
  constexpr size_t kMaxLibraryBytes = 64 << 20;
  const absl::StatusOr<std::string> content = ReadFile(path, kMaxLibraryBytes);
  if (!content.ok()) return 0;
  long highest = 0;
  for (size_t index = content->find(prefix); index != std::string::npos;
       index = content->find(prefix, index + 1)) {
    highest = std::max(highest, std::strtol(content->c_str() + index + prefix.size(), nullptr, 10));
  }
  return highest;
}

bool IsAtLeastAsNew(const std::filesystem::path& system_library,
                    const std::filesystem::path& pack_library, std::string_view version_prefix) {
  const long pack_version = FindHighestVersion(pack_library, version_prefix);
  return pack_version > 0 && FindHighestVersion(system_library, version_prefix) >= pack_version;
}

// `library_directory` contains the system's loader. Without a merged /usr, libstdc++ is in the
// corresponding directory under /usr.
bool HasNewerCxxLibrary(const std::filesystem::path& directory, const std::filesystem::path& root,
                        const std::filesystem::path& library_directory) {
  return std::ranges::any_of(
      std::vector{library_directory, root / "usr" / library_directory.lexically_relative(root)},
      [&](const std::filesystem::path& candidate) {
        return IsAtLeastAsNew(candidate / kCxxLibraryName, directory / kCxxLibraryName,
                              "GLIBCXX_3.4.");
      });
}

}  // namespace

bool LoadsDeviceDriver(const Plan& plan) {
  const Case& spec = plan.case_();
  return RequestsAccelerator(spec) && spec.accelerator() != "xnnpack" && !spec.has_pack() &&
         !spec.has_tool() && !plan.pack().command().empty() &&
         plan.pack().command(0).starts_with("./ld-linux");
}

absl::Status PreferNewerSystemLibraries(const std::filesystem::path& directory,
                                        const std::string& loader_name,
                                        const std::filesystem::path& root) {
  std::error_code error;
  std::filesystem::path loader = std::filesystem::canonical(root / "lib64" / loader_name, error);
  if (error) loader = std::filesystem::canonical(root / "lib" / loader_name, error);
  if (error) return absl::OkStatus();  // The system has no glibc.

  const std::filesystem::path pack_loader = directory / loader_name;
  // Since glibc 2.33 the loader contains the text of its --version. An older loader counts as
  // version 0.
  if (!IsAtLeastAsNew(loader, pack_loader, "release version 2.")) return absl::OkStatus();
  std::vector<std::string> replaced_names = {loader_name,  "libc.so.6",       "libm.so.6",
                                             "libdl.so.2", "libpthread.so.0", "librt.so.1"};
  if (HasNewerCxxLibrary(directory, root, loader.parent_path())) {
    replaced_names.insert(replaced_names.end(), {kCxxLibraryName, "libgcc_s.so.1"});
  }
  for (const std::string& name : replaced_names) std::filesystem::remove(directory / name, error);
  if (symlink(loader.c_str(), pack_loader.c_str()) == 0) return absl::OkStatus();
  return SystemError("cannot link " + loader.string() + " into the working directory");
}

void AppendInheritedLibraryPath(std::vector<std::string>* arguments) {
  const char* inherited = std::getenv("LD_LIBRARY_PATH");
  const auto option = std::ranges::find(*arguments, "--library-path");
  if (inherited == nullptr || *inherited == '\0' || arguments->end() - option < 2) return;
  option[1] += std::string(":") + inherited;
}

}  // namespace paddock
