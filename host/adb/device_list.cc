#include "host/adb/device_list.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <array>

#include "common/base/text.h"

namespace paddock {
namespace {

struct AdbStateInfo {
  const char* name;
  Device::State state;
  const char* remedy;
};

constexpr std::array<AdbStateInfo, 14> kAdbStates = {{
    {"device", Device::STARTING, ""},
    {"offline", Device::OFFLINE, "check the cable and power, or run adb reconnect offline"},
    {"connecting", Device::OFFLINE, "wait, or check the device's network connection"},
    {"detached", Device::OFFLINE, "run adb attach"},
    {"unauthorized", Device::UNAUTHORIZED, "accept the prompt on the phone"},
    {"authorizing", Device::UNAUTHORIZED, "accept the prompt on the phone"},
    {"no permissions", Device::NO_PERMISSIONS,
     "add a udev rule for the device, join the plugdev group, and reconnect it"},
    {"recovery", Device::NOT_BOOTED, "boot it normally with adb reboot"},
    {"rescue", Device::NOT_BOOTED, "boot it normally with adb reboot"},
    {"sideload", Device::NOT_BOOTED, "finish the update and boot it normally"},
    {"bootloader", Device::NOT_BOOTED, "boot it normally with fastboot reboot"},
    {"fastboot", Device::NOT_BOOTED, "boot it normally with fastboot reboot"},
    {"host", Device::NOT_BOOTED, "the device did not report its type; restart its adbd"},
    {"unknown", Device::NOT_BOOTED, "reconnect the device"},
}};

const AdbStateInfo* FindState(absl::string_view name) {
  const auto* found = std::find_if(kAdbStates.begin(), kAdbStates.end(),
                                   [&](const AdbStateInfo& state) { return name == state.name; });
  return found == kAdbStates.end() ? nullptr : found;
}

// Returns the offset of the state in `line`. Searches from the end, because the serial and the
// attributes can both contain spaces.
size_t FindStateOffset(const std::string& line, std::string* state) {
  size_t last_offset = std::string::npos;
  for (const AdbStateInfo& state_info : kAdbStates) {
    const size_t offset = (line + ' ').rfind(std::string(" ") + state_info.name + ' ');
    if (offset != std::string::npos && (last_offset == std::string::npos || offset > last_offset)) {
      last_offset = offset;
      *state = state_info.name;
    }
  }
  if (last_offset != std::string::npos) return last_offset;
  // An unknown state, from a newer adb, is assumed to be the second token.
  const std::vector<std::string> tokens = absl::StrSplit(line, ' ', absl::SkipEmpty());
  if (tokens.size() < 2) return std::string::npos;
  *state = tokens[1];
  return line.find(' ');
}

// adb's libusb backend omits the "usb:" prefix.
bool IsBareUsbPath(absl::string_view token) {
  return token.find('-') != absl::string_view::npos &&
         token.find_first_not_of("0123456789-.") == absl::string_view::npos;
}

}  // namespace

std::vector<AdbDevice> ParseDeviceList(std::string_view text) {
  std::vector<AdbDevice> devices;
  const std::vector<std::string> lines =
      absl::StrSplit(SanitizeUtf8(text), absl::ByAnyChar("\r\n"));
  for (std::string line : lines) {
    std::replace(line.begin(), line.end(), '\t', ' ');
    AdbDevice device;
    const size_t state_offset =
        FindStateOffset(line.substr(0, line.find(" product:")), &device.state);
    if (state_offset == std::string::npos) continue;
    device.serial = std::string(absl::StripAsciiWhitespace(line.substr(0, state_offset)));
    for (absl::string_view token :
         absl::StrSplit(absl::string_view(line).substr(state_offset), ' ')) {
      if (absl::ConsumePrefix(&token, "model:")) {
        device.model = std::string(token);
      } else if (absl::ConsumePrefix(&token, "usb:") || IsBareUsbPath(token)) {
        device.usb_path = std::string(token);
      } else if (absl::ConsumePrefix(&token, "transport_id:") &&
                 !absl::SimpleAtoi(token, &device.transport_id)) {
        device.transport_id = 0;
      }
    }
    devices.push_back(std::move(device));
  }
  return devices;
}

Device DescribeAdbDevice(const AdbDevice& entry) {
  const AdbStateInfo* state_info = FindState(entry.state);
  if (state_info == nullptr) state_info = FindState("unknown");
  Device device;
  device.set_serial(entry.serial);
  std::string model = entry.model;
  std::replace(model.begin(), model.end(), '_', ' ');
  device.set_model(model);
  device.set_state(state_info->state);
  if (state_info->state != Device::STARTING) {
    device.set_problem(entry.state + ": " + state_info->remedy);
  } else if (entry.transport_id == 0) {
    device.set_state(Device::UNAVAILABLE);
    device.set_problem("the adb server is too old to report transport ids: use adb 27 or later");
  }
  return device;
}

}  // namespace paddock
