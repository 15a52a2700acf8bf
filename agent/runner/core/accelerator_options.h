#pragma once

#include <string>
#include <string_view>

#include "agent/runner/core/runtime.h"

namespace paddock::runner {

// Throws unless each option key of `accelerator` is in `known_keys` or starts with '+'. Runtimes
// ignore an unknown key, so a misspelled key would silently leave the option at its default.
// `known_keys` is a space-separated list, in which an entry that ends with '.' is a prefix. Returns
// `accelerator` with each leading '+' removed.
Accelerator ValidateOptionKeys(const std::string& owner_name, std::string_view known_keys,
                               Accelerator accelerator);

}  // namespace paddock::runner
