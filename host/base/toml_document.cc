#include "host/base/toml_document.h"

#include <fmt/core.h>

#include <utility>

namespace paddock {

absl::StatusOr<toml::table> ParseTomlDocument(const std::string& text,
                                              const std::filesystem::path& path) {
  if (text.contains('\0')) {
    return absl::InvalidArgumentError(path.string() + " is not UTF-8 text: save it as UTF-8");
  }
  toml::parse_result document = toml::parse(text);
  if (!document) {
    return absl::InvalidArgumentError(fmt::format(
        "{}:{}: not valid TOML: {}. Enclose strings in straight quotes, and use / instead of \\ in "
        "paths",
        path.string(), document.error().source().begin.line, document.error().description()));
  }
  return std::move(document.table());
}

}  // namespace paddock
