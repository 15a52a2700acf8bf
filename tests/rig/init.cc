// init PATH: a device's PID 1. Unmounts the old root, becomes the shell user, keeps adbd
// running with that search path, and reaps orphans. When adbd exits, it kills adbd's descendants.
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <string>
#include <string_view>

#include "tests/rig/require.h"

namespace paddock::rig {
namespace {

void WriteSetting(const char* path, std::string_view value) {
  const int fd = open(path, O_WRONLY | O_CLOEXEC);
  Require(fd >= 0 && write(fd, value.data(), value.size()) >= 0, path);
  close(fd);
}

void BecomeShellUser() {
  Require(unshare(CLONE_NEWUSER) == 0, "init: unshare");
  WriteSetting("/proc/self/setgroups", "deny");
  WriteSetting("/proc/self/uid_map", "2000 0 1");
  WriteSetting("/proc/self/gid_map", "2000 0 1");
}

void RunAdbdUntilExit(const std::string& search_path) {
  const std::string path = "PATH=" + search_path;
  const std::array<const char*, 4> environment = {path.c_str(), "LD_PRELOAD=/rig/lib/properties.so",
                                                  "LD_LIBRARY_PATH=/rig/lib", nullptr};
  const pid_t adbd = fork();
  Require(adbd >= 0, "init: fork");
  if (adbd == 0) {
    execle("/rig/adbd", "adbd", nullptr, environment.data());
    Require(false, "init: adbd");
  }
  pid_t exited_pid = 0;
  do {
    exited_pid = wait(nullptr);
  } while (exited_pid > 0 && exited_pid != adbd);
  // Android's init kills the service's cgroup. Here that is every other process of the device's PID
  // namespace.
  kill(-1, SIGKILL);
  while (wait(nullptr) > 0) {
  }
}

}  // namespace
}  // namespace paddock::rig

int main(int argc, char** argv) {
  if (argc != 2 || getpid() != 1) return 2;
  paddock::rig::Require(chdir("/") == 0 && umount2("/old", MNT_DETACH) == 0, "init: old root");
  paddock::rig::BecomeShellUser();
  while (true) {
    paddock::rig::RunAdbdUntilExit(argv[1]);
    sleep(1);
  }
}
