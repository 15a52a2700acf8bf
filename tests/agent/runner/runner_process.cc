#include "tests/agent/runner/runner_process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <set>
#include <sstream>
#include <stdexcept>
#include <vector>

namespace paddock::testing {
namespace {

#ifdef __aarch64__
constexpr const char* kArch = "arm64";
#else
constexpr const char* kArch = "x86_64";
#endif

std::vector<char*> MakePointerArray(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  for (size_t i = 0; i < strings.size(); ++i) pointers[i] = strings[i].data();
  return pointers;
}

// Replaces the runner in `directory` with the bionic runner, and adds the mock of its libraries.
void InstallBionicRunner(const std::filesystem::path& directory) {
  std::filesystem::remove(directory / "paddock-runner");
  std::filesystem::create_symlink(
      std::string(PADDOCK_LIB_DIR "/packs/bionic-") + kArch + "/paddock-runner",
      directory / "paddock-runner");
  for (const auto& file :
       std::filesystem::directory_iterator(PADDOCK_BUILD_DIR "/tests/mock-bionic")) {
    std::filesystem::create_symlink(file, directory / file.path().filename());
  }
}

}  // namespace

RunnerProcess::RunnerProcess(const std::string& runtime, const std::string& program) {
  const auto pack = runtime.starts_with('/') ? std::filesystem::path(runtime)
                                             : std::filesystem::path(PADDOCK_LIB_DIR) / "packs" /
                                                   (runtime + "-" + kArch);
  for (const auto& file : std::filesystem::directory_iterator(pack)) {
    std::filesystem::create_symlink(file, directory_.path() / file.path().filename());
  }
  manifest_ = nlohmann::json::parse(ReadBytes(pack / "pack.json"));
  const std::set<std::string> bionic_runtimes = {"litert", "tflite", "onnxruntime"};
  if (std::getenv("PADDOCK_TEST_BIONIC") != nullptr &&
      bionic_runtimes.contains(manifest_.value("runtime", ""))) {
    InstallBionicRunner(directory_.path());
  }
  auto command = manifest_.at("command").get<std::vector<std::string>>();
  if (!program.empty()) {
    command.erase(command.begin(), std::find(command.begin(), command.end(), "./paddock-runner"));
    command.at(0) = program;
  }
  std::vector<std::string> environment;
  const nlohmann::json variables = manifest_.value("env", nlohmann::json::object());
  for (const auto& entry : variables.items()) {
    environment.push_back(entry.key() + "=" + entry.value().get<std::string>());
  }

  std::array<int, 2> socket_fds{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, socket_fds.data()) != 0) {
    throw std::runtime_error("socketpair() failed");
  }
  socket_ = socket_fds[0];
  const timeval timeout{.tv_sec = 60};
  setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, directory_.path().c_str());
  posix_spawn_file_actions_adddup2(&actions, socket_fds[1], 3);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "log", O_WRONLY | O_CREAT, 0600);
  const int error =
      posix_spawn(&pid_, command[0].c_str(), &actions, nullptr, MakePointerArray(command).data(),
                  MakePointerArray(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  close(socket_fds[1]);
  if (error != 0) throw std::system_error(error, std::generic_category(), command[0]);
}

RunnerProcess::~RunnerProcess() {
  if (socket_ < 0) return;
  kill(pid_, SIGKILL);
  Finish();
}

nlohmann::json RunnerProcess::SendLine(const std::string& line) {
  const std::string message = line + "\n";
  send(socket_, message.data(), message.size(), MSG_NOSIGNAL);
  std::string reply;
  std::array<char, 4096> chunk{};
  while (!reply.ends_with('\n')) {
    const ssize_t received = read(socket_, chunk.data(), chunk.size());
    if (received <= 0)
      throw std::runtime_error("no reply to " + line + "; runner log: " + ReadLog());
    reply.append(chunk.data(), static_cast<size_t>(received));
  }
  return nlohmann::json::parse(reply);
}

int RunnerProcess::Finish() {
  close(socket_);
  socket_ = -1;
  int status = -1;
  waitpid(pid_, &status, 0);
  return status;
}

std::string RunnerProcess::ReadLog() const { return ReadBytes(directory_.path() / "log"); }

std::string ReadBytes(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

}  // namespace paddock::testing
