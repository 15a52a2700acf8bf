// The options that set the dimensions and the values of a model's inputs.
#pragma once

#include <string>
#include <vector>

#include "host/suite/options/option_values.h"

namespace paddock::cli::options {

// Converts the texts "NAME=A,B" and "OTHER=C" to one sweep for each name:
// {{"NAME=A", "NAME=B"}, {"OTHER=C"}}.
std::vector<std::vector<std::string>> SplitNamedSweeps(const std::vector<std::string>& texts);

// Parses "NAME=SIZE".
absl::Status ApplyDimension(const Value& value, Case& spec);

// Parses "NAME=ELEMENT,...".
absl::Status ApplyInputValue(const Value& value, Case& spec);

}  // namespace paddock::cli::options
