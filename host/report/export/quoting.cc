#include "host/report/export/quoting.h"

#include <absl/strings/str_replace.h>

#include <nlohmann/json.hpp>

#include "common/base/text.h"

namespace paddock::cli::exports {

std::string EscapeMarkup(std::string_view text) {
  return absl::StrReplaceAll(EscapeControlCharacters(text, /*preserve_lines=*/true),
                             {{"&", "&amp;"},
                              {"<", "&lt;"},
                              {">", "&gt;"},
                              {"\"", "&quot;"},
                              {"'", "&#39;"},
                              {"\n", "&#10;"},
                              {"\t", "&#9;"},
                              {"\xef\xbf\xbe", "\\ufffe"},
                              {"\xef\xbf\xbf", "\\uffff"}});
}

std::string EscapeCsv(std::string_view text) {
  if (text.empty()) return "";
  const std::string escaped = EscapeControlCharacters(text, /*preserve_lines=*/true);
  const size_t first = escaped.find_first_not_of(' ');
  const bool is_formula =
      first != std::string::npos && std::string_view("=+-@\t\n").contains(escaped[first]);
  return (is_formula ? "\"'" : "\"") + absl::StrReplaceAll(escaped, {{"\"", "\"\""}}) + "\"";
}

std::string EscapeJson(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

}  // namespace paddock::cli::exports
