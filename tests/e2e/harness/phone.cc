#include "tests/e2e/harness/phone.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <csignal>
#include <fstream>

namespace paddock::testing {
namespace {

namespace fs = std::filesystem;

constexpr int kFirstPort = 6000;
const std::string kStartLogPath = "/data/local/tmp/command-starts";
const std::string kUnblockFlagPath = "/data/local/tmp/command-unblocked";

}  // namespace

Phone::Phone(int index)
    : serial_("127.0.0.1:" + std::to_string(kFirstPort + index)),
      directory_(fs::path(std::getenv("FARM")) / ("p" + std::to_string(index))) {}

fs::path Phone::GetHostPath(const std::string& device_path) const {
  return directory_ / fs::path(device_path).relative_path();
}

void Phone::Write(const std::string& device_path, const std::string& content) const {
  const fs::path path = GetHostPath(device_path);
  fs::create_directories(path.parent_path());
  std::ofstream file;
  file.exceptions(std::ios::failbit | std::ios::badbit);
  // Truncating first would let a reader see an empty file.
  file.open(path, fs::exists(path) ? std::ios::in : std::ios::out);
  file << content << std::flush;
  fs::resize_file(path, content.size());
}

void Phone::SetModel(const std::string& model) const {
  Write("/build.prop",
        absl::StrReplaceAll(Read("/build.prop"),
                            {{"Virtual Phone " + serial_.substr(serial_.size() - 1), model}}));
}

void Phone::AddProgram(const std::string& name, const std::string& script) const {
  Write("/bin/" + name, "#!/system/bin/sh\n" + script + "\n");
  fs::permissions(GetHostPath("/bin/" + name), fs::perms::all);
}

ProcessResult Phone::RunShell(const std::string& script) const {
  return RunProcess({"adb", "-s", serial_, "shell", script});
}

std::vector<pid_t> Phone::FindProcesses(const std::string& pattern) const {
  const fs::path device_process =
      fs::path("/proc") / std::to_string(std::stoi(ReadFileOrEmpty(directory_ / "pid")));
  const fs::path pid_namespace = fs::read_symlink(device_process / "ns/pid_for_children");
  std::vector<pid_t> pids;
  for (const fs::path& process : fs::directory_iterator("/proc")) {
    pid_t pid = 0;
    std::error_code ignored_error;
    if (!absl::SimpleAtoi(process.filename().string(), &pid) ||
        fs::read_symlink(process / "ns/pid", ignored_error) != pid_namespace) {
      continue;
    }
    std::string command_line = ReadFileOrEmpty(process / "cmdline");
    std::replace(command_line.begin(), command_line.end(), '\0', ' ');
    if (absl::StrContains(command_line, pattern)) pids.push_back(pid);
  }
  std::sort(pids.begin(), pids.end());
  return pids;
}

pid_t Phone::WaitForProcess(const std::string& pattern) const {
  std::vector<pid_t> pids;
  WaitUntil(pattern + " runs on " + serial_,
            [&] { return !(pids = FindProcesses(pattern)).empty(); });
  return pids.front();
}

void Phone::SignalProcess(const std::string& pattern, int signal_number) const {
  if (kill(WaitForProcess(pattern), signal_number) != 0) {
    throw std::system_error(errno, std::generic_category(), "signalling " + pattern);
  }
}

std::string BlockingCommand::GetScript() {
  return "echo >>" + kStartLogPath + "; until [ -e " + kUnblockFlagPath +
         " ]; do sleep 0.05; done; echo passed";
}

void BlockingCommand::WaitUntilStarted() const {
  WaitUntil("the command starts on " + phone_.serial(), [&] { return GetStartCount() > 0; });
}

void BlockingCommand::Unblock() const { phone_.Write(kUnblockFlagPath, ""); }
size_t BlockingCommand::GetStartCount() const { return phone_.Read(kStartLogPath).size(); }
bool BlockingCommand::IsRunning() const { return !phone_.FindProcesses(kUnblockFlagPath).empty(); }

}  // namespace paddock::testing
