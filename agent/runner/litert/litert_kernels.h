#pragma once

#include <optional>

#include "agent/runner/litert/litert_api.h"

namespace paddock::runner::litert {

// Returns whether XNNPACK runs any node of `compiled`, which was compiled for `hardware`. Returns
// nullopt if `compiled` is null, or if this version of LiteRT does not report it.
std::optional<bool> DetectXnnpack(const Api& api, Handle compiled, int hardware);

}  // namespace paddock::runner::litert
