#pragma once

#include <string>
#include <vector>

#include "agent/events/event_spool.h"
#include "agent/executor/agent_context.h"
#include "agent/process/stop_signal.h"

namespace paddock {

// Returns the environment entry that identifies every process of the plan.
inline std::string BuildProcessMarker(const std::string& plan_id) {
  return "PADDOCK_PLAN=" + plan_id;
}

// Runs the plan and appends its events to `spool`. The Ended event is returned instead of appended.
// Also terminates the plan's processes and removes its working directory.
Event ExecutePlan(const Plan& plan, AgentContext* agent, Spool* spool, StopSignal* stop);

}  // namespace paddock
