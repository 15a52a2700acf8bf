#include "agent/runner/core/accelerator_options.h"

#include <algorithm>
#include <stdexcept>

namespace paddock::runner {
namespace {

bool IsKnownOptionKey(std::string_view key, std::string_view known_keys) {
  while (!known_keys.empty()) {
    const std::string_view entry = known_keys.substr(0, known_keys.find(' '));
    if (entry.ends_with('.') ? key.starts_with(entry) : key == entry) return true;
    known_keys.remove_prefix(std::min(known_keys.size(), entry.size() + 1));
  }
  return false;
}

}  // namespace

Accelerator ValidateOptionKeys(const std::string& owner_name, std::string_view known_keys,
                               Accelerator accelerator) {
  for (auto& [key, value] : accelerator.options) {
    if (key.starts_with('+')) {
      key.erase(0, 1);
    } else if (!IsKnownOptionKey(key, known_keys)) {
      throw std::runtime_error("--accelerator-option: " + owner_name + " has no option '" + key +
                               "'; if your build has it, write +" + key + "=" + value +
                               ". Valid options: " + std::string(known_keys));
    }
  }
  return accelerator;
}

}  // namespace paddock::runner
