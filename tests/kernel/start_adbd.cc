// In the guest: runs adbd as the shell user, on the one address that qemu forwards to.
#include <arpa/inet.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "tests/rig/require.h"

int main() {
  using paddock::rig::Require;
  constexpr int kListenerFd = 3;
  constexpr uid_t kShell = 2000;
  const sockaddr_in address = {AF_INET, htons(5555), {inet_addr("10.0.2.15")}};
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  Require(bind(listener, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
              listen(listener, 16) == 0 && dup2(listener, kListenerFd) == kListenerFd,
          "start-adbd: listen");
  (void)std::fputs("start-adbd: listening\n", stderr);
  Require(setgid(kShell) == 0 && setuid(kShell) == 0, "start-adbd: become the shell user");
  const std::array<const char*, 4> environment = {
      "PATH=/system/bin", "LD_PRELOAD=/rig/lib/properties.so", "LD_LIBRARY_PATH=/rig/lib", nullptr};
  execle("/rig/adbd", "adbd", nullptr, environment.data());
  Require(false, "start-adbd: adbd");
}
