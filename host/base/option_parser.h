// Splits a command line into options and other arguments, for both paddock and paddockd.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/base/status.h"

namespace paddock {

struct OptionSyntax {
  std::string name;  // without the leading "--"
  bool is_flag = false;
  // Also matches the name in upper case, or with underscores for hyphens.
  bool accepts_name_variants = false;
};

struct ParsedOptions {
  // The values of each option that is present, in command-line order. A flag's value is "true",
  // unless it is written as --NAME=VALUE.
  std::map<std::string, std::vector<std::string>> values_by_name;
  // Operands and unknown options, in command-line order.
  std::vector<std::string> unmatched_arguments;
};

// Returns INVALID_ARGUMENT if an option lacks its value.
absl::StatusOr<ParsedOptions> ParseLongOptions(const std::vector<OptionSyntax>& options,
                                               const std::vector<std::string>& arguments);

// Returns INVALID_ARGUMENT if `values`, the values of option `name`, has more than one element.
absl::Status CheckOptionNotRepeated(const std::string& name,
                                    const std::vector<std::string>& values);

}  // namespace paddock
