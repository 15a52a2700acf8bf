#include "host/domain/class_labels_json.h"

#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "common/base/text.h"

namespace paddock {
namespace {

// Rejects a repeated key, because the parser would silently use the key's last value.
absl::StatusOr<nlohmann::json> ParseLabelsDocument(std::string_view text) {
  using ParseEvent = nlohmann::json::parse_event_t;
  std::vector<std::set<std::string>> keys_by_open_object;
  std::optional<std::string> repeated_key;
  const auto check_key = [&](int /*depth*/, ParseEvent event, const nlohmann::json& value) {
    if (event == ParseEvent::object_start) keys_by_open_object.emplace_back();
    if (event == ParseEvent::object_end) keys_by_open_object.pop_back();
    if (event == ParseEvent::key &&
        !keys_by_open_object.back().insert(value.get<std::string>()).second) {
      repeated_key = value.get<std::string>();
    }
    return true;
  };
  try {
    nlohmann::json document = nlohmann::json::parse(text, check_key);
    if (!repeated_key) return document;
    return absl::InvalidArgumentError(fmt::format(
        "the labels repeat the JSON key \"{:.100}\": list each class once", *repeated_key));
  } catch (const nlohmann::json::exception& error) {
    const std::string_view message = error.what();
    return absl::InvalidArgumentError(
        fmt::format("the labels are not valid JSON: {:.200}",
                    SanitizeUtf8(message.substr(message.find(']') + 2))));
  }
}

// A label is a string, or an array such as ["n01440764", "tench"], whose last string is the name.
std::optional<ClassLabel> ParseJsonLabel(const nlohmann::json& value) {
  if (value.is_string()) return ClassLabel{value.get<std::string>(), {}};
  const auto is_string = [](const nlohmann::json& element) { return element.is_string(); };
  if (!value.is_array() || value.empty() || !std::all_of(value.begin(), value.end(), is_string))
    return std::nullopt;
  return ClassLabel{value.back().get<std::string>(), value.get<std::vector<std::string>>()};
}

}  // namespace

absl::StatusOr<LabelsByIndex> ParseJsonClassLabels(std::string_view text) {
  ASSIGN_OR_RETURN(const nlohmann::json document, ParseLabelsDocument(text));
  const nlohmann::json& entries =
      document.contains("id2label") ? document.at("id2label") : document;
  LabelsByIndex labels;
  // The key of an array's element is its index.
  for (const auto& entry : entries.items()) {
    const nlohmann::json& value = entry.value();
    uint32_t index = 0;
    std::optional<ClassLabel> label;
    if (entries.is_object() && value.is_number_unsigned() &&
        value.get<uint64_t>() <= std::numeric_limits<uint32_t>::max()) {
      index = value.get<uint32_t>();
      label = ClassLabel{entry.key(), {}};
    } else if (absl::SimpleAtoi(entry.key(), &index)) {
      label = ParseJsonLabel(value);
    }
    if (!label) {
      return absl::InvalidArgumentError(fmt::format(
          R"(entry "{:.100}" of the labels is not a class: write "0": "NAME" or "0": ["ID", "NAME"])",
          entry.key()));
    }
    if (!labels.emplace(index, *std::move(label)).second) {
      return absl::InvalidArgumentError(
          fmt::format("the labels repeat class index {}: list each class once", index));
    }
  }
  if (labels.empty()) return absl::InvalidArgumentError("there are no labels: list each class");
  return labels;
}

}  // namespace paddock
