#pragma once

#include "agent/device/system_files.h"
#include "proto/probe.pb.h"

namespace paddock {

// Whether `core` ran below the clock that a healthy device sustains. Qualcomm's scheduler limits
// healthy cores to less than their maximum without lowering the cap; such a limit does not count as
// a low clock.
bool HasLowProbeClock(const CoreProbe& core, const SystemFiles& system);

}  // namespace paddock
