#include "host/base/spawn_program.h"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <string_view>

namespace paddock {
namespace {

std::vector<char*> MakeNullTerminatedArray(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  for (size_t index = 0; index < strings.size(); ++index) pointers[index] = strings[index].data();
  return pointers;
}

std::vector<std::string> BuildChildEnvironment(const std::vector<std::string>& overrides) {
  const auto get_name = [](std::string_view entry) { return entry.substr(0, entry.find('=')); };
  std::vector<std::string> environment = overrides;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::ranges::contains(overrides, get_name(*entry), get_name)) {
      environment.emplace_back(*entry);
    }
  }
  return environment;
}

}  // namespace

absl::StatusOr<pid_t> SpawnProgram(SpawnOptions options) {
  std::vector<std::string> environment = BuildChildEnvironment(options.environment);
  const std::vector<char*> argv = MakeNullTerminatedArray(options.arguments);
  const std::vector<char*> envp = MakeNullTerminatedArray(environment);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (options.output_fd >= 0) {
    posix_spawn_file_actions_adddup2(&actions, options.output_fd, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, options.output_fd, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  if (options.is_detached) {
    posix_spawn_file_actions_addchdir_np(&actions, "/");
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  }

  pid_t pid = 0;
  const int error = posix_spawnp(&pid, argv[0], &actions, &attributes, argv.data(), envp.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return SystemError("cannot run " + options.arguments[0], error);
  return pid;
}

}  // namespace paddock
