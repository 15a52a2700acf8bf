#include "host/report/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <clocale>
#include <cwchar>

#include "common/base/text.h"

namespace paddock::cli {
namespace {

constexpr size_t kColumnSpacing = 2;

struct Character {
  size_t bytes = 1;
  size_t width = 1;
};

Character DecodeFirstCharacter(std::string_view text) {
  if (static_cast<unsigned char>(text.front()) < 0x80) return {};
  // The text is UTF-8 whatever the user's locale is.
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  size_t bytes = 1;
  while (bytes < text.size() && (text[bytes] & 0xc0) == 0x80) ++bytes;
  const locale_t previous = uselocale(utf8);
  wchar_t wide = 0;
  std::mbstate_t state{};
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): `bytes` bounds it.
  const int width = std::mbrtowc(&wide, text.data(), bytes, &state) == bytes ? wcwidth(wide) : 1;
  uselocale(previous);
  return {bytes, width < 0 ? 1 : static_cast<size_t>(width)};
}

}  // namespace

size_t GetDisplayWidth(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) {
    const Character character = DecodeFirstCharacter(text);
    width += character.width;
    text.remove_prefix(character.bytes);
  }
  return width;
}

std::string TruncateToWidth(std::string_view text, size_t width) {
  if (GetDisplayWidth(text) <= width) return std::string(text);
  const std::string ellipsis(std::min<size_t>(width, 3), '.');
  size_t end = 0;
  for (size_t used_width = ellipsis.size();;) {
    const Character character = DecodeFirstCharacter(text.substr(end));
    used_width += character.width;
    if (used_width > width) break;
    end += character.bytes;
  }
  return std::string(text.substr(0, end)) + ellipsis;
}

std::string FormatCount(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

void Table::Add(std::vector<std::string> cells) {
  cells.resize(columns_.size());
  for (size_t i = 0; i < cells.size(); ++i) {
    if (!cells[i].empty())
      cells[i] = TruncateToWidth(EscapeControlCharacters(cells[i]), columns_[i].max_width);
  }
  rows_.push_back(std::move(cells));
}

// The width of each column; 0 for an omitted column.
std::vector<size_t> Table::ComputeColumnWidths(size_t max_width) const {
  std::vector<size_t> widths(columns_.size());
  size_t total_width = 0;
  int max_drop_priority = 0;
  for (size_t i = 0; i < columns_.size(); ++i) {
    for (const auto& row : rows_) widths[i] = std::max(widths[i], GetDisplayWidth(row[i]));
    if (widths[i] == 0) continue;
    widths[i] = std::max(widths[i], columns_[i].heading.size());
    total_width += (total_width == 0 ? 0 : kColumnSpacing) + widths[i];
    max_drop_priority = std::max(max_drop_priority, columns_[i].drop_priority);
  }
  for (int priority = max_drop_priority; priority > 0 && total_width > max_width; --priority) {
    for (size_t i = 0; i < columns_.size(); ++i) {
      if (columns_[i].drop_priority != priority || widths[i] == 0) continue;
      total_width -= std::min(total_width, widths[i] + kColumnSpacing);
      widths[i] = 0;
    }
  }
  return widths;
}

std::string Table::Render(size_t max_width) const {
  const std::vector<size_t> widths = ComputeColumnWidths(max_width);
  std::string text;
  const auto render_row = [&](const std::vector<std::string>& cells) {
    std::string line;
    for (size_t i = 0; i < cells.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string padding(widths[i] - GetDisplayWidth(cells[i]), ' ');
      line += columns_[i].numeric ? padding + cells[i] : cells[i] + padding;
      line.append(kColumnSpacing, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    if (!line.empty()) text += line + "\n";
  };
  std::vector<std::string> headings;
  headings.reserve(columns_.size());
  for (const Column& column : columns_) headings.push_back(column.heading);
  render_row(headings);
  for (const auto& row : rows_) render_row(row);
  return text;
}

std::string EscapeMarkdown(std::string_view text) {
  std::string escaped;
  for (const char c : EscapeControlCharacters(text)) {
    if (std::string_view("\\`*_[]<>|&~#!$:").contains(c)) escaped += '\\';
    escaped += c;
    // GitHub treats "@name" as a user mention even after a backslash. A zero-width space after the
    // "@" prevents the mention.
    if (c == '@') escaped += "&#8203;";
  }
  return escaped;
}

MarkdownTable::MarkdownTable(const std::vector<Table::Column>& columns) {
  std::string rule;
  for (const Table::Column& column : columns) {
    text_ += "| " + EscapeMarkdown(column.heading) + " ";
    rule += column.numeric ? "|---:" : "|---";
  }
  text_ += "|\n" + rule + "|\n";
}

void MarkdownTable::Add(const std::vector<std::string>& cells) {
  for (const std::string& cell : cells) text_ += "| " + EscapeMarkdown(cell) + " ";
  text_ += "|\n";
}

}  // namespace paddock::cli
