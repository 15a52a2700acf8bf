#pragma once

#include <functional>
#include <string>

namespace paddock::runner {

// Runs `action` with stderr redirected, and returns up to 64 KiB of its output. Does not run
// `action` if the redirection fails.
std::string CaptureStderr(const std::function<void()>& action);

// Runs `action` with stderr redirected, and returns its first few distinct "ERROR:" lines joined
// into one line. Returns "" if there are none or the redirection fails.
std::string CaptureErrorLines(const std::function<void()>& action);

}  // namespace paddock::runner
