#pragma once

#include <string>
#include <vector>

#include "host/cli/command.h"

namespace paddock::cli {

struct Invocation {
  const Command* command = nullptr;  // null if the user requested `help` or `version`
  Arguments arguments;
  std::string help;
  bool version = false;
};

// `tokens` is argv without the program name. Every token after "--" is an operand.
absl::StatusOr<Invocation> ParseCommandLine(const std::vector<Command>& commands,
                                            std::vector<std::string> tokens);

// Whether --json is present. Also works on a command line that fails to parse.
bool HasJsonFlag(const std::vector<std::string>& tokens);

}  // namespace paddock::cli
