#include "host/base/run_program.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#include <array>

#include "common/base/clock.h"
#include "common/base/unique_fd.h"
#include "host/base/spawn_program.h"

namespace paddock {

absl::StatusOr<std::string> RunProgram(std::vector<std::string> arguments,
                                       std::chrono::milliseconds timeout) {
  std::array<int, 2> pipe_fds{};
  if (pipe2(pipe_fds.data(), O_CLOEXEC) != 0) return SystemError("cannot create a pipe");
  const UniqueFd read_fd(pipe_fds[0]);
  UniqueFd write_fd(pipe_fds[1]);

  const std::string program_name = arguments.front();
  ASSIGN_OR_RETURN(const pid_t pid,
                   SpawnProgram({.arguments = std::move(arguments), .output_fd = write_fd.get()}));
  write_fd.Reset();

  constexpr size_t kMaxOutputBytes = 1 << 20;
  std::string output;
  bool has_reached_eof = false;
  const int64_t deadline_ns = NowNs() + timeout.count() * kNsPerMs;
  while (!has_reached_eof && NowNs() < deadline_ns && output.size() < kMaxOutputBytes) {
    pollfd readable{read_fd.get(), POLLIN};
    if (poll(&readable, 1, 100) <= 0) continue;
    std::array<char, 4096> chunk{};
    const ssize_t received_bytes = read(read_fd.get(), chunk.data(), chunk.size());
    has_reached_eof = received_bytes <= 0;
    if (!has_reached_eof) output.append(chunk.data(), received_bytes);
  }
  kill(pid, SIGKILL);
  waitpid(pid, nullptr, 0);
  if (output.size() >= kMaxOutputBytes) {
    return absl::ResourceExhaustedError("the output of " + program_name +
                                        " exceeds the limit of 1 MiB");
  }
  if (!has_reached_eof) {
    return absl::DeadlineExceededError(program_name + " did not finish within " +
                                       std::to_string(timeout.count()) + " ms");
  }
  return output;
}

}  // namespace paddock
