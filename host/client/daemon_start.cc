#include "host/client/daemon_start.h"

#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <thread>

#include "common/base/files.h"
#include "common/base/unix_socket.h"
#include "host/base/spawn_program.h"

namespace paddock::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kConnectPollInterval{1};
constexpr std::chrono::milliseconds kRestartDelay{100};
constexpr off_t kLogTailBytes = 600;

absl::StatusOr<pid_t> StartDaemon(const StateDirectory& home, const std::string& program,
                                  int log_fd) {
  const absl::StatusOr<pid_t> pid =
      SpawnProgram({.arguments = {program, "--auto"},
                    .environment = {"PADDOCK_HOME=" + home.directory.string()},
                    .output_fd = log_fd,
                    .is_detached = true});
  if (pid.ok()) return *pid;
  return absl::InternalError(GetMessage(pid.status()) +
                             ": paddockd must be installed beside paddock");
}

absl::Status MakeStartupError(const StateDirectory& home, int wait_status, int log_fd,
                              off_t log_start) {
  const off_t log_end = lseek(log_fd, 0, SEEK_END);
  lseek(log_fd, std::max(log_start, log_end - kLogTailBytes), SEEK_SET);
  std::string tail = ReadUpTo(log_fd, kLogTailBytes).value_or("");
  absl::StripAsciiWhitespace(&tail);
  return absl::InternalError(fmt::format(
      "the daemon did not start ({} {}): {} {}", WIFEXITED(wait_status) ? "exit status" : "signal",
      WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : WTERMSIG(wait_status),
      home.GetLogPath().string(), tail.empty() ? "has no new output" : "ends with:\n" + tail));
}

}  // namespace

absl::StatusOr<UniqueFd> ConnectToDaemon(const StateDirectory& home,
                                         const std::filesystem::path& program,
                                         std::chrono::milliseconds timeout) {
  absl::StatusOr<UniqueFd> socket = ConnectUnix(home.GetSocketPath());
  if (socket.ok()) return socket;

  const absl::StatusOr<UniqueFd> log = OpenFile(home.GetLogPath(), O_RDWR | O_CREAT | O_APPEND);
  if (!log.ok()) return absl::InternalError(GetMessage(log.status()));
  const off_t log_start = lseek(log->get(), 0, SEEK_END);

  static pid_t daemon_pid = 0;
  if (daemon_pid != 0)
    waitpid(daemon_pid, nullptr, WNOHANG);  // Reap a daemon from an earlier call.
  daemon_pid = 0;
  Clock::time_point next_start = Clock::now();
  for (const auto deadline = Clock::now() + timeout; Clock::now() < deadline;) {
    if (daemon_pid == 0 && Clock::now() >= next_start) {
      ASSIGN_OR_RETURN(daemon_pid, StartDaemon(home, program, log->get()));
    }
    std::this_thread::sleep_for(kConnectPollInterval);
    socket = ConnectUnix(home.GetSocketPath());
    if (socket.ok()) return socket;
    if (int status = 0; daemon_pid != 0 && waitpid(daemon_pid, &status, WNOHANG) != 0) {
      daemon_pid = 0;
      if (status != 0) return MakeStartupError(home, status, log->get(), log_start);
      // Another daemon holds the lock. It is either starting or shutting down.
      next_start = Clock::now() + kRestartDelay;
    }
  }
  return absl::DeadlineExceededError(fmt::format(
      "no daemon responded within {} s ({}): see {}, and kill the process whose id is in {}",
      std::chrono::duration<double>(timeout).count(), GetMessage(socket.status()),
      home.GetLogPath().string(), home.GetLockPath().string()));
}

}  // namespace paddock::cli
