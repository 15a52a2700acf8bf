#include <fcntl.h>

#include "common/base/process_init.h"
#include "host/cli/command_line.h"
#include "host/cli/interrupts.h"
#include "host/cli/output.h"

namespace paddock::cli {
namespace {

// Opens /dev/null on each closed standard descriptor. Otherwise the socket to the daemon could
// reuse such a descriptor and receive the command's output.
void OpenStandardDescriptors() {
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

absl::StatusOr<Exit> DispatchCommand(const std::vector<std::string>& tokens, bool json) {
  const std::vector<Command> commands = {
      BuildDevicesCommand(),  BuildRunCommand(),     BuildInspectCommand(), BuildExecCommand(),
      BuildCompareCommand(),  BuildHistoryCommand(), BuildMatrixCommand(),  BuildDashboardCommand(),
      BuildProbeCommand(),    BuildJobsCommand(),    BuildShowCommand(),    BuildExportCommand(),
      BuildWatchCommand(),    BuildCancelCommand(),  BuildLeaseCommand(),   BuildReleaseCommand(),
      BuildScheduleCommand(), BuildDeviceCommand(),  BuildTokenCommand(),   BuildAuditCommand(),
      BuildDoctorCommand(),   BuildCleanCommand()};
  ASSIGN_OR_RETURN(const Invocation invocation, ParseCommandLine(commands, tokens));
  for (const auto& [option, variable] :
       {std::pair("server", "PADDOCK_SERVER"), {"project", "PADDOCK_PROJECT"}}) {
    for (const std::string& value : invocation.arguments.Values(option)) {
      if (value.empty()) {
        return absl::InvalidArgumentError(std::string("--") + option + " is empty");
      }
      setenv(variable, value.c_str(), 1);
    }
  }
  if (invocation.command != nullptr) return invocation.command->run(invocation.arguments);
  if (invocation.version) {
    RETURN_IF_ERROR(
        Print(json ? FormatJson("version", PADDOCK_VERSION) : "paddock " PADDOCK_VERSION "\n"));
  } else {
    RETURN_IF_ERROR(Print(json ? FormatJson("help", invocation.help) : invocation.help));
  }
  return Exit::kOk;
}

Exit ReportError(const absl::Status& status, bool json) {
  PrintNote(GetMessage(status));
  if (json) Print(FormatJson("error", GetMessage(status))).IgnoreError();
  const bool is_rejected = absl::IsInvalidArgument(status) || absl::IsNotFound(status) ||
                           absl::IsFailedPrecondition(status) ||
                           absl::IsResourceExhausted(status) || absl::IsUnauthenticated(status) ||
                           absl::IsPermissionDenied(status);
  return is_rejected ? Exit::kRejected : Exit::kFarmError;
}

}  // namespace
}  // namespace paddock::cli

int main(int argc, char** argv) {
  namespace cli = paddock::cli;
  paddock::InitializeProcess();
  mallopt(M_ARENA_MAX, 1);  // Each idle gRPC thread would otherwise map an arena.
  cli::OpenStandardDescriptors();
  const std::vector<std::string> tokens(argv + 1, argv + argc);
  const bool json = cli::HasJsonFlag(tokens);
  cli::HandleInterrupts(json);
  const absl::StatusOr<cli::Exit> exit = cli::DispatchCommand(tokens, json);
  // Skip static destructors, because gRPC's threads are still running. No output is buffered.
  _exit(static_cast<int>(exit.ok() ? *exit : cli::ReportError(exit.status(), json)));
}
