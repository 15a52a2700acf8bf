// Fuzz targets for Paddock's parsers of device output and user input.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace paddock::testing {

struct FuzzedParser {
  std::string name;
  // Parses arbitrary bytes and returns whether they were accepted. Throws std::logic_error if the
  // result violates an invariant.
  bool (*parse)(const std::string& input);
  std::vector<std::string> samples;  // Seed inputs that `parse` accepts.
};

std::span<const FuzzedParser> GetFuzzedParsers();

}  // namespace paddock::testing
