#pragma once

#include <chrono>

#include "agent/executor/agent_context.h"
#include "common/base/wakeup.h"

namespace paddock {

// Serves proto/agent.proto on `listener`. Returns when `quit` is signalled or a daemon calls Quit.
// Also returns if no plan is running and there has been no RPC for `idle_timeout`.
void ServeAgent(UniqueFd listener, AgentContext* agent, const Wakeup& quit,
                std::chrono::seconds idle_timeout);

}  // namespace paddock
