// Parses option values. An error quotes the value; the caller adds the option's name or location.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "host/base/duration.h"

namespace paddock::cli {

// Parses a decimal integer, or a hexadecimal one after "0x".
absl::StatusOr<uint32_t> ParseCount(const std::string& text, uint32_t min_value = 0);

// Parses a decimal number. A trailing percent sign is ignored.
absl::StatusOr<double> ParseNumber(const std::string& text);

// Parses "1x3x224x224", "1,3,224,224" or "scalar".
absl::StatusOr<std::vector<uint32_t>> ParseDimensions(const std::string& text);

// Parses each of `texts` as "KEY=VALUE", trimming the key and the value.
absl::StatusOr<std::map<std::string, std::string>> ParseLabelPairs(
    const std::vector<std::string>& texts);

// Returns "did you mean NAME?" if one of `names` is within a small edit distance of `input`.
std::optional<std::string> SuggestName(const std::string& input,
                                       const std::vector<std::string>& names);

}  // namespace paddock::cli
