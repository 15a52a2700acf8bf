#include "host/base/duration.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/time/time.h>
#include <fmt/core.h>

#include <cmath>

namespace paddock {

absl::StatusOr<double> ParseSeconds(const std::string& text) {
  const std::string normalized = absl::StrReplaceAll(absl::AsciiStrToLower(text), {{" ", ""}});
  double seconds = NAN;
  if (absl::Duration duration; absl::ParseDuration(normalized, &duration)) {
    seconds = absl::ToDoubleSeconds(duration);
  } else if (!absl::SimpleAtod(text, &seconds)) {
    seconds = NAN;
  }
  if (std::isfinite(seconds)) return seconds;
  return absl::InvalidArgumentError(
      fmt::format("\"{}\" is not a time: write it as 500ms, 30s, 10m or 1h", text));
}

}  // namespace paddock
