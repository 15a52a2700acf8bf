// Android's system properties. A Linux board has none.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace paddock {

using Properties = std::map<std::string, std::string>;

// Parses the output of `getprop`: "[name]: [value]", where a value can span lines.
Properties ParseGetprop(std::string_view output);

// Returns the trimmed value, or "" if it is unset or is Android's placeholder, "unknown".
std::string GetProperty(const Properties& properties, const std::string& name);

}  // namespace paddock
