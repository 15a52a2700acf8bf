// Devices with the same SoC, model and ABI form a device class, and are interchangeable.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "proto/device.pb.h"

namespace paddock {

// The fields refer to the message that was passed to FindDeviceClass.
struct DeviceClass {
  std::string_view soc;
  std::string_view model;
  std::string_view abi;
};

// Whether `name` is an actual model or SoC name, and not the placeholder for an unknown one.
inline bool IsKnownHardwareName(std::string_view name) {
  return !name.empty() && name != "unknown";
}

// `description` is a Device or a Series. A device whose model is unknown has no class.
template <typename Description>
std::optional<DeviceClass> FindDeviceClass(const Description& description) {
  if (!IsKnownHardwareName(description.model())) return std::nullopt;
  return DeviceClass{description.soc(), description.model(), description.abi()};
}

// Returns a key that is equal for two devices if and only if they have the same class. Returns the
// device id if `device` has no class.
std::string GetDeviceClassKey(const Device& device);

}  // namespace paddock
