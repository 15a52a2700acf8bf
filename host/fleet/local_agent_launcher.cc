#include <fmt/core.h>

#include "common/base/agent_protocol.h"
#include "common/base/files.h"
#include "common/base/sha256.h"
#include "common/base/unix_socket.h"
#include "host/base/run_program.h"
#include "host/fleet/agent_launcher.h"

namespace paddock {
namespace {

// The daemon's heartbeats reset the agent's idle timer, so it expires only after the daemon exits.
constexpr const char* kLocalAgentIdleTimeoutS = "20";

Task<absl::StatusOr<UniqueFd>> ConnectToLocalSocket(std::string socket_name) {
  absl::StatusOr<UniqueFd> stream = ConnectUnix("@" + socket_name);
  if (!stream.ok()) co_return absl::NotFoundError(stream.status().message());
  if (GetPeerUid(stream->get()) != geteuid()) {
    co_return absl::PermissionDeniedError("another user's process owns the socket @" + socket_name);
  }
  co_return stream;
}

class LocalAgentLauncher final : public AgentLauncher {
 public:
  LocalAgentLauncher(Loop* loop, InstallTree* install_tree, std::filesystem::path directory)
      : loop_(loop),
        install_tree_(install_tree),
        directory_(std::move(directory)),
        socket_name_(fmt::format("{}-{}", kAgentSocketName,
                                 ComputeSha256(directory_.string()).substr(0, 16))) {}

  Task<absl::StatusOr<UniqueFd>> Connect() override { return ConnectToLocalSocket(socket_name_); }
  std::shared_ptr<AgentClient> MakeClient(CallQueue* queue, UniqueFd stream) const override {
    return std::make_shared<AgentClient>(queue, std::move(stream), ConnectToLocalSocket);
  }

  absl::StatusOr<InstallTree::AgentBinary> GetExpectedAgentBinary(
      const std::string& /*abi*/) override {
    return install_tree_->FindLocalAgent();
  }

  Task<absl::Status> StartAgent(bool /*force_push*/) override {
    const auto start_agent = [this]() -> absl::Status {
      ASSIGN_OR_RETURN(const InstallTree::AgentBinary agent, install_tree_->FindLocalAgent());
      ASSIGN_OR_RETURN(const std::string output,
                       RunProgram({agent.path, directory_, socket_name_, kLocalAgentIdleTimeoutS},
                                  std::chrono::seconds(20)));
      return CheckAgentStarted(output);
    };
    co_return co_await loop_->Offload(start_agent);
  }

  Task<absl::Status> RemoveAgent() override {
    const auto remove_files = [this] {
      RemoveTree(directory_);
      return absl::OkStatus();
    };
    co_return co_await loop_->Offload(remove_files);
  }

 private:
  Loop* const loop_;
  InstallTree* const install_tree_;
  const std::filesystem::path directory_;
  const std::string socket_name_;
};

}  // namespace

std::unique_ptr<AgentLauncher> MakeLocalAgentLauncher(Loop* loop, InstallTree* install_tree,
                                                      std::filesystem::path directory) {
  return std::make_unique<LocalAgentLauncher>(loop, install_tree, std::move(directory));
}

}  // namespace paddock
