#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <spdlog/spdlog.h>

#include <map>

#include "common/base/agent_protocol.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "host/fleet/agent_launcher.h"

namespace paddock {
namespace {

constexpr int kAgentIdleTimeoutS = 30 * 60;
constexpr const char* kAndroidDirectory = "/data/local/tmp/paddock";
constexpr const char* kLinuxDirectory = "/var/tmp/paddock";

// /var/tmp is world-writable, so the script checks that adb's user owns /var/tmp/paddock.
constexpr const char* kDetectPlatformScript =
    "exec 2>/dev/null; echo abi=$(getprop ro.product.cpu.abi); echo machine=$(uname -m); "
    "case $(id) in uid=0*) echo root=yes;; esac; "
    "if [ -w /data/local/tmp ]; then echo platform=android; "
    "else d=/var/tmp/paddock; mkdir -p -m 700 $d; [ -O $d ] && [ ! -L $d ] && echo platform=linux; "
    "fi";

// `name` is an Android ABI name or the output of `uname -m`.
absl::StatusOr<std::string> GetAgentAbi(const std::string& name) {
  if (name == "arm64-v8a" || name == "aarch64") return "arm64";
  if (name == "armeabi-v7a" || name.starts_with("armv7") || name == "armv8l") return "armv7";
  if (name == "x86_64") return name;
  return absl::FailedPreconditionError(
      fmt::format("there is no agent for the device's ABI \"{}\"; the supported ABIs are arm64, "
                  "armv7 and x86_64",
                  EscapeControlCharacters(name)));
}

Task<absl::StatusOr<UniqueFd>> ConnectToDeviceSocket(AdbTransport transport,
                                                     std::string socket_name) {
  CO_ASSIGN_OR_RETURN(const auto socket, co_await transport.Open("localabstract:" + socket_name));
  co_return socket->Release();
}

class AdbAgentLauncher final : public AgentLauncher {
 public:
  AdbAgentLauncher(Loop* loop, InstallTree* install_tree, AdbTransport transport,
                   std::string serial)
      : loop_(loop),
        install_tree_(install_tree),
        transport_(std::move(transport)),
        serial_(std::move(serial)) {}

  Task<absl::StatusOr<UniqueFd>> Connect() override {
    return ConnectToDeviceSocket(transport_, std::string(kAgentSocketName));
  }
  std::shared_ptr<AgentClient> MakeClient(CallQueue* queue, UniqueFd stream) const override {
    return std::make_shared<AgentClient>(queue, std::move(stream),
                                         std::bind_front(ConnectToDeviceSocket, transport_));
  }

  absl::StatusOr<InstallTree::AgentBinary> GetExpectedAgentBinary(const std::string& abi) override {
    return install_tree_->FindAgent(abi);
  }

  Task<absl::Status> StartAgent(bool force_push) override {
    CO_ASSIGN_OR_RETURN(const std::string platform_output,
                        co_await transport_.RunShell(kDetectPlatformScript));
    std::map<std::string, std::string> properties;
    for (const absl::string_view line : absl::StrSplit(platform_output, absl::ByAnyChar("\r\n"))) {
      properties.insert(std::pair<std::string, std::string>(absl::StrSplit(line, '=')));
    }
    CO_ASSIGN_OR_RETURN(
        const std::string abi,
        GetAgentAbi(properties["abi"].empty() ? properties["machine"] : properties["abi"]));
    if (properties["platform"].empty()) {
      co_return absl::FailedPreconditionError(fmt::format(
          "adb's user can write to neither {} nor {}: make that user the owner of one of them",
          kAndroidDirectory, kLinuxDirectory));
    }
    const auto find_agent = [&] { return GetExpectedAgentBinary(abi); };
    CO_ASSIGN_OR_RETURN(const InstallTree::AgentBinary agent, co_await loop_->Offload(find_agent));

    // No device output is interpolated into these scripts. $(...) makes the shell wait for all of
    // the agent's output, which would otherwise be lost when the terminal closes.
    std::string agent_directory =
        properties["platform"] == "android" ? kAndroidDirectory : kLinuxDirectory;
    // After `adb unroot`, the shell user can neither access nor delete a directory owned by root.
    if (properties["platform"] == "android" && properties["root"] == "yes")
      agent_directory += "-root";
    const std::string path =
        fmt::format("{}/bin/{}/paddock-agent", agent_directory, agent.sha256.substr(0, 16));
    const std::string start_script =
        fmt::format(R"sh(echo "$({} {} {} {} 2>&1)")sh", path, agent_directory, kAgentSocketName,
                    kAgentIdleTimeoutS);
    if (!force_push) {
      const std::string start_if_present_script =
          fmt::format("[ -e {} ] && {}", path, start_script);
      CO_ASSIGN_OR_RETURN(const std::string output,
                          co_await transport_.RunShell(start_if_present_script));
      const absl::Status start_status = CheckAgentStarted(output);
      // A binary that fails to start may be corrupt, so push it again unless it was just pushed.
      if (start_status.ok() || (!output.empty() && pushed_path_ == path)) co_return start_status;
    }
    const std::string partial_path = path + ".part-" + GenerateRandomHex(4);
    CO_RETURN_IF_ERROR(co_await PushAgent(agent.path, partial_path));
    pushed_path_ = path;
    const std::string install_script =
        fmt::format("chmod 700 {0} && mv {0} {1} && {2}", partial_path, path, start_script);
    CO_ASSIGN_OR_RETURN(const std::string output, co_await transport_.RunShell(install_script));
    co_return CheckAgentStarted(output);
  }

  Task<absl::Status> RemoveAgent() override {
    // The agent restores the device's settings when it exits, and needs its journal to do so.
    const std::string script = fmt::format(
        "for i in 1 2 3 4 5; do pidof paddock-agent >/dev/null 2>&1 || break; sleep 0.5; done; "
        "for d in {0} {0}-root {1}; do [ -e $d ] && [ ! -L $d ] || continue; "
        "[ -s $d/journal ] && echo a device setting is not restored yet: run paddock devices && "
        "continue; "
        "chmod -R u+rwx $d 2>/dev/null; rm -rf $d; done 2>&1",
        kAndroidDirectory, kLinuxDirectory);
    CO_ASSIGN_OR_RETURN(const std::string output, co_await transport_.RunShell(script));
    pushed_path_.clear();
    if (output.empty()) co_return absl::OkStatus();
    co_return absl::FailedPreconditionError(
        "cannot delete all of the agent's files; if root owns them, run adb root first: " +
        EscapeControlCharacters(output.substr(0, 300)));
  }

 private:
  Task<absl::Status> PushAgent(const std::filesystem::path& source, const std::string& target) {
    CO_ASSIGN_OR_RETURN(const UniqueFd file, OpenFile(source, O_RDONLY));
    const absl::Status push_status = co_await transport_.Push(file.get(), target);
    if (push_status.ok()) spdlog::info("{}: sent the agent", EscapeControlCharacters(serial_));
    co_return WithContext("cannot push the agent, which needs 8 MB of free space", push_status);
  }

  Loop* const loop_;
  InstallTree* const install_tree_;
  const AdbTransport transport_;
  const std::string serial_;
  std::string pushed_path_;
};

}  // namespace

std::unique_ptr<AgentLauncher> MakeAdbAgentLauncher(Loop* loop, InstallTree* install_tree,
                                                    AdbTransport transport, std::string serial) {
  return std::make_unique<AdbAgentLauncher>(loop, install_tree, std::move(transport),
                                            std::move(serial));
}

}  // namespace paddock
