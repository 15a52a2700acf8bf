#include "agent/process/child.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <set>

#include "agent/process/error_cause.h"
#include "agent/process/spawn.h"

namespace paddock {
namespace {

// The processes that a Child object will reap. Any other child process is a reparented orphan.
std::set<pid_t> owned_children;

// Returns a Wakeup that is signalled when any child exits. pidfd would require Linux 5.3.
const Wakeup& GetExitWakeup() {
  static const Wakeup* const wakeup = [] {
    static const Wakeup* const handler_wakeup = new Wakeup;
    struct sigaction action{};
    action.sa_handler = [](int) { handler_wakeup->Signal(); };
    action.sa_flags = SA_RESTART | SA_NOCLDSTOP;
    sigaction(SIGCHLD, &action, nullptr);
    return handler_wakeup;
  }();
  return *wakeup;
}

// Returns the pid of an exited child without reaping it, or 0 if there is none.
pid_t PeekExitedChild(idtype_t kind, pid_t id) {
  siginfo_t info{};
  return waitid(kind, id, &info, WEXITED | WNOHANG | WNOWAIT) == 0 ? info.si_pid : 0;
}

void ReapOrphans() {
  for (pid_t pid = 0; (pid = PeekExitedChild(P_ALL, 0)) != 0 && !owned_children.contains(pid);) {
    waitpid(pid, nullptr, WNOHANG);
  }
}

absl::Status CreateOutputPipe(UniqueFd* read_end, UniqueFd* write_end) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return SystemError("cannot create a pipe");
  read_end->Reset(ends[0]);
  write_end->Reset(ends[1]);
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return absl::OkStatus();
}

}  // namespace

std::string ChildExit::Describe() const {
  if (code) return fmt::format("exited with status {}", *code);
  if (signal == SIGKILL) {
    return "was killed by SIGKILL, which the kernel and lmkd send when the device is out of memory";
  }
  const char* name = sigabbrev_np(signal);
  if (name == nullptr) return fmt::format("was killed by signal {}", signal);
  return fmt::format("was killed by SIG{} ({})", name, sigdescr_np(signal));
}

absl::StatusOr<std::unique_ptr<Child>> Child::Start(const ChildSpec& spec) {
  GetExitWakeup();
  std::unique_ptr<Child> child(new Child);
  child->out_.buffer = child->err_.buffer = OutputBuffer(spec.output_head_and_tail_bytes);
  UniqueFd out;
  UniqueFd err;
  UniqueFd socket;
  RETURN_IF_ERROR(CreateOutputPipe(&child->out_.pipe, &out));
  RETURN_IF_ERROR(CreateOutputPipe(&child->err_.pipe, &err));
  if (spec.with_socket) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      return SystemError("cannot create a socket pair");
    }
    child->socket_.Reset(ends[0]);
    socket.Reset(ends[1]);
  }
  ASSIGN_OR_RETURN(const SpawnedProcess spawned,
                   SpawnProcess(spec, out.get(), err.get(), socket.get()));
  child->pid_ = spawned.pid;
  child->started_ns_ = spawned.exec_ns;
  owned_children.insert(spawned.pid);
  return child;
}

Child::~Child() {
  if (pid_ != 0) Reap();
}

bool Child::HasExited() const { return PeekExitedChild(P_PID, pid_) != 0; }

absl::Status Child::Wait(const StopSignal& stop) {
  while (!HasExited()) {
    RETURN_IF_ERROR(stop.Check());
    ReapOrphans();
    std::array<pollfd, 5> poll_fds = {{{GetExitWakeup().fd(), POLLIN},
                                       {socket_.get(), POLLIN},
                                       {out_.pipe.get(), POLLIN},
                                       {err_.pipe.get(), POLLIN},
                                       {stop.fd(), POLLIN}}};
    const int64_t remaining_ms = std::max<int64_t>(stop.deadline_ns() - NowNs(), 0) / kNsPerMs + 1;
    poll(poll_fds.data(), poll_fds.size(),
         static_cast<int>(std::min<int64_t>(remaining_ms, 60'000)));
    if (poll_fds[0].revents != 0) GetExitWakeup().Clear();
    if (poll_fds[2].revents != 0) out_.ReadChunk();
    if (poll_fds[3].revents != 0) err_.ReadChunk();
    if (poll_fds[1].revents != 0) break;
  }
  return absl::OkStatus();
}

ChildExit Child::Reap() {
  kill(-pid_, SIGKILL);
  // A process in uninterruptible sleep survives SIGKILL. It is reaped later as an orphan.
  for (const int64_t deadline_ns = NowNs() + 300 * kNsPerMs;
       !HasExited() && NowNs() < deadline_ns;) {
    pollfd exit_poll_fd{GetExitWakeup().fd(), POLLIN};
    poll(&exit_poll_fd, 1, 10);
    GetExitWakeup().Clear();
  }
  int status = SIGKILL;
  rusage usage{};
  wait4(pid_, &status, WNOHANG, &usage);
  owned_children.erase(std::exchange(pid_, 0));

  for (Stream* stream : {&out_, &err_}) {
    // The number of reads is limited, since a process that left the process group may still be
    // writing.
    for (int read_count = 0; read_count < 64 && stream->ReadChunk(); ++read_count) {
    }
  }
  ChildExit exit{.peak_resident_kib = static_cast<uint64_t>(usage.ru_maxrss)};
  if (WIFEXITED(status)) {
    exit.code = WEXITSTATUS(status);
  } else {
    exit.signal = WTERMSIG(status);
  }
  return exit;
}

bool Child::Stream::ReadChunk() {
  if (!pipe) return false;
  std::array<char, 32 << 10> chunk;
  const ssize_t count = read(pipe.get(), chunk.data(), chunk.size());
  if (count == 0) pipe.Reset();
  if (count <= 0) return false;
  buffer.Append({chunk.data(), static_cast<size_t>(count)});
  return true;
}

absl::StatusOr<CompletedChild> RunWithTimeout(std::vector<std::string> arguments,
                                              int64_t timeout_ns, const StopSignal* plan_stop) {
  constexpr int64_t kStopPollIntervalNs = 50 * kNsPerMs;
  const StopSignal timeout(
      timeout_ns, MakeTypedError(ErrorCause::kProgramTimeout,
                                 fmt::format("{} timed out after {:g} s", arguments.front(),
                                             NsToMs(timeout_ns) / 1000)));
  ASSIGN_OR_RETURN(const auto child, Child::Start({.arguments = std::move(arguments)}));
  const int64_t interval_ns = std::min(timeout_ns, kStopPollIntervalNs);
  while (!child->Wait(StopSignal(interval_ns, absl::AbortedError(""))).ok()) {
    if (plan_stop != nullptr) RETURN_IF_ERROR(plan_stop->Check());
    RETURN_IF_ERROR(timeout.Check());
  }
  const ChildExit exit = child->Reap();
  return CompletedChild{exit, child->out(), child->err()};
}

absl::StatusOr<std::string> RunTool(std::vector<std::string> arguments, int64_t timeout_ns,
                                    const StopSignal* plan_stop) {
  const std::string name = arguments.front();
  ASSIGN_OR_RETURN(const CompletedChild child,
                   RunWithTimeout(std::move(arguments), timeout_ns, plan_stop));
  if (child.exit.code == 0) return child.out.GetText();
  return absl::UnknownError(
      fmt::format("{} {}: {}", name, child.exit.Describe(), child.err.GetLastLines()));
}

}  // namespace paddock
