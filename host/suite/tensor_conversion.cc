#include "host/suite/tensor_conversion.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>
#include <tuple>

#include "common/base/files.h"
#include "common/base/npy_writer.h"
#include "common/base/text.h"
#include "common/case/validation.h"
#include "host/model/onnx_value.h"
#include "host/suite/local_files.h"
#include "host/suite/zip_archive.h"

namespace paddock::cli {
namespace {

constexpr uint64_t kMaxNpzTotalBytes = uint64_t{4} << 30;

struct ConversionCache {
  // By the source's path, its version and the requested name.
  std::map<std::tuple<std::string, std::string, std::string>, std::vector<ConvertedTensor>> tensors;
  std::set<std::string> embedded_name_paths;
  std::vector<UniqueFd> files;
};

ConversionCache& GetConversionCache() {
  static ConversionCache cache;
  return cache;
}

// The file has no directory entry, so it is deleted when the process ends, even after a crash. A
// suite can need thousands of these files, which exceeds the usual soft limit on descriptors.
absl::StatusOr<int> CreateUnlinkedFile() {
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < limit.rlim_max) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
  const char* variable = std::getenv("TMPDIR");
  const std::string directory = variable == nullptr || *variable == '\0' ? "/tmp" : variable;
  std::string path = directory + "/paddock-tensor-XXXXXX";
  UniqueFd file(mkostemp(path.data(), O_CLOEXEC));
  if (file.get() < 0) {
    return SystemError("cannot create a temporary file in " + directory + " (set TMPDIR)");
  }
  unlink(path.c_str());
  return GetConversionCache().files.emplace_back(std::move(file)).get();
}

absl::Status AppendToConvertedFile(int fd, std::string_view bytes) {
  return WithContext("writing a temporary file (set TMPDIR)", WriteAll(fd, bytes));
}

ConvertedTensor DescribeConvertedFile(const std::string& tensor_name, std::string file_name,
                                      int fd) {
  std::ranges::replace(file_name, '/', '_');
  return {SanitizeUtf8(tensor_name), SanitizeUtf8(file_name), fmt::format("/proc/self/fd/{}", fd)};
}

absl::StatusOr<std::vector<ConvertedTensor>> ConvertPbFile(const std::filesystem::path& path,
                                                           const OpenedFile& file,
                                                           const std::string& tensor_name) {
  const auto size_bytes = static_cast<size_t>(file.info.st_size);
  if (size_bytes >= kMaxTensorFileBytes) {
    return absl::InvalidArgumentError(
        fmt::format("{} has {} bytes; a .pb file must be under 2 GiB: use a smaller tensor",
                    path.string(), size_bytes));
  }
  ASSIGN_OR_RETURN(const std::string bytes, ReadUpTo(file.fd.get(), size_bytes));
  const absl::StatusOr<OnnxValue> value = ConvertOnnxValue(bytes);
  RETURN_IF_ERROR(WithContext(path.string(), value.status()));
  ASSIGN_OR_RETURN(const int fd, CreateUnlinkedFile());
  RETURN_IF_ERROR(AppendToConvertedFile(fd, value->npy_bytes));
  const ConvertedTensor tensor = DescribeConvertedFile(
      tensor_name.empty() ? value->name : tensor_name, path.filename().string() + ".npy", fd);
  if (tensor_name.empty()) GetConversionCache().embedded_name_paths.insert(tensor.path);
  return std::vector{tensor};
}

std::string GetArrayName(const ZipArchive::Entry& entry) {
  return entry.name.substr(0, entry.name.size() - std::string_view(".npy").size());
}

// numpy.savez names its positional arguments arr_0, arr_1 and so on.
bool IsUnnamedArray(const ZipArchive::Entry& entry) {
  const std::string name = GetArrayName(entry);
  return name.size() > 4 && name.starts_with("arr_") &&
         std::ranges::all_of(name.substr(4), absl::ascii_isdigit);
}

// Returns the entries that `tensor_name` selects.
absl::StatusOr<std::vector<ZipArchive::Entry>> SelectArrays(std::vector<ZipArchive::Entry> entries,
                                                            const std::string& tensor_name) {
  std::erase_if(entries,
                [](const ZipArchive::Entry& entry) { return !entry.name.ends_with(".npy"); });
  if (entries.empty()) {
    return absl::InvalidArgumentError("it contains no .npy array: write it with numpy.savez");
  }
  if (const auto named = std::ranges::find(entries, tensor_name, GetArrayName);
      !tensor_name.empty() && named != entries.end()) {
    return std::vector{*named};
  }
  if (std::ssize(entries) > kMaxFilesInCase) {
    return absl::InvalidArgumentError(
        fmt::format("it has {} arrays; the limit is {}: save only those that the model needs",
                    entries.size(), kMaxFilesInCase));
  }
  // An archive can list arr_1 before arr_0, or arr_10 before arr_2.
  std::ranges::stable_sort(entries, [](const ZipArchive::Entry& a, const ZipArchive::Entry& b) {
    const auto get_key = [](const ZipArchive::Entry& entry) {
      const std::string name = IsUnnamedArray(entry) ? entry.name : "";
      return std::make_tuple(name.size(), name);
    };
    return get_key(a) < get_key(b);
  });
  if (tensor_name.empty() || entries.size() == 1 || std::ranges::all_of(entries, IsUnnamedArray)) {
    return entries;
  }
  const auto append_name = [](std::string* text, const ZipArchive::Entry& entry) {
    *text += SanitizeUtf8(GetArrayName(entry));
  };
  return absl::InvalidArgumentError(
      fmt::format("it has no array \"{0}\", only {1}: remove \"{0}=\" to match them by name",
                  tensor_name, absl::StrJoin(entries, ", ", append_name)));
}

// ZipArchive::ReadEntry stops at an entry's declared size, so this bounds the decompressed data.
absl::Status CheckArraySizes(const std::vector<ZipArchive::Entry>& entries) {
  uint64_t total_bytes = 0;
  for (const ZipArchive::Entry& entry : entries) {
    total_bytes += entry.size_bytes;
    if (entry.size_bytes == 0 || entry.size_bytes > kMaxTensorFileBytes ||
        total_bytes > kMaxNpzTotalBytes) {
      return absl::InvalidArgumentError(fmt::format(
          "{} has {} bytes when decompressed; an array must have 1 byte to 2 GiB, and all arrays "
          "at most 4 GiB: save smaller arrays with numpy.savez",
          SanitizeUtf8(entry.name), entry.size_bytes));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<ConvertedTensor>> ConvertNpzFile(const std::filesystem::path& path,
                                                            const std::string& tensor_name) {
  ASSIGN_OR_RETURN(ZipArchive archive, ZipArchive::Open(path));
  const auto selected = SelectArrays(archive.entries(), tensor_name);
  RETURN_IF_ERROR(WithContext(path.string(), selected.status()));
  const std::vector<ZipArchive::Entry>& entries = *selected;
  RETURN_IF_ERROR(WithContext(path.string(), CheckArraySizes(entries)));
  const auto extract_entry = [&](const ZipArchive::Entry& entry, int fd) {
    return archive.ReadEntry(
        entry, [&](std::string_view chunk) { return AppendToConvertedFile(fd, chunk); });
  };
  const std::string archive_name = path.filename();
  if (!tensor_name.empty() && entries.size() > 1) {
    ASSIGN_OR_RETURN(const int fd, CreateUnlinkedFile());
    RETURN_IF_ERROR(
        AppendToConvertedFile(fd, FormatNpyHeader(kNpyContainerDtype, {std::ssize(entries)})));
    for (const ZipArchive::Entry& entry : entries) RETURN_IF_ERROR(extract_entry(entry, fd));
    return std::vector{DescribeConvertedFile(tensor_name, archive_name + ".npy", fd)};
  }
  std::vector<ConvertedTensor> tensors;
  for (const ZipArchive::Entry& entry : entries) {
    ASSIGN_OR_RETURN(const int fd, CreateUnlinkedFile());
    RETURN_IF_ERROR(extract_entry(entry, fd));
    const bool uses_array_name = tensor_name.empty() && !IsUnnamedArray(entry);
    tensors.push_back(DescribeConvertedFile(uses_array_name ? GetArrayName(entry) : tensor_name,
                                            archive_name + ":" + entry.name, fd));
  }
  return tensors;
}

bool HasTensorFileSuffix(const std::filesystem::path& path, std::string_view suffix) {
  return absl::AsciiStrToLower(path.extension().string()) == suffix;
}

}  // namespace

bool RequiresTensorConversion(const std::filesystem::path& path) {
  return HasTensorFileSuffix(path, ".npz") || HasTensorFileSuffix(path, ".pb");
}

absl::StatusOr<std::vector<ConvertedTensor>> ConvertTensorFile(const std::filesystem::path& path,
                                                               const std::string& tensor_name) {
  ASSIGN_OR_RETURN(const OpenedFile file, OpenLocalFile(path));
  if (file.info.st_size == 0) {
    return absl::InvalidArgumentError(path.string() + " is empty: copy or download it again");
  }
  std::vector<ConvertedTensor>& tensors =
      GetConversionCache().tensors[{path.string(), FormatFileVersion(file.info), tensor_name}];
  if (tensors.empty()) {
    ASSIGN_OR_RETURN(tensors, HasTensorFileSuffix(path, ".npz")
                                  ? ConvertNpzFile(path, tensor_name)
                                  : ConvertPbFile(path, file, tensor_name));
  }
  return tensors;
}

bool HasEmbeddedTensorName(const std::string& converted_path) {
  return GetConversionCache().embedded_name_paths.contains(converted_path);
}

}  // namespace paddock::cli
