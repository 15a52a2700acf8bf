#include "host/cli/command.h"

#include "host/suite/values.h"

namespace paddock::cli {

absl::StatusOr<uint32_t> ParseCountOption(const Arguments& arguments, const std::string& name) {
  if (!arguments.Has(name)) return 0;
  const absl::StatusOr<uint32_t> count = ParseCount(arguments.Values(name).front(), 1);
  return count.ok() ? count : WithContext("--" + name, count.status());
}

absl::StatusOr<double> ParseDurationOption(const Arguments& arguments, const std::string& name) {
  if (!arguments.Has(name)) return 0;
  const absl::StatusOr<double> seconds = ParseSeconds(arguments.Value(name));
  if (seconds.ok() && *seconds <= 0) {
    return absl::InvalidArgumentError("--" + name + " is " + arguments.Value(name) +
                                      ": it must be more than 0");
  }
  return seconds.ok() ? seconds : WithContext("--" + name, seconds.status());
}

}  // namespace paddock::cli
