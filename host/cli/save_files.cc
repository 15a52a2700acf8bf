#include "host/cli/save_files.h"

#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/base/files.h"
#include "common/base/sha256.h"
#include "common/base/text.h"
#include "host/cli/output.h"
#include "host/report/table.h"

namespace paddock::cli {
namespace {

constexpr size_t kMaxSavedNameBytes = 240;
constexpr size_t kMaxListedFileCount = 5;

// Converts `raw_name` to one path component. Unless `allow_hidden` is set, prepends "_" to a name
// that starts with ".", so that a device cannot create a hidden file such as .profile.
std::string SanitizeFileName(const std::string& raw_name, bool allow_hidden = false) {
  std::string name = SanitizeUtf8(raw_name);
  std::ranges::replace_if(
      name, [](char c) { return c == '/' || c == '\\' || absl::ascii_iscntrl(c); }, '_');
  if (name.empty() || name == "." || name == ".." || (name.front() == '.' && !allow_hidden)) {
    name.insert(0, "_");
  }
  size_t end = std::min(name.size(), kMaxSavedNameBytes);
  while ((name[end] & 0xc0) == 0x80) --end;  // Do not split a UTF-8 sequence.
  return name.substr(0, end);
}

// One level of subdirectories: device, case or round. A level with a single entry is omitted.
class DirectoryLevel {
 public:
  void Add(const std::string& id, const std::string& name) {
    if (names_.emplace(id, name).second) ++use_counts_[name];
  }
  std::string GetDirectoryName(const std::string& id) const {
    if (names_.size() < 2) return "";
    const std::string& name = names_.at(id);
    return SanitizeFileName(use_counts_.at(name) > 1 ? name + "-" + id : name);
  }

 private:
  std::map<std::string, std::string> names_;  // by id
  std::map<std::string, int> use_counts_;     // by name
};

// Returns the id and name of the result's directory at each level.
std::vector<std::pair<std::string, std::string>> GetPathComponents(const Result& result) {
  const Device& device = result.device();
  return {{device.id().empty() ? device.serial() : device.id(), SanitizeFileName(device.serial())},
          {std::to_string(result.case_index() + 1), SanitizeFileName(result.case_().name())},
          {std::to_string(result.round()), fmt::format("round-{}", result.round())}};
}

absl::Status DownloadToFile(FarmClient& farm, const FileRef& file,
                            const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(const UniqueFd fd, OpenFile(path, O_WRONLY | O_CREAT | O_EXCL, 0666));
  Sha256 hash;
  RETURN_IF_ERROR(farm.Download(file, [&](const std::string& chunk) {
    hash.Add(chunk);
    return WriteAll(fd.get(), chunk);
  }));
  if (hash.Finish() != file.sha256()) {
    return absl::DataLossError("the downloaded content does not match its hash");
  }
  return fsync(fd.get()) == 0 ? absl::OkStatus() : SystemError("cannot write " + path.string());
}

}  // namespace

Option BuildOutputDirectoryOption() {
  return {"output-dir", "DIR", "directory for result files (default: paddock-out/JOB)"};
}

absl::Status CheckOutputDirectory(const Arguments& arguments) {
  for (const std::string& directory : arguments.Values("output-dir")) {
    if (absl::StripAsciiWhitespace(directory).empty()) {
      return absl::InvalidArgumentError("--output-dir: a value is empty");
    }
    if (arguments.Has("detach")) {
      return absl::InvalidArgumentError(
          "--detach does not wait for files: pass --output-dir to paddock watch");
    }
    std::error_code ignored;
    if (std::filesystem::exists(directory, ignored) &&
        !std::filesystem::is_directory(directory, ignored)) {
      return absl::InvalidArgumentError(
          fmt::format("--output-dir: {} is a file: specify a directory", directory));
    }
  }
  return absl::OkStatus();
}

std::vector<ResultFile> ListResultFiles(const Job& job) {
  // Include results without files, so that a failure on one device does not change the paths of the
  // other devices' files.
  std::vector<DirectoryLevel> levels(3);
  for (const Result& result : job.results()) {
    auto level = levels.begin();
    for (const auto& [id, name] : GetPathComponents(result)) (level++)->Add(id, name);
  }
  std::vector<ResultFile> files;
  std::set<std::filesystem::path> used_paths;
  for (const Result& result : job.results()) {
    std::filesystem::path directory;
    auto level = levels.begin();
    for (const auto& [id, name] : GetPathComponents(result)) {
      directory /= (level++)->GetDirectoryName(id);
    }
    for (const FileRef& file : result.files()) {
      const bool is_requested =
          std::ranges::any_of(result.case_().pull(), [&](const std::string& pull_path) {
            return std::filesystem::path(pull_path).filename() == file.name();
          });
      const std::string name = SanitizeFileName(file.name(), is_requested);
      std::filesystem::path path = directory / name;
      for (int copy_number = 2; !used_paths.insert(path).second; ++copy_number) {
        path = directory / fmt::format("{}-{}", copy_number, name);
      }
      files.push_back({file, path});
    }
  }
  return files;
}

absl::Status SaveFile(FarmClient& farm, const FileRef& file, const std::filesystem::path& path) {
  std::error_code error;
  create_directories(path.parent_path(), error);
  if (error) return SystemError("cannot create its directory", error.value());
  const std::filesystem::path temporary_path =
      path.parent_path() / (".paddock-" + GenerateRandomHex(8));
  absl::Status status = DownloadToFile(farm, file, temporary_path);
  if (status.ok() && rename(temporary_path.c_str(), path.c_str()) != 0) {
    status = SystemError("cannot rename the temporary file");
  }
  if (!status.ok()) remove(temporary_path, error);
  return status;
}

Exit SaveFiles(FarmClient& farm, const Job& job, const Arguments& arguments, Exit exit) {
  const std::filesystem::path directory = arguments.Has("output-dir")
                                              ? arguments.Values("output-dir").front()
                                              : "paddock-out/" + SanitizeFileName(job.job());
  const auto print_line = [&](const std::string& line) {
    arguments.Has("json") ? PrintNote(line)
                          : Print(EscapeControlCharacters(line) + "\n").IgnoreError();
  };
  const std::vector<ResultFile> files = ListResultFiles(job);
  for (const auto& [file, path] : files) {
    if (const absl::Status status = SaveFile(farm, file, directory / path); !status.ok()) {
      PrintNote(fmt::format("{} was not saved: {}; try paddock show {} --output-dir DIR",
                            (directory / path).string(), GetMessage(status), job.job()));
      return Exit::kFarmError;
    }
    if (files.size() <= kMaxListedFileCount) print_line("Saved " + (directory / path).string());
  }
  if (files.size() > kMaxListedFileCount) {
    print_line(
        fmt::format("Saved {} under {}", FormatCount(files.size(), "file"), directory.string()));
  }
  return exit;
}

}  // namespace paddock::cli
