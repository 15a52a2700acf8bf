#include "agent/process/proc_files.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <cstdlib>

#include "common/base/files.h"

namespace paddock {
namespace {

std::vector<pid_t> ListNumericEntries(const std::string& directory) {
  std::vector<pid_t> ids;
  for (const std::string& name : ListDirectory(directory)) {
    if (pid_t id = 0; absl::SimpleAtoi(name, &id)) ids.push_back(id);
  }
  return ids;
}

}  // namespace

std::optional<TaskStat> ParseTaskStat(std::string_view line) {
  // The name can contain spaces and parentheses, so fields are counted from the last ')'.
  const size_t open = line.find('(');
  const size_t close = line.rfind(") ");
  if (close == std::string_view::npos || open >= close) return std::nullopt;
  const std::string_view rest = line.substr(close + 2);
  const std::vector<absl::string_view> fields =
      absl::StrSplit(absl::string_view(rest.data(), rest.size()), ' ');
  // `field_number` is as in proc(5); `fields` starts at field 3, the state.
  const auto get_field = [&](size_t field_number) { return fields[field_number - 3]; };

  TaskStat stat{.name = std::string(line.substr(open + 1, close - open - 1))};
  if (fields.size() < 37 || !absl::SimpleAtoi(get_field(4), &stat.parent) ||
      !absl::SimpleAtoi(get_field(39), &stat.cpu)) {
    return std::nullopt;
  }
  // Fields 14 to 17 are utime, stime, cutime and cstime.
  for (size_t number = 14; number <= 17; ++number) {
    if (double ticks = 0; absl::SimpleAtod(get_field(number), &ticks)) stat.cpu_ticks += ticks;
  }
  stat.is_runnable = get_field(3) == "R";
  // An exited main thread is reported as a zombie while other threads still run.
  stat.exited = (get_field(3) == "Z" || get_field(3) == "X") &&
                (get_field(20) == "1" || get_field(20) == "0");
  return stat;
}

std::optional<TaskStat> ReadTaskStat(pid_t process, pid_t thread) {
  return ParseTaskStat(
      ReadFile(fmt::format("/proc/{}/task/{}/stat", process, thread)).value_or(""));
}

double ReadCpuTicks(pid_t process) {
  const std::string line = ReadFile(fmt::format("/proc/{}/stat", process)).value_or("");
  return ParseTaskStat(line).value_or(TaskStat()).cpu_ticks;
}

std::vector<pid_t> ListProcesses() { return ListNumericEntries("/proc"); }

std::vector<pid_t> ListThreads(pid_t process) {
  return ListNumericEntries(fmt::format("/proc/{}/task", process));
}

bool HasEnvironmentEntry(pid_t process, const std::string& entry) {
  const std::string entries = ReadFile(fmt::format("/proc/{}/environ", process)).value_or("");
  return ('\0' + entries).find('\0' + entry + '\0') != std::string::npos;
}

std::optional<uint64_t> ReadPeakResidentKib(pid_t process) {
  constexpr std::string_view kLabel = "\nVmHWM:";
  const std::string status = ReadFile(fmt::format("/proc/{}/status", process)).value_or("");
  const size_t label_index = status.find(kLabel);
  if (label_index == std::string::npos) return std::nullopt;
  return std::strtoull(status.c_str() + label_index + kLabel.size(), nullptr, 10);
}

}  // namespace paddock
