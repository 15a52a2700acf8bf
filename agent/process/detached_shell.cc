#include "agent/process/detached_shell.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <thread>
#include <utility>

#include "agent/process/spawn.h"
#include "common/base/clock.h"

namespace paddock {
namespace {

// The outer shell exits immediately, which orphans the loop. Each output ends with the ASCII record
// separator.
constexpr char kOutputTerminator = '\036';
constexpr const char* kDetachedLoopScript =
    "while read -r line; do $line </dev/null; echo -n '\036'; done <&3 >&3 2>/dev/null &";
constexpr int64_t kDetachTimeoutNs = 3 * kNsPerS;
constexpr size_t kMaxDetachedOutputBytes = 1 << 20;

// While an instance exists, init adopts the agent's orphaned descendants.
class SubreaperSuspension {
 public:
  SubreaperSuspension() {
    prctl(PR_GET_CHILD_SUBREAPER, &was_subreaper_);
    if (was_subreaper_ != 0) prctl(PR_SET_CHILD_SUBREAPER, 0);
  }
  SubreaperSuspension(const SubreaperSuspension&) = delete;
  ~SubreaperSuspension() {
    if (was_subreaper_ != 0) prctl(PR_SET_CHILD_SUBREAPER, 1);
  }

 private:
  int was_subreaper_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<DetachedShell>> DetachedShell::Start() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return SystemError("cannot create a socket pair");
  }
  UniqueFd socket(ends[0]);
  const UniqueFd shell_socket(ends[1]);
  const SubreaperSuspension suspension;
  ASSIGN_OR_RETURN(
      const SpawnedProcess spawned,
      SpawnProcess({.arguments = {"sh", "-c", kDetachedLoopScript}}, -1, -1, shell_socket.get()));
  std::unique_ptr<DetachedShell> shell(new DetachedShell(spawned.pid, std::move(socket)));
  for (const int64_t deadline_ns = NowNs() + kDetachTimeoutNs;
       waitpid(spawned.pid, nullptr, WNOHANG) == 0;) {
    if (NowNs() >= deadline_ns) return absl::DeadlineExceededError("sh did not detach within 3 s");
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  return shell;
}

DetachedShell::~DetachedShell() { Kill(); }

void DetachedShell::Kill() {
  // After end-of-file the process group is empty, and its id may have been reused.
  char byte = 0;
  if (socket_ && recv(socket_.get(), &byte, 1, MSG_DONTWAIT | MSG_PEEK) != 0) {
    kill(-process_group_, SIGKILL);
  }
  socket_.Reset();
}

void DetachedShell::Submit(const std::vector<std::string>& commands) {
  const std::string lines = absl::StrJoin(commands, "\n") + "\n";
  // A failure means that the shell has exited, which TryReadOutputs detects.
  send(socket_.get(), lines.data(), lines.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  pending_count_ = commands.size();
}

std::optional<std::vector<std::string>> DetachedShell::TryReadOutputs() {
  while (socket_) {
    std::array<char, 16 << 10> chunk;
    const ssize_t count = recv(socket_.get(), chunk.data(), chunk.size(), MSG_DONTWAIT);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) break;
    if (count <= 0 || received_.size() > kMaxDetachedOutputBytes) {
      Kill();
    } else {
      received_.append(chunk.data(), count);
    }
  }
  const auto completed_count =
      static_cast<size_t>(std::count(received_.begin(), received_.end(), kOutputTerminator));
  if (pending_count_ == 0 || completed_count < pending_count_) return std::nullopt;
  std::vector<std::string> outputs = absl::StrSplit(received_, kOutputTerminator);
  outputs.resize(std::exchange(pending_count_, 0));
  received_.clear();
  return outputs;
}

}  // namespace paddock
