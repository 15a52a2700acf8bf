// The operands of the multiply-add loops, and the scalar check of their operation counts.
#pragma once

#include "agent/probe/kernels/loops.h"

namespace paddock::probe {

// Returns operands with 1 in every lane. A floating-point sum stops growing when the increment is
// lost to rounding, so it never becomes infinite or denormal. An integer sum wraps.
Operands MakeTimingOperands(const PeakLoop& loop);

// Returns true if the loop produces the same sums as scalar code that executes loop.OpsPerLoop()
// operations per loop.
bool MatchesReference(const PeakLoop& loop);

}  // namespace paddock::probe
