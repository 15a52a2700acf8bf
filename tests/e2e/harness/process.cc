#include "tests/e2e/harness/process.h"

#include <absl/strings/str_join.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>
#include <stdexcept>
#include <thread>

#include "common/base/files.h"

namespace paddock::testing {
namespace {

std::string ReadCapturedOutput(const UniqueFd& file) {
  return ReadFileOrEmpty("/proc/self/fd/" + std::to_string(file.get()));
}

}  // namespace

void WaitUntil(const std::string& description, const std::function<bool()>& condition,
               std::chrono::seconds timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw std::runtime_error("timed out waiting until " + description);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

std::string ReadFileOrEmpty(const std::string& path) {
  return ReadFile(path, 256 << 20).value_or("");
}

Json ProcessResult::json() const {
  Json parsed = Json::parse(out, nullptr, /*allow_exceptions=*/false);
  if (!parsed.is_object())
    throw std::runtime_error("stdout is not exactly one JSON object: " + out + err);
  return parsed;
}

Json ProcessResult::GetResults(size_t count) const {
  Json results = json()["results"];
  if (results.size() != count) {
    throw std::runtime_error("expected " + std::to_string(count) + " results: " + out + err);
  }
  return results;
}

std::ostream& operator<<(std::ostream& stream, const ProcessResult& outcome) {
  return stream << "exit code " << outcome.exit_code << "\n" << outcome.out << outcome.err;
}

Process::Process(const StringList& command)
    : description_(absl::StrJoin(command, " ")),
      out_(memfd_create("out", MFD_CLOEXEC)),
      err_(memfd_create("err", MFD_CLOEXEC)) {
  std::vector<char*> arguments;
  for (const std::string& argument : command)
    arguments.push_back(const_cast<char*>(argument.c_str()));
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t file_actions;
  posix_spawn_file_actions_init(&file_actions);
  posix_spawn_file_actions_addopen(&file_actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&file_actions, out_.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&file_actions, err_.get(), STDERR_FILENO);
  // A shell's background job ignores SIGINT, and its children would too.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t all_signals;
  sigfillset(&all_signals);
  posix_spawnattr_setsigdefault(&attributes, &all_signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);

  const int error =
      posix_spawnp(&pid_, arguments[0], &file_actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&file_actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), description_);
}

Process::~Process() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Process::Signal(int signal_number) const {
  if (pid_ != 0) kill(pid_, signal_number);
}

ProcessResult Process::Wait(std::chrono::seconds timeout) {
  int status = 0;
  WaitUntil(
      "the process exits: " + description_, [&] { return waitpid(pid_, &status, WNOHANG) == pid_; },
      timeout);
  pid_ = 0;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          ReadCapturedOutput(out_), ReadCapturedOutput(err_)};
}

}  // namespace paddock::testing
