#include "host/fleet/agent_launcher.h"

#include <absl/strings/ascii.h>

#include "common/base/agent_protocol.h"
#include "common/base/text.h"

namespace paddock {

Task<> WaitForAgentExit(AgentLauncher* launcher) {
  for (int try_count = 0; try_count < 100; ++try_count) {
    const absl::StatusOr<UniqueFd> stream = co_await launcher->Connect();
    if (!stream.ok()) break;
    co_await Sleep(std::chrono::milliseconds(20));
  }
}

Task<absl::StatusOr<Connection>> ConnectAgent(Loop* loop, CallQueue* queue, AgentLauncher* launcher,
                                              bool require_same_build) {
  int start_count = 0;
  for (int try_count = 0; try_count < 5; ++try_count) {
    absl::StatusOr<UniqueFd> stream = co_await launcher->Connect();
    if (absl::IsNotFound(stream.status())) {
      // If an earlier loop iteration started an agent that was not the expected build, the agent's
      // file on the device is corrupt.
      const bool force_push = start_count++ > 0;
      CO_RETURN_IF_ERROR(co_await launcher->StartAgent(force_push));
      stream = co_await launcher->Connect();
    }
    CO_RETURN_IF_ERROR(stream.status());
    Connection connection{.client = launcher->MakeClient(queue, *std::move(stream))};
    const absl::StatusOr<HelloReply> hello = co_await connection.client->Hello();
    if (absl::IsUnavailable(hello.status())) continue;  // The agent was exiting.
    CO_RETURN_IF_ERROR(hello.status());
    connection.device = hello->device();
    connection.evidence.seed_id = hello->device().id();
    connection.evidence.is_root = hello->device().root();
    connection.evidence.model = hello->device().model();
    connection.evidence.boot_id = EscapeControlCharacters(hello->boot_id());
    connection.evidence.hardware_ids =
        ParseHardwareIds({hello->hardware_ids().begin(), hello->hardware_ids().end()});

    const auto find_expected_agent = [&] {
      return launcher->GetExpectedAgentBinary(hello->device().abi());
    };
    CO_ASSIGN_OR_RETURN(const InstallTree::AgentBinary expected_agent,
                        co_await loop->Offload(find_expected_agent));
    const bool is_compatible = hello->protocol() == kAgentProtocol;
    if (hello->program_sha256() == expected_agent.sha256 ||
        (is_compatible && !require_same_build)) {
      co_return connection;
    }
    const absl::Status quit_status = co_await connection.client->Quit();
    if (absl::IsAborted(quit_status)) {
      if (is_compatible) co_return connection;
      co_return absl::UnavailableError(
          "another version of Paddock is running a case on the device: wait for it to finish");
    }
    co_await WaitForAgentExit(launcher);
  }
  co_return absl::UnavailableError(
      "the agent exits repeatedly: see agent.log in the agent's directory");
}

absl::Status CheckAgentStarted(const std::string& output) {
  if (output.contains(kAgentReadyLine)) return absl::OkStatus();
  const std::string excerpt(absl::StripAsciiWhitespace(output).substr(0, 500));
  return absl::FailedPreconditionError("the agent does not start: " +
                                       EscapeControlCharacters(excerpt));
}

}  // namespace paddock
