#include "agent/device/system_files.h"

#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "agent/device/fields.h"
#include "common/base/files.h"

namespace paddock {

std::string GetCpuPath(std::string_view name) {
  return fmt::format("/sys/devices/system/cpu/{}", name);
}

std::string GetCpuPath(uint32_t cpu, std::string_view name) {
  return GetCpuPath(fmt::format("cpu{}/{}", cpu, name));
}

SystemFiles::SystemFiles(std::filesystem::path root) : root_(std::move(root)) {}

SystemFiles SystemFiles::CreateRecordingView(std::map<std::string, std::string>* contents) const {
  SystemFiles view = *this;
  view.recorded_contents_ = contents;
  return view;
}

std::filesystem::path SystemFiles::Path(std::string_view absolute_path) const {
  return root_ / std::filesystem::path(absolute_path).relative_path();
}

std::optional<std::string> SystemFiles::ReadRaw(std::string_view absolute_path) const {
  const std::filesystem::path path = Path(absolute_path);
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) return std::nullopt;
  absl::StatusOr<std::string> text = ReadFile(path, kMaxFileBytes);
  if (!text.ok()) return std::nullopt;
  if (recorded_contents_ != nullptr) (*recorded_contents_)[std::string(absolute_path)] = *text;
  return *std::move(text);
}

std::optional<std::string> SystemFiles::Read(std::string_view absolute_path) const {
  const std::optional<std::string> text = ReadRaw(absolute_path);
  if (!text) return std::nullopt;
  return TrimText(*text);
}

std::optional<int64_t> SystemFiles::ReadNumber(std::string_view absolute_path) const {
  int64_t number = 0;
  if (!absl::SimpleAtoi(Read(absolute_path).value_or(""), &number)) return std::nullopt;
  return number;
}

CpuSet SystemFiles::ReadCpus(std::string_view absolute_path) const {
  constexpr size_t kMaxListBytes = 5 * CpuSet::kMaxCpus;
  const std::string list = Read(absolute_path).value_or("");
  return list.size() > kMaxListBytes ? CpuSet() : CpuSet::ParseList(list).value_or(CpuSet());
}

std::vector<std::string> SystemFiles::List(std::string_view directory) const {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(Path(directory), error), end;
       !error && entry != end; entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace paddock
