#include "agent/device/fields.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <charconv>

#include "common/base/text.h"

namespace paddock {

std::string TrimText(std::string_view text) {
  using std::string_view_literals::operator""sv;
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  constexpr std::string_view kWhitespace = " \t\r\n\0"sv;
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  const size_t first = text.find_first_not_of(kWhitespace);
  if (first == std::string_view::npos) return "";
  return std::string(text.substr(first, text.find_last_not_of(kWhitespace) - first + 1));
}

std::vector<std::string> SplitFields(std::string_view text, std::string_view separators) {
  std::vector<std::string> fields;
  for (const absl::string_view part :
       absl::StrSplit(absl::string_view(text.data(), text.size()),
                      absl::ByAnyChar({separators.data(), separators.size()}))) {
    std::string field = TrimText({part.data(), part.size()});
    if (!field.empty()) fields.push_back(std::move(field));
  }
  return fields;
}

std::vector<KeyValue> ParseKeyValues(std::string_view text, char separator) {
  std::vector<KeyValue> pairs;
  for (const std::string& line : SplitFields(text, "\r\n")) {
    const size_t separator_index = line.find(separator);
    if (separator_index == std::string::npos) continue;
    pairs.push_back({absl::AsciiStrToLower(TrimText(line.substr(0, separator_index))),
                     TrimText(line.substr(separator_index + 1))});
  }
  return pairs;
}

std::optional<uint32_t> ParseUnsigned(std::string_view text) {
  const bool hexadecimal = text.starts_with("0x");
  if (hexadecimal) text.remove_prefix(2);
  uint32_t number = 0;
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), number, hexadecimal ? 16 : 10);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

std::string SanitizeLabel(std::string_view text) {
  std::string label = TrimText(text).substr(0, 2 * kMaxLabelBytes);
  absl::RemoveExtraAsciiWhitespace(&label);
  label = EscapeControlCharacters(label);
  if (label.size() > kMaxLabelBytes) {
    size_t end = kMaxLabelBytes;
    while ((label[end] & 0xc0) == 0x80) --end;  // Do not split a UTF-8 sequence.
    label.resize(end);
  }
  return label;
}

}  // namespace paddock
