#include "agent/device/properties.h"

#include <absl/strings/match.h>

#include "agent/device/fields.h"

namespace paddock {

Properties ParseGetprop(std::string_view output) {
  constexpr std::string_view kSeparator = "]: [";
  Properties properties;
  std::string name;  // The property whose value is being parsed.
  std::string value;
  for (const std::string& line : SplitFields(output, "\r\n")) {
    const size_t separator_index = line.find(kSeparator);
    if (line.starts_with('[') && separator_index != std::string::npos) {
      name = line.substr(1, separator_index - 1);
      value = line.substr(separator_index + kSeparator.size());
    } else {
      value += '\n';
      value += line;
    }
    if (!name.empty() && value.ends_with(']')) {
      value.pop_back();
      properties[name] = value;
      name.clear();
    }
  }
  return properties;
}

std::string GetProperty(const Properties& properties, const std::string& name) {
  const auto found = properties.find(name);
  if (found == properties.end()) return "";
  const std::string value = TrimText(found->second);
  return absl::EqualsIgnoreCase(value, "unknown") ? "" : value;
}

}  // namespace paddock
