#include "host/suite/suite_file.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/base/files.h"
#include "host/base/toml_document.h"
#include "host/suite/case_options.h"
#include "host/suite/local_files.h"
#include "host/suite/values.h"

namespace paddock::cli {
namespace {

constexpr size_t kMaxSuiteBytes = 16 << 20;
constexpr std::array<std::string_view, 8> kCommandLineOnlyOptions = {
    "json", "raw", "detach", "output-dir", "lease", "key", "server", "project"};

std::string NormalizeOptionName(const toml::key& key) {
  std::string name = absl::AsciiStrToLower(std::string(key.str()));
  std::ranges::replace(name, '_', '-');
  return name;
}

// Converts a TOML value to its command-line form.
absl::StatusOr<std::string> ConvertToOptionText(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
  if (const auto* number = node.as_floating_point()) return fmt::format("{}", number->get());
  if (const auto* number = node.as_integer()) {
    // --mask is parsed as hexadecimal, so format 0xf0 and 0b11110000 as "0xf0".
    if (number->flags() != toml::value_flags::none) return fmt::format("{:#x}", number->get());
    return fmt::format("{}", number->get());
  }
  if (node.is_homogeneous(toml::node_type::integer)) {
    if (const toml::array* numbers = node.as_array()) {
      return absl::StrJoin(*numbers, ",", [](std::string* out, const toml::node& number) {
        *out += std::to_string(number.as_integer()->get());
      });
    }
  }
  return absl::InvalidArgumentError(
      "the value must be text in quotes, a number, or a list of those");
}

absl::StatusOr<std::vector<std::string>> ConvertToOptionValues(const toml::node& node,
                                                               const CaseOption* option) {
  if (node.is_table() && option != nullptr && (option->name == "dim" || option->name == "value")) {
    // dim = {batch = [1, 8]} is "batch=1,8".
    std::vector<std::string> values;
    for (const auto& [name, item] : *node.as_table()) {
      ASSIGN_OR_RETURN(const auto elements, ConvertToOptionValues(item, nullptr));
      values.push_back(fmt::format("{}={}", name.str(), absl::StrJoin(elements, ",")));
    }
    return values;
  }
  const toml::array* list = node.as_array();
  // shape = [1, 3, 224, 224] is one shape.
  if (list == nullptr || (option != nullptr && option->name == "shape" &&
                          list->is_homogeneous(toml::node_type::integer))) {
    ASSIGN_OR_RETURN(std::string text, ConvertToOptionText(node));
    return std::vector{std::move(text)};
  }
  std::vector<std::string> values;
  for (const toml::node& item : *list) {
    ASSIGN_OR_RETURN(values.emplace_back(), ConvertToOptionText(item));
  }
  return values;
}

std::string SuggestRemedyForKey(const std::string& name) {
  if (std::ranges::contains(kJobKeys, name)) {
    return "it is for the whole job: move it above the first [[case]]";
  }
  if (std::ranges::contains(kCommandLineOnlyOptions, name)) {
    return fmt::format("pass --{} on the command line", name);
  }
  std::vector<std::string> names = {kJobKeys.begin(), kJobKeys.end()};
  names.emplace_back("case");
  for (const CaseOption& option : GetCaseOptions()) {
    if (!std::ranges::contains(names, option.name)) names.emplace_back(option.name);
  }
  return SuggestName(name, names).value_or("the keys are " + absl::StrJoin(names, ", "));
}

class SuiteReader {
 public:
  explicit SuiteReader(std::filesystem::path path) : path_(std::move(path)) {}

  absl::StatusOr<Suite> Read(const toml::table& document) const {
    Suite suite;
    std::vector<const toml::node*> cases;
    for (const auto& [key, node] : document) {
      const std::string name = NormalizeOptionName(key);
      if (name != "case") {
        const bool is_job_key = std::ranges::contains(kJobKeys, name);
        RETURN_IF_ERROR(ReadKey(key, node, is_job_key, is_job_key ? suite.job : suite.top));
      } else if (const toml::array* list = node.as_array()) {
        for (const toml::node& item : *list) cases.push_back(&item);
      } else {
        cases.push_back(&node);
      }
    }
    // TOML treats [[case]] and [[Case]] as separate arrays, so restore the file's order.
    std::ranges::stable_sort(cases, {},
                             [](const toml::node* node) { return node->source().begin.line; });
    for (const toml::node* node : cases) {
      ASSIGN_OR_RETURN(suite.entries.emplace_back(), ReadEntry(*node));
    }
    if (cases.empty()) {
      if (!suite.top.contains("model") && !suite.top.contains("command") &&
          !suite.top.contains("probe")) {
        return absl::InvalidArgumentError(path_.string() +
                                          " has no case: add [[case]] with a model or a command");
      }
      suite.entries.push_back({.origin = path_});
    }
    return suite;
  }

 private:
  std::string FormatLocation(const toml::source_region& region) const {
    return fmt::format("{}:{}", path_.string(), region.begin.line);
  }

  absl::StatusOr<Suite::Entry> ReadEntry(const toml::node& node) const {
    Suite::Entry entry{.origin = FormatLocation(node.source())};
    if (!node.is_table()) {
      return absl::InvalidArgumentError(entry.origin + ": start each case with a line [[case]]");
    }
    for (const auto& [key, value] : *node.as_table()) {
      RETURN_IF_ERROR(ReadKey(key, value, /*is_job_key=*/false, entry.settings));
    }
    return entry;
  }

  absl::Status ReadKey(const toml::key& key, const toml::node& node, bool is_job_key,
                       Settings& settings) const {
    const std::string name = NormalizeOptionName(key);
    const CaseOption* option = FindCaseOption(name);
    if (option == nullptr && !is_job_key) {
      return absl::InvalidArgumentError(fmt::format("{}: unknown key \"{}\": {}",
                                                    FormatLocation(key.source()), key.str(),
                                                    SuggestRemedyForKey(name)));
    }
    const std::string origin = FormatLocation(key.source()) + ": " + name;
    absl::StatusOr<std::vector<std::string>> values = ConvertToOptionValues(node, option);
    if (!values.ok()) return WithContext(origin, values.status());
    if (!settings.emplace(name, Setting{*std::move(values), origin, path_.parent_path()}).second) {
      return absl::InvalidArgumentError(origin + ": this is given twice: remove one");
    }
    return absl::OkStatus();
  }

  std::filesystem::path path_;
};

}  // namespace

bool IsSuiteFile(const std::filesystem::path& path) {
  return absl::AsciiStrToLower(path.extension().string()) == ".toml";
}

absl::StatusOr<Suite> ReadSuiteFile(const std::filesystem::path& path) {
  RETURN_IF_ERROR(OpenLocalFile(path).status());
  const absl::StatusOr<std::string> text = ReadFile(path, kMaxSuiteBytes);
  if (!text.ok()) return absl::InvalidArgumentError(GetMessage(text.status()));
  ASSIGN_OR_RETURN(const toml::table document, ParseTomlDocument(*text, path));
  return SuiteReader(path).Read(document);
}

}  // namespace paddock::cli
