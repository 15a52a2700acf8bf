#include "common/base/unix_socket.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>

#include "common/base/files.h"

namespace paddock {
namespace {

constexpr int kSocketFlags = SOCK_CLOEXEC | SOCK_NONBLOCK;

// `operation` names `bind_or_connect` in the error message.
absl::StatusOr<UniqueFd> OpenSocket(const std::string& address, const char* operation,
                                    int (*bind_or_connect)(int, const sockaddr*, socklen_t)) {
  sockaddr_un socket_address{.sun_family = AF_UNIX};
  std::string name = address;
  UniqueFd directory;
  if (name.starts_with('@')) {
    name[0] = '\0';
  } else if (name.size() >= sizeof socket_address.sun_path) {
    // sun_path is limited to 107 bytes, and the state directory's path can be longer.
    const std::filesystem::path path(address);
    ASSIGN_OR_RETURN(directory, OpenFile(path.parent_path(), O_PATH | O_DIRECTORY));
    name = fmt::format("/proc/self/fd/{}/{}", directory.get(), path.filename().string());
  }
  const size_t length = name.copy(socket_address.sun_path, sizeof socket_address.sun_path - 1);
  UniqueFd fd(socket(AF_UNIX, SOCK_STREAM | kSocketFlags, 0));
  if (!fd || bind_or_connect(fd.get(), reinterpret_cast<const sockaddr*>(&socket_address),
                             offsetof(sockaddr_un, sun_path) + length) != 0) {
    return SystemError(fmt::format("cannot {} {}", operation, address));
  }
  return fd;
}

}  // namespace

absl::StatusOr<UniqueFd> ListenUnix(const std::string& address) {
  ASSIGN_OR_RETURN(UniqueFd fd, OpenSocket(address, "listen on", bind));
  if (listen(fd.get(), SOMAXCONN) != 0) return SystemError("cannot listen on " + address);
  return fd;
}

absl::StatusOr<UniqueFd> ConnectUnix(const std::string& address) {
  return OpenSocket(address, "connect to", connect);
}

UniqueFd AcceptUnix(int listener) {
  return UniqueFd(accept4(listener, nullptr, nullptr, kSocketFlags));
}

std::optional<uid_t> GetPeerUid(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
  return peer.uid;
}

}  // namespace paddock
