#include "host/cli/command_line.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/text.h"
#include "host/base/option_parser.h"
#include "host/suite/values.h"

namespace paddock::cli {
namespace {

using Tokens = std::vector<std::string>;

std::vector<Option> GetAllOptions(const Command& command) {
  std::vector<Option> options = command.options;
  options.push_back({"json", "", "print exactly one JSON object, even on failure"});
  options.push_back(
      {"server", "HOST:PORT", "remote daemon; requires $PADDOCK_TOKEN (default: $PADDOCK_SERVER)"});
  options.push_back({"project", "NAME",
                     "project to use (default: $PADDOCK_PROJECT, or the token's first project)"});
  return options;
}

std::vector<Option> GetVisibleOptions(const Command& command) {
  std::vector<Option> options = GetAllOptions(command);
  std::erase_if(options, [](const Option& option) { return option.is_hidden; });
  return options;
}

std::string FormatUsage(const Command& command) {
  return fmt::format("paddock {} [OPTION]...{}{}", command.name,
                     command.operand_usage.empty() ? "" : " ", command.operand_usage);
}

std::string FormatOverview(const std::vector<Command>& commands) {
  std::string text =
      "Benchmark ML models on Android phones and Linux boards.\n\n"
      "Usage: paddock COMMAND [OPTION]...\n\nCommands:\n";
  for (const Command& command : commands) {
    text += fmt::format("  {:<10}{}\n", command.name, command.summary);
  }
  text += "\nExamples:\n";
  for (const Command& command : commands) text += "  " + command.examples.front() + "\n";
  return text +
         "\nExit status: 0 all valid; 1 a case failed or is invalid; 2 the request was "
         "rejected;\n3 regression; 4 farm error. `paddock COMMAND --help` lists a command's "
         "options.\n";
}

std::string FormatCommandHelp(const Command& command) {
  constexpr size_t kHelpIndentColumns = 24;
  std::string text =
      fmt::format("{}.\n\nUsage: {}\n\nOptions:\n", command.summary, FormatUsage(command));
  std::vector<Option> options = GetVisibleOptions(command);
  std::stable_partition(options.begin(), options.end(),
                        [](const Option& entry) { return entry.heading.empty(); });
  const std::string indented_newline = "\n" + std::string(kHelpIndentColumns, ' ');
  std::string heading;
  for (const Option& option : options) {
    if (option.heading != heading) text += "\n" + option.heading + ":\n";
    heading = option.heading;
    const std::string usage =
        fmt::format("  --{}{}{}", option.name, option.value.empty() ? "" : " ", option.value);
    text += usage + (usage.size() < kHelpIndentColumns
                         ? std::string(kHelpIndentColumns - usage.size(), ' ')
                         : indented_newline);
    for (const char c : option.help) text += c == '\n' ? indented_newline : std::string{c};
    text += '\n';
  }
  text += "\nExamples:\n";
  for (const std::string& example : command.examples) text += "  " + example + "\n";
  return text;
}

absl::Status MakeUnknownOptionError(const Command& command, const std::string& token) {
  Tokens names;
  for (const Option& option : GetVisibleOptions(command)) names.push_back("--" + option.name);
  const std::string name = token.substr(0, token.find('='));
  const std::string remedy =
      command.operand_usage.starts_with("--") ? "put -- before the command, or see" : "see";
  return absl::InvalidArgumentError(
      fmt::format("unknown option {}: {}", name,
                  SuggestName(name, names)
                      .value_or(fmt::format("{} paddock {} --help", remedy, command.name))));
}

absl::StatusOr<Arguments> ParseOptions(const Command& command, const Tokens& tokens) {
  const auto make_usage_error = [&](const std::string& cause) {
    return absl::InvalidArgumentError(
        fmt::format("{}: see paddock {} --help", cause, command.name));
  };
  const std::vector<Option> options = GetAllOptions(command);
  std::vector<OptionSyntax> syntax;
  syntax.reserve(options.size());
  for (const Option& option : options) {
    syntax.push_back({.name = option.name, .is_flag = option.value.empty()});
  }
  absl::StatusOr<ParsedOptions> parsed = ParseLongOptions(syntax, tokens);
  if (!parsed.ok()) return make_usage_error(GetMessage(parsed.status()));

  Arguments arguments{.options = std::move(parsed->values_by_name),
                      .operands = std::move(parsed->unmatched_arguments)};
  for (const std::string& token : arguments.operands) {
    if (token.starts_with('-')) return MakeUnknownOptionError(command, token);
  }
  for (const Option& option : options) {
    if (!arguments.Has(option.name)) continue;
    Tokens& values = arguments.options[option.name];
    if (option.value.empty()) {
      for (const std::string& value : values) {
        if (value == "true") continue;
        return make_usage_error(
            fmt::format("--{} takes no value, but has \"{}\"", option.name, value));
      }
      values.resize(1);
    }
    if (!option.repeats) RETURN_IF_ERROR(CheckOptionNotRepeated(option.name, values));
  }
  return arguments;
}

absl::Status CheckOperands(const Command& command, const Tokens& operands) {
  using enum Command::Operands;
  if (operands.empty() && (command.operands == kOne || command.operands == kOneOrMore)) {
    return absl::InvalidArgumentError(fmt::format("{} needs {}, as in: {}", command.name,
                                                  command.operand_usage, command.examples.front()));
  }
  const size_t max_operand_count = command.operands == kNone ? 0 : 1;
  if (command.operands != kOneOrMore && command.operands != kAny &&
      operands.size() > max_operand_count) {
    return absl::InvalidArgumentError(fmt::format(
        "unexpected \"{}\"; usage: {}", operands[max_operand_count], FormatUsage(command)));
  }
  return absl::OkStatus();
}

absl::StatusOr<const Command*> FindCommand(const std::vector<Command>& commands,
                                           const std::string& name) {
  Tokens names;
  for (const Command& command : commands) {
    if (command.name == name) return &command;
    names.push_back(command.name);
  }
  return absl::InvalidArgumentError(fmt::format(
      "unknown command \"{}\": {}", name, SuggestName(name, names).value_or("see paddock --help")));
}

bool IsGlobalOption(const std::string& token) {
  return std::ranges::contains(Tokens{"--json", "--help", "-h", "--server", "--project"},
                               token.substr(0, token.find('=')));
}

// Rewrites "--tool-arg -x" as "--tool-arg=-x", so that a vendor tool's --help, --json or -- is not
// parsed as an option of paddock.
Tokens AttachToolArguments(Tokens tokens) {
  for (auto token = tokens.begin(); token != tokens.end() && *token != "--"; ++token) {
    if (*token != "--tool-arg" || token + 1 == tokens.end() || !token[1].starts_with('-')) continue;
    *token += "=" + token[1];
    tokens.erase(token + 1);
  }
  return tokens;
}

}  // namespace

bool HasJsonFlag(const Tokens& tokens) {
  const Tokens attached = AttachToolArguments(tokens);
  return std::find(attached.begin(), attached.end(), "--json") <
         std::find(attached.begin(), attached.end(), "--");
}

absl::StatusOr<Invocation> ParseCommandLine(const std::vector<Command>& commands, Tokens tokens) {
  for (const std::string& token : tokens) {
    if (SanitizeUtf8(token) != token) {
      return absl::InvalidArgumentError(
          fmt::format("the argument \"{}\" is not UTF-8: rename the file, or move the argument "
                      "into a script and push the script",
                      SanitizeUtf8(token)));
    }
  }
  tokens = AttachToolArguments(std::move(tokens));
  const auto separator = std::find(tokens.begin(), tokens.end(), "--");
  const Tokens verbatim_operands(separator == tokens.end() ? separator : separator + 1,
                                 tokens.end());
  tokens.erase(separator, tokens.end());

  if (!tokens.empty() && tokens.front() == "help") tokens.front() = "--help";
  if (std::ranges::contains(tokens, "--version")) return Invocation{.version = true};
  const bool help = std::ranges::contains(tokens, "--help") || std::ranges::contains(tokens, "-h");
  auto name = tokens.begin();
  while (name != tokens.end() && IsGlobalOption(*name)) {
    const bool has_value = *name == "--server" || *name == "--project";
    name += has_value && name + 1 != tokens.end() ? 2 : 1;
  }
  if (name == tokens.end()) {
    if (help) return Invocation{.help = FormatOverview(commands)};
    return absl::InvalidArgumentError(
        "a command is needed, such as devices or run: see paddock --help");
  }
  if (name->starts_with('-')) {
    return absl::InvalidArgumentError(
        fmt::format("the command comes before {}: see paddock --help", *name));
  }
  ASSIGN_OR_RETURN(const Command* command, FindCommand(commands, *name));
  if (help) return Invocation{.help = FormatCommandHelp(*command)};
  tokens.erase(name);

  ASSIGN_OR_RETURN(Arguments arguments, ParseOptions(*command, tokens));
  arguments.operands.insert(arguments.operands.end(), verbatim_operands.begin(),
                            verbatim_operands.end());
  RETURN_IF_ERROR(CheckOperands(*command, arguments.operands));
  return Invocation{.command = command, .arguments = std::move(arguments)};
}

}  // namespace paddock::cli
