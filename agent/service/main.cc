// Usage: paddock-agent DIRECTORY SOCKET IDLE_SECONDS. Started by the daemon. The command exits once
// the socket is listening, and the agent continues in the background.
#include <absl/strings/numbers.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/spdlog.h>

#include <csignal>

#include "agent/probe/process.h"
#include "agent/process/process_tree.h"
#include "agent/service/server.h"
#include "common/base/agent_protocol.h"
#include "common/base/files.h"
#include "common/base/process_init.h"
#include "common/base/unix_socket.h"

#ifdef __aarch64__
// libgcc would set this flag from AT_HWCAP, which reports atomics that the big cores of an Exynos
// 9810 lack. With this definition, the agent uses exclusive loads and stores on every chip.
extern "C" {
[[gnu::used, gnu::visibility("hidden")]] bool __aarch64_have_lse_atomics = false;
}
#endif

namespace paddock {
namespace {

const Wakeup* quit_wakeup = nullptr;

void InstallSignalHandlers(const Wakeup* quit) {
  quit_wakeup = quit;
  sigset_t empty_set;
  sigemptyset(&empty_set);
  sigprocmask(SIG_SETMASK, &empty_set, nullptr);
  // Workloads would inherit an ignored signal, but they do not inherit a signal handler.
  for (int signal_number = 1; signal_number < SIGRTMIN; ++signal_number) {
    struct sigaction action{};
    if (sigaction(signal_number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) {
      std::signal(signal_number, SIG_DFL);
    }
  }
  std::signal(SIGPIPE, [](int) {});
  std::signal(SIGHUP, [](int) {});
  std::signal(SIGTERM, [](int) { quit_wakeup->Signal(); });
}

// Detaches from adbd's session, which receives SIGHUP when the connection closes.
absl::Status DetachFromSession() {
  const pid_t pid = fork();
  if (pid < 0) return SystemError("cannot fork");
  if (pid > 0) _exit(0);
  setsid();
  if (chdir("/") != 0) return SystemError("cannot change directory to /");
  return absl::OkStatus();
}

void ReportReady() {
  WriteAll(STDOUT_FILENO, fmt::format("{}\n", kAgentReadyLine)).IgnoreError();
  const UniqueFd null(open("/dev/null", O_RDWR));
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(null.get(), fd);
}

void RemoveOtherVersions(const std::filesystem::path& root) {
  const std::filesystem::path current_version = GetExecutablePath().parent_path().filename();
  for (const std::string& version : ListDirectory(root / "bin")) {
    if (version != current_version) RemoveTree(root / "bin" / version);
  }
}

absl::Status RunAgent(const std::filesystem::path& root, const std::string& socket_name,
                      int idle_timeout_s) {
  InitializeProcess();
  mallopt(M_ARENA_MAX, 1);  // All threads share one arena, to reduce memory use.
  for (int fd = STDERR_FILENO + 1; fd < 256; ++fd) close(fd);
  // Created first to occupy descriptor 3, on which a runner process receives its socket.
  static const Wakeup quit;
  InstallSignalHandlers(&quit);
  RETURN_IF_ERROR(CreatePrivateDirectory(root));
  absl::StatusOr<UniqueFd> listener = ListenUnix("@" + socket_name);
  if (!listener.ok() && ConnectUnix("@" + socket_name).ok()) {
    ReportReady();
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(listener.status());
  RETURN_IF_ERROR(DetachFromSession());
  BecomeSubreaper();
  RemoveOtherVersions(root);
  ASSIGN_OR_RETURN(const std::unique_ptr<AgentContext> agent, AgentContext::Open(root));
  spdlog::file_event_handlers log_handlers;
  log_handlers.after_open = [](const std::string& /*path*/, std::FILE* file) {
    fcntl(fileno(file), F_SETFD, FD_CLOEXEC);
  };
  spdlog::set_default_logger(spdlog::rotating_logger_mt("agent", root / "agent.log", 256 << 10, 1,
                                                        /*rotate_on_open=*/false, log_handlers));
  spdlog::flush_on(spdlog::level::info);
  ReportReady();
  ServeAgent(*std::move(listener), agent.get(), quit, std::chrono::seconds(idle_timeout_s));
  return absl::OkStatus();
}

}  // namespace
}  // namespace paddock

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  absl::Status status =
      absl::InvalidArgumentError("paddock-agent " PADDOCK_VERSION " is started by paddockd");
  try {
    if (argc > 1 && arguments[0] == paddock::probe::kProbeArgument) {
      status = paddock::probe::RunProbeProcess(std::span(arguments).subspan(1));
    } else if (int idle_timeout_s = 0;
               argc == 4 && absl::SimpleAtoi(arguments[2], &idle_timeout_s)) {
      status = paddock::RunAgent(arguments[0], arguments[1], idle_timeout_s);
    }
  } catch (const spdlog::spdlog_ex& error) {
    status = absl::UnknownError(error.what());
  }
  if (!status.ok()) fmt::print(stderr, "{}\n", paddock::GetMessage(status));
  return status.ok() ? 0 : 1;
}
