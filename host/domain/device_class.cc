#include "host/domain/device_class.h"

#include <fmt/core.h>

namespace paddock {

std::string GetDeviceClassKey(const Device& device) {
  const std::optional<DeviceClass> device_class = FindDeviceClass(device);
  if (!device_class) return device.id();
  return fmt::format("{}\n{}\n{}", device_class->model, device_class->soc, device_class->abi);
}

}  // namespace paddock
