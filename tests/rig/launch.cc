// launch PORT COMMAND...: run COMMAND with vsock blocked by seccomp and, unless PORT is 0, with a
// listener on 127.0.0.1:PORT as descriptor 3. A network namespace does not confine vsock.
#include <arpa/inet.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <string>

#include "tests/rig/require.h"

namespace paddock::rig {
namespace {

constexpr int kListenerFd = 3;

void ListenOnLoopback(uint16_t port) {
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  const int enable = 1;
  const sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  Require(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &enable, sizeof enable) == 0 &&
              bind(listener, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
              listen(listener, 16) == 0 && dup2(listener, kListenerFd) == kListenerFd,
          "launch: listen");
  if (listener != kListenerFd) close(listener);
}

void BlockVsock() {
  std::array<sock_filter, 6> filter = {{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AF_VSOCK, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EAFNOSUPPORT),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog program = {filter.size(), filter.data()};
  Require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
              prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0,
          "launch: seccomp");
}

}  // namespace
}  // namespace paddock::rig

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  close_range(paddock::rig::kListenerFd, ~0U, 0);
  if (const int port = std::stoi(argv[1]); port != 0) paddock::rig::ListenOnLoopback(port);
  paddock::rig::BlockVsock();
  execvp(argv[2], argv + 2);
  paddock::rig::Require(false, argv[2]);
}
