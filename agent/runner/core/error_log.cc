#include "agent/runner/core/error_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <sstream>
#include <string_view>

namespace paddock::runner {
namespace {

constexpr size_t kMaxLogBytes = 65536;
constexpr size_t kTargetMessageBytes = 150;

}  // namespace

std::string CaptureStderr(const std::function<void()>& action) {
  // The pipe is not read until `action` returns, so it must be non-blocking. A log that exceeds the
  // pipe's capacity is truncated.
  std::array<int, 2> pipe_fds{};
  if (pipe2(pipe_fds.data(), O_NONBLOCK | O_CLOEXEC) != 0) return "";
  const int saved_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
  if (saved_stderr >= 0) {
    dup2(pipe_fds[1], STDERR_FILENO);
    action();
    (void)std::fflush(stderr);
    dup2(saved_stderr, STDERR_FILENO);
    close(saved_stderr);
  }
  std::string log(kMaxLogBytes, '\0');
  const ssize_t length = read(pipe_fds[0], log.data(), log.size());
  log.resize(length > 0 ? static_cast<size_t>(length) : 0);
  close(pipe_fds[0]);
  close(pipe_fds[1]);
  return log;
}

std::string CaptureErrorLines(const std::function<void()>& action) {
  constexpr std::string_view kPrefix = "ERROR: ";
  std::istringstream log(CaptureStderr(action));
  std::string message;
  for (std::string line; message.size() < kTargetMessageBytes && std::getline(log, line);) {
    if (!line.starts_with(kPrefix)) continue;
    line.erase(0, kPrefix.size());
    if (line.starts_with('[')) line.erase(0, line.find(']') + 1);  // A source location.
    line.erase(0, line.find_first_not_of(' '));
    line.erase(line.find_last_not_of(". ") + 1);
    if (message.find(line) == std::string::npos) message += (message.empty() ? "" : "; ") + line;
  }
  return message;
}

}  // namespace paddock::runner
