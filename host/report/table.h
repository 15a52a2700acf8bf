// Text and table layout for terminals and Markdown.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace paddock::cli {

// The width of printable `text` in terminal columns.
size_t GetDisplayWidth(std::string_view text);

// Truncates printable `text` to `width` columns, ending in "..." if it was wider.
std::string TruncateToWidth(std::string_view text, size_t width);

// "1 run", "2 runs".
std::string FormatCount(size_t count, std::string_view noun);

class Table {
 public:
  struct Column {
    std::string heading;
    bool numeric = false;
    // If the table is too wide, columns are omitted, starting with the highest drop_priority. A
    // column with a drop_priority of 0 is never omitted.
    int drop_priority = 0;
    size_t max_width = SIZE_MAX;
  };

  explicit Table(std::vector<Column> columns) : columns_(std::move(columns)) {}

  // Adds a row with one cell per column. Escapes control characters.
  void Add(std::vector<std::string> cells);

  // Omits each column whose cells are all empty. Omits the header row if every heading is empty.
  std::string Render(size_t max_width = SIZE_MAX) const;

 private:
  std::vector<size_t> ComputeColumnWidths(size_t max_width) const;

  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;
};

// Escapes `text` so that Markdown renders it literally: no markup, link, mention or line break.
std::string EscapeMarkdown(std::string_view text);

class MarkdownTable {
 public:
  explicit MarkdownTable(const std::vector<Table::Column>& columns);
  void Add(const std::vector<std::string>& cells);
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

}  // namespace paddock::cli
