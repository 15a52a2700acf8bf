#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "proto/device.pb.h"

namespace paddock {

// One line of the output of `adb devices -l`.
struct AdbDevice {
  std::string serial;
  std::string state;          // "device", "offline", "no permissions", ...
  std::string model;          // as adb reports it, with underscores for spaces
  uint64_t transport_id = 0;  // 0 if the server is too old to report one
  std::string usb_path;       // such as "1-2.3"; empty for any other transport
};

std::vector<AdbDevice> ParseDeviceList(std::string_view text);

// Returns a Device with the serial, model and state of `entry`. For any state except "device", sets
// `problem` to the state and its remedy.
Device DescribeAdbDevice(const AdbDevice& entry);

}  // namespace paddock
