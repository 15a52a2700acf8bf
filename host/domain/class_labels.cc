#include "host/domain/class_labels.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "common/base/text.h"
#include "host/domain/class_labels_json.h"

namespace paddock {
namespace {

struct LabelLine {
  size_t line_number = 0;
  std::string text;
  std::optional<uint32_t> index;  // the leading number, if any
  std::string text_after_index;
};

// A WordNet id and its words.
constexpr LazyRE2 kSynsetLine = {R"re("?([nN]\d{8})"?[\s\p{Zs}:,;]+(.+))re"};

// Removes the quotes and the trailing separators of a CSV field or an entry of a Python dict.
std::string UnquoteLabel(const std::string& text) {
  static const RE2 kField(R"re("(.*)"[\s,;}]*|'(.*)'[\s,;}]*|(.+?)[,;]*)re");
  std::string double_quoted;
  std::string single_quoted;
  std::string unquoted;
  RE2::FullMatch(text, kField, &double_quoted, &single_quoted, &unquoted);
  return double_quoted + single_quoted + unquoted;
}

// Whether `line` is an empty row of a spreadsheet, or a brace of a Python dict.
bool IsPunctuationLine(const LabelLine& line) {
  return line.text.find_first_not_of(",;{}") == std::string::npos;
}

// Omits blank lines.
std::vector<LabelLine> SplitLabelLines(std::string_view text) {
  static const RE2 kNumberedLine(
      R"re(\{?\s*["']?(\d{1,9})["']?(?:\s*[:,;=|]|[.)]\s|\s+-\s|[\s\p{Zs}])[\s\p{Zs}]*(.+))re");
  const char line_end = text.contains('\n') ? '\n' : '\r';
  std::vector<LabelLine> lines;
  size_t line_number = 0;
  for (const absl::string_view raw_line :
       absl::StrSplit(absl::string_view(text.data(), text.size()), line_end)) {
    LabelLine line{++line_number, std::string(absl::StripAsciiWhitespace(raw_line))};
    if (line.text.empty()) continue;
    if (uint32_t index = 0;
        RE2::FullMatch(line.text, kNumberedLine, &index, &line.text_after_index)) {
      line.index = index;
    }
    lines.push_back(std::move(line));
  }
  return lines;
}

ClassLabel MakeClassLabel(const std::string& name, const LabelLine& line) {
  ClassLabel label{name, {line.text}};
  const std::string unquoted_name = UnquoteLabel(line.index ? line.text_after_index : line.text);
  label.aliases.push_back(unquoted_name);
  if (std::string id, words; RE2::FullMatch(unquoted_name, *kSynsetLine, &id, &words)) {
    label.aliases.push_back(id);
    label.aliases.push_back(UnquoteLabel(words));
  }
  return label;
}

absl::StatusOr<LabelsByIndex> IndexLabelsByPosition(std::span<const LabelLine> lines) {
  const bool is_synset_list = std::ranges::all_of(lines,
                                                  [](const LabelLine& line) {
                                                    return IsPunctuationLine(line) ||
                                                           RE2::FullMatch(line.text, *kSynsetLine);
                                                  }) &&
                              !std::ranges::all_of(lines, IsPunctuationLine);
  LabelsByIndex labels;
  for (const LabelLine& line : lines) {
    if (is_synset_list && IsPunctuationLine(line)) continue;
    // Unless each class has a WordNet id, reject a blank line as ambiguous. Skipping the line would
    // give wrong class indices for some files, and counting it would for other files.
    if (!is_synset_list && line.line_number != labels.size() + 1) {
      return absl::InvalidArgumentError(fmt::format(
          "line {} of the labels is blank: delete it, or name that class", labels.size() + 1));
    }
    labels.emplace(static_cast<uint32_t>(labels.size()), MakeClassLabel(line.text, line));
  }
  return labels;
}

absl::StatusOr<LabelsByIndex> IndexLabelsByNumber(std::span<const LabelLine> lines) {
  LabelsByIndex labels;
  for (const LabelLine& line : lines) {
    if (IsPunctuationLine(line)) continue;
    if (!line.index) {
      return absl::InvalidArgumentError(
          fmt::format("line {} of the labels is not a class index and a name, as the lines before "
                      "it are: complete it or delete it",
                      line.line_number));
    }
    const std::string name = UnquoteLabel(line.text_after_index);
    if (!labels.emplace(*line.index, MakeClassLabel(name, line)).second) {
      return absl::InvalidArgumentError(
          fmt::format("line {} of the labels repeats class index {}: list each class once",
                      line.line_number, *line.index));
    }
  }
  return labels;
}

absl::StatusOr<ClassLabels> ParseLabelLines(std::string_view text) {
  const std::vector<LabelLine> lines = SplitLabelLines(text);
  if (lines.empty()) return absl::InvalidArgumentError("there are no labels: put one on each line");
  for (const LabelLine& line : lines) {
    if (!line.text.starts_with(R"({"0":)")) continue;
    return absl::InvalidArgumentError(fmt::format(
        "JSON starts on line {} of the labels: delete the text around it", line.line_number));
  }
  const auto has_index = [](const LabelLine& line) { return line.index.has_value(); };
  // Lines before the first numbered one are a title or column names.
  const std::span<const LabelLine> body(std::ranges::find_if(lines, has_index), lines.end());
  const bool has_header = body.size() < lines.size();
  absl::StatusOr<LabelsByIndex> by_position = IndexLabelsByPosition(lines);
  absl::StatusOr<LabelsByIndex> by_number = IndexLabelsByNumber(body);
  const auto numbered_count = static_cast<size_t>(std::ranges::count_if(body, has_index));
  const auto punctuation_count =
      static_cast<size_t>(std::ranges::count_if(lines, IsPunctuationLine));
  const bool is_numbered_from_zero =
      std::ranges::contains(body, std::optional<uint32_t>(0), &LabelLine::index) &&
      numbered_count * 2 > lines.size() - punctuation_count;
  if (is_numbered_from_zero) {
    RETURN_IF_ERROR(by_number.status());
    const bool may_be_positional = by_position.ok() && !has_header;
    return ClassLabels{*std::move(by_number),
                       may_be_positional ? *std::move(by_position) : LabelsByIndex()};
  }
  const bool is_numbered = by_number.ok() && !has_header;
  if (is_numbered && !by_position.ok()) return ClassLabels{*std::move(by_number), {}};
  RETURN_IF_ERROR(by_position.status());
  return ClassLabels{*std::move(by_position),
                     is_numbered ? *std::move(by_number) : LabelsByIndex()};
}

// Labels without gaps must end at the last class. Otherwise a model that has an additional
// background class would get labels that are off by one.
bool FitsClassCount(const LabelsByIndex& labels, uint64_t class_count) {
  if (labels.empty()) return false;
  const uint64_t end_index = uint64_t{labels.rbegin()->first} + 1;
  return end_index == class_count || (end_index < class_count && HasIndexGaps(labels));
}

}  // namespace

absl::StatusOr<ClassLabels> ParseClassLabels(std::string_view text) {
  if (text.contains('\0') || SanitizeUtf8(text) != text) {
    return absl::InvalidArgumentError("the labels are not UTF-8 text: save them as UTF-8");
  }
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  // A list of names can also start with a bracket, as a vocabulary does with "[PAD]".
  static const RE2 kJsonStart(R"re(^\s*(\{\s*["}]|\[\s*["\[\]{]))re");
  if (!RE2::PartialMatch({text.data(), text.size()}, kJsonStart)) return ParseLabelLines(text);
  ASSIGN_OR_RETURN(LabelsByIndex labels, ParseJsonClassLabels(text));
  return ClassLabels{std::move(labels), {}};
}

absl::StatusOr<const LabelsByIndex*> SelectClassLabels(const ClassLabels& file,
                                                       const std::string& file_name,
                                                       uint64_t class_count, bool has_dataset) {
  if (class_count == 0 || FitsClassCount(file.labels, class_count)) return &file.labels;
  if (FitsClassCount(file.alternative_labels, class_count)) {
    if (!has_dataset) return &file.alternative_labels;
    return absl::InvalidArgumentError(fmt::format(
        "the numbers in {} are ambiguous for --dataset: start each line with its class index, from "
        "0 to {}, and include class 0",
        file_name, class_count - 1));
  }
  const uint32_t last_index = file.labels.rbegin()->first;
  if (last_index + size_t{1} != file.labels.size()) {
    return absl::InvalidArgumentError(
        fmt::format("{} ends at class {}, but the model has {} classes, numbered from 0 to {}: "
                    "renumber the labels, or use the model's own",
                    file_name, last_index, class_count, class_count - 1));
  }
  return absl::InvalidArgumentError(
      fmt::format("{} has {} labels, but the model has {} classes: list one label for each class, "
                  "including the background class if the model has one. The labels are \"{:.40}\" "
                  "to \"{:.40}\"",
                  file_name, file.labels.size(), class_count, file.labels.begin()->second.name,
                  file.labels.rbegin()->second.name));
}

bool HasIndexGaps(const LabelsByIndex& labels) {
  return !labels.empty() && labels.rbegin()->first - labels.begin()->first >= labels.size();
}

}  // namespace paddock
