// CLI11 is slow to compile, so only this file includes it.
#include "host/base/option_parser.h"

#include <CLI/CLI.hpp>
#include <algorithm>

namespace paddock {
namespace {

const CLI::Option* RegisterOption(const OptionSyntax& syntax, CLI::App& app) {
  std::string names = "--" + syntax.name;
  if (syntax.accepts_name_variants && syntax.name.contains('-')) {
    std::string alias = syntax.name;
    std::ranges::replace(alias, '-', '_');
    names += ",--" + alias;
  }
  CLI::Option* option = syntax.is_flag ? app.add_flag(names)
                                       : app.add_option(names)->take_all()->allow_extra_args(false);
  return option->ignore_case(syntax.accepts_name_variants);
}

}  // namespace

absl::StatusOr<ParsedOptions> ParseLongOptions(const std::vector<OptionSyntax>& options,
                                               const std::vector<std::string>& arguments) {
  CLI::App app;
  app.set_help_flag();
  // Operands are read from the unparsed arguments, because CLI11 would split an operand such as
  // "[a,b]".
  app.allow_extras();
  std::map<std::string, const CLI::Option*> registered_options;
  for (const OptionSyntax& syntax : options) {
    registered_options[syntax.name] = RegisterOption(syntax, app);
  }
  try {
    std::vector<std::string> reversed_arguments(arguments.rbegin(), arguments.rend());
    app.parse(reversed_arguments);
  } catch (const CLI::ArgumentMismatch&) {
    // An option consumes any following argument, so only the last argument can lack a value.
    const std::string& option = arguments.back();
    return absl::InvalidArgumentError(option.substr(0, option.find('=')) + " needs a value");
  } catch (const CLI::Error& error) {
    return absl::InvalidArgumentError(error.what());
  }
  ParsedOptions parsed{.unmatched_arguments = app.remaining()};
  for (const auto& [name, option] : registered_options) {
    if (!option->results().empty()) parsed.values_by_name[name] = option->results();
  }
  return parsed;
}

absl::Status CheckOptionNotRepeated(const std::string& name,
                                    const std::vector<std::string>& values) {
  if (values.size() <= 1) return absl::OkStatus();
  return absl::InvalidArgumentError("--" + name + " is given " + std::to_string(values.size()) +
                                    " times: specify it once");
}

}  // namespace paddock
