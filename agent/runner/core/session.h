#pragma once

#include <functional>
#include <memory>

#include "agent/runner/core/runtime.h"

namespace paddock::runner {

using RuntimeFactory = std::function<std::unique_ptr<Runtime>()>;

// Handles the requests of docs/runner-protocol.md on `socket` until the peer closes it. Every
// exception, including one from `open_runtime`, becomes an error reply.
void ServeRequests(int socket, const RuntimeFactory& open_runtime);

}  // namespace paddock::runner
