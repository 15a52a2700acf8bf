#include "host/domain/selector.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>

namespace paddock {
namespace {

constexpr size_t kMaxSelectors = 2000;
constexpr size_t kMaxDeviceListBytes = 1500;
constexpr const char* kRelationCharacters = "=!<>";

std::optional<std::string> GetDeviceAttribute(const Device& device, const std::string& key) {
  if (key == "serial") return device.serial();
  if (key == "id") return device.id();
  if (key == "model") return device.model();
  if (key == "manufacturer") return device.manufacturer();
  if (key == "soc") return device.soc();
  if (key == "abi") return device.abi();
  if (key == "sdk") return device.has_sdk() ? std::to_string(device.sdk()) : "";
  if (key == "host") return device.host();
  if (key == "tag") return "";
  if (key == "battery") {
    const DeviceVitals& vitals = device.vitals();
    return vitals.has_battery_percent() ? fmt::format("{:.0f}", vitals.battery_percent()) : "";
  }
  if (key == "root") return device.root() ? "true" : "false";
  return std::nullopt;
}

std::string TrimWhitespace(const std::string& text) {
  return std::string(absl::StripAsciiWhitespace(text));
}

bool IsDeviceAvailable(const Device& device) {
  return device.state() == Device::READY && device.leased().empty();
}

const std::string& GetUnavailableReason(const Device& device) {
  return device.problem().empty() ? device.leased() : device.problem();
}

absl::Status MakeNoDeviceError(const Selector& selector, const std::vector<Device>& devices,
                               const std::string& adb_problem) {
  std::string attached_list;
  for (const Device& device : devices) {
    if (selector.is_name() && selector.Matches(device)) {
      return absl::FailedPreconditionError(
          fmt::format("{} cannot be used: {}", device.serial(), GetUnavailableReason(device)));
    }
    if (device.serial() == kLocalSerial) continue;
    if (attached_list.size() > kMaxDeviceListBytes) continue;
    const std::string reason = IsDeviceAvailable(device) ? selector.DescribeMismatch(device)
                                                         : GetUnavailableReason(device);
    attached_list +=
        fmt::format("{}{} ({})", attached_list.empty() ? "" : ", ", device.serial(), reason);
    if (attached_list.size() > kMaxDeviceListBytes) attached_list += ", ...";
  }
  const std::string summary = selector.text().empty()
                                  ? "no device is ready"
                                  : fmt::format("no device matches \"{}\"", selector.text());
  if (!attached_list.empty()) return absl::NotFoundError(summary + "; attached: " + attached_list);
  return absl::NotFoundError(fmt::format(
      "{}: {}. Attach a phone with USB debugging on, or pass --on local to measure this machine",
      summary, adb_problem.empty() ? "adb lists no devices" : adb_problem));
}

}  // namespace

absl::StatusOr<Selector> Selector::Parse(const std::string& text) {
  Selector selector;
  if (absl::EqualsIgnoreCase(TrimWhitespace(text), "all")) return selector;
  selector.text_ = absl::EqualsIgnoreCase(TrimWhitespace(text), kLocalSerial)
                       ? kLocalSerial
                       : TrimWhitespace(text);
  if (selector.text_.empty()) {
    return absl::InvalidArgumentError("--on is empty: give a serial, local, or a selector");
  }
  if (text.find_first_of(kRelationCharacters) == std::string::npos) return selector;
  const std::vector<std::string> parts = absl::StrSplit(text, ',', absl::SkipWhitespace());
  for (const std::string& part : parts) {
    ASSIGN_OR_RETURN(selector.conditions_.emplace_back(), ParseCondition(part));
  }
  return selector;
}

absl::StatusOr<Selector::Condition> Selector::ParseCondition(const std::string& text) {
  const size_t start = std::min(text.find_first_of(kRelationCharacters), text.size());
  const size_t end = std::min(text.find_first_not_of(kRelationCharacters, start), text.size());
  Condition condition{absl::AsciiStrToLower(TrimWhitespace(text.substr(0, start))),
                      text.substr(start, end - start), TrimWhitespace(text.substr(end))};
  const bool is_equality = condition.relation == "=" || condition.relation == "!=";
  const bool is_ordering = std::set<std::string>{"<", "<=", ">", ">="}.contains(condition.relation);
  int number = 0;
  const bool is_valid =
      condition.key == "sdk" || condition.key == "battery"
          ? (is_equality || is_ordering) && absl::SimpleAtoi(condition.value, &number)
          : is_equality && GetDeviceAttribute(Device(), condition.key);
  if (is_valid) return condition;
  return absl::InvalidArgumentError(fmt::format(
      "\"{}\" is not a condition: use = or != with serial, id, model, manufacturer, soc, abi, "
      "root, host or tag, or compare sdk or battery with a number, as in sdk>=33",
      TrimWhitespace(text)));
}

bool Selector::IsConditionMet(const Condition& condition, const Device& device) {
  const std::string actual = GetDeviceAttribute(device, condition.key).value_or("");
  const std::string& relation = condition.relation;
  if (condition.key == "tag") {
    const bool has_tag =
        std::ranges::contains(device.tags(), absl::AsciiStrToLower(condition.value));
    return has_tag == (relation == "=");
  }
  if (relation == "=" || relation == "!=") {
    return absl::EqualsIgnoreCase(actual, condition.value) == (relation == "=");
  }
  int actual_number = 0;
  int expected_number = 0;
  if (!absl::SimpleAtoi(actual, &actual_number) ||
      !absl::SimpleAtoi(condition.value, &expected_number)) {
    return false;
  }
  return actual_number == expected_number
             ? relation.ends_with('=')
             : (actual_number < expected_number) == relation.starts_with('<');
}

bool Selector::Matches(const Device& device) const {
  return (is_name() || device.serial() != kLocalSerial) && MatchesIncludingLocal(device);
}

bool Selector::MatchesIncludingLocal(const Device& device) const {
  if (is_name()) return text_ == device.serial() || text_ == device.id();
  return std::all_of(conditions_.begin(), conditions_.end(),
                     [&](const Condition& condition) { return IsConditionMet(condition, device); });
}

std::string Selector::DescribeMismatch(const Device& device) const {
  for (const Condition& condition : conditions_) {
    if (IsConditionMet(condition, device) || condition.key == "model") continue;
    const std::string actual = condition.key == "tag"
                                   ? absl::StrJoin(device.tags(), " ")
                                   : GetDeviceAttribute(device, condition.key).value_or("");
    return fmt::format("{}, whose {} is {}", device.model(), condition.key,
                       actual.empty() ? "unknown" : actual);
  }
  return device.model();
}

absl::StatusOr<std::vector<Selector>> ParseSelectors(const std::vector<std::string>& texts) {
  if (texts.size() > kMaxSelectors) {
    return absl::InvalidArgumentError(
        fmt::format("--on has {} values; it takes at most {} values", texts.size(), kMaxSelectors));
  }
  std::vector<Selector> selectors(std::max<size_t>(texts.size(), 1));
  for (size_t i = 0; i < texts.size(); ++i) {
    ASSIGN_OR_RETURN(selectors[i], Selector::Parse(texts[i]));
  }
  return selectors;
}

absl::StatusOr<DeviceChoice> ChooseDevices(const std::vector<Selector>& selectors,
                                           const std::vector<Device>& devices,
                                           const std::string& adb_problem) {
  DeviceChoice choice;
  std::set<std::string> chosen_ids;
  std::set<const Device*> left_out;
  for (const Selector& selector : selectors) {
    bool has_match = false;
    for (const Device& device : devices) {
      if (IsDeviceAvailable(device)) {
        if (!selector.Matches(device)) continue;
        has_match = true;
        if (chosen_ids.insert(device.id()).second) choice.chosen.push_back(device);
      } else if (selector.Matches(device) && left_out.insert(&device).second) {
        choice.left_out.push_back(device);
        choice.left_out.back().set_problem(GetUnavailableReason(device));
      }
    }
    if (!has_match) return MakeNoDeviceError(selector, devices, adb_problem);
  }
  return choice;
}

}  // namespace paddock
