#pragma once

#include <sys/types.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>

#include "tests/support/temp_directory.h"

namespace paddock::testing {

// Starts a runner as the agent does: with its pack's command, in a directory of symbolic links.
// If $PADDOCK_TEST_BIONIC is set, the bionic runner replaces that of a built-in pack.
class RunnerProcess {
 public:
  // `runtime` may also be the absolute path of a pack.
  // `program`, if given, replaces the pack's loader and runner.
  explicit RunnerProcess(const std::string& runtime, const std::string& program = "");
  RunnerProcess(const RunnerProcess&) = delete;
  ~RunnerProcess();

  // Both return the reply, and throw after a timeout of 60 s.
  nlohmann::json SendRequest(const nlohmann::json& message) { return SendLine(message.dump()); }
  nlohmann::json SendLine(const std::string& line);

  // Closes the socket, and returns the wait status.
  int Finish();

  pid_t pid() const { return pid_; }
  const nlohmann::json& manifest() const { return manifest_; }
  std::string ReadLog() const;

 private:
  TempDirectory directory_;
  nlohmann::json manifest_;
  int socket_ = -1;
  pid_t pid_ = -1;
};

std::string ReadBytes(const std::filesystem::path& path);

}  // namespace paddock::testing
