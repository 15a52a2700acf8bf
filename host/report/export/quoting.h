// Escapes arbitrary bytes for each output syntax.
#pragma once

#include <string>
#include <string_view>

namespace paddock::cli::exports {

// Escapes text for an element or a quoted attribute of XML 1.0 or HTML. If XML forbids a character
// even as a character reference, the character becomes an escape such as \x1b.
std::string EscapeMarkup(std::string_view text);

// A quoted CSV field that a spreadsheet does not evaluate as a formula; empty for empty text.
std::string EscapeCsv(std::string_view text);

// A quoted JSON string, in ASCII.
std::string EscapeJson(const std::string& text);

}  // namespace paddock::cli::exports
