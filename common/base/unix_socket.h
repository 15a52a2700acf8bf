// Unix stream sockets. An address is a path, or "@name" for Linux's abstract namespace.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "common/base/status.h"
#include "common/base/unique_fd.h"

namespace paddock {

// These functions do not block, and return non-blocking descriptors, which gRPC requires.
absl::StatusOr<UniqueFd> ListenUnix(const std::string& address);
absl::StatusOr<UniqueFd> ConnectUnix(const std::string& address);
UniqueFd AcceptUnix(int listener);

// Returns the user id of the peer process.
std::optional<uid_t> GetPeerUid(int socket);

}  // namespace paddock
