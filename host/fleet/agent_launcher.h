#pragma once

#include <memory>

#include "host/adb/adb_transport.h"
#include "host/artifacts/install_tree.h"
#include "host/fleet/agent_client.h"
#include "host/store/device_identity.h"

namespace paddock {

// Installs, starts and connects to the agent of one device, through adb or on the daemon's host.
class AgentLauncher {
 public:
  virtual ~AgentLauncher() = default;

  // Connects to the running agent. Returns NOT_FOUND if none is running.
  virtual Task<absl::StatusOr<UniqueFd>> Connect() = 0;
  // Makes a client for a `stream` from Connect. The client may outlive the launcher.
  virtual std::shared_ptr<AgentClient> MakeClient(CallQueue* queue, UniqueFd stream) const = 0;
  // Returns the agent binary that the device should run, given its `abi`.
  virtual absl::StatusOr<InstallTree::AgentBinary> GetExpectedAgentBinary(
      const std::string& abi) = 0;
  // Starts the expected binary. Pushes it first if it is missing or if `force_push` is set.
  virtual Task<absl::Status> StartAgent(bool force_push) = 0;
  // Deletes the agent and its files. The agent must have exited.
  virtual Task<absl::Status> RemoveAgent() = 0;
};

std::unique_ptr<AgentLauncher> MakeAdbAgentLauncher(Loop* loop, InstallTree* install_tree,
                                                    AdbTransport transport, std::string serial);
// The agent stores its files in `directory`.
std::unique_ptr<AgentLauncher> MakeLocalAgentLauncher(Loop* loop, InstallTree* install_tree,
                                                      std::filesystem::path directory);

struct Connection {
  std::shared_ptr<AgentClient> client;
  Device device;
  // ConnectAgent sets all fields except the address. When it returns, the id of `device` is still
  // the agent's seed id (see IdentityEvidence).
  IdentityEvidence evidence;
};

// Connects to the agent, and starts it if necessary. Replaces an idle agent that has a different
// protocol version. If `require_same_build` is set, also replaces an idle agent that has a
// different binary.
Task<absl::StatusOr<Connection>> ConnectAgent(Loop* loop, CallQueue* queue, AgentLauncher* launcher,
                                              bool require_same_build);

// Waits up to about 2 s for the agent to close its socket. Call it after the agent has accepted
// Quit.
Task<> WaitForAgentExit(AgentLauncher* launcher);

// Returns OK if `output` contains the agent's ready line, and otherwise an error that quotes
// `output`.
absl::Status CheckAgentStarted(const std::string& output);

}  // namespace paddock
