#pragma once

#include <string>
#include <vector>

#include "common/base/status.h"
#include "proto/device.pb.h"

namespace paddock {

inline constexpr const char* kLocalSerial = "local";

// One value of --on: a serial, a device id, "local", or conditions such as "soc=SM8550,sdk>=33".
// The local machine is selected only by name, so that its results are never mistaken for a phone's.
class Selector {
 public:
  static absl::StatusOr<Selector> Parse(const std::string& text);
  // Selects every adb device.
  Selector() = default;

  bool Matches(const Device& device) const;
  // Like Matches, but conditions can also match the local machine.
  bool MatchesIncludingLocal(const Device& device) const;
  // Returns the device's model and its first attribute that does not match.
  std::string DescribeMismatch(const Device& device) const;
  // Whether the selector names one device. A device that is selected by name must be usable.
  bool is_name() const { return !text_.empty() && conditions_.empty(); }
  bool is_local() const { return text_ == kLocalSerial; }
  const std::string& text() const { return text_; }

 private:
  struct Condition {
    std::string key;
    std::string relation;
    std::string value;
  };
  static absl::StatusOr<Condition> ParseCondition(const std::string& text);
  static bool IsConditionMet(const Condition& condition, const Device& device);

  std::string text_;
  std::vector<Condition> conditions_;
};

// If `texts` is empty, returns one selector that matches every adb device.
absl::StatusOr<std::vector<Selector>> ParseSelectors(const std::vector<std::string>& texts);

struct DeviceChoice {
  std::vector<Device> chosen;    // one entry per device id
  std::vector<Device> left_out;  // devices that match but are unavailable
};

// Each selector must match a device that is ready and not leased; otherwise, returns an error with
// the reason. `adb_problem` is the adb tracker's current error, if any.
absl::StatusOr<DeviceChoice> ChooseDevices(const std::vector<Selector>& selectors,
                                           const std::vector<Device>& devices,
                                           const std::string& adb_problem);

}  // namespace paddock
