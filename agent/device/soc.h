#pragma once

#include <string>

#include "agent/device/cpuinfo.h"
#include "agent/device/properties.h"
#include "agent/device/system_files.h"

namespace paddock {

// Returns the manufacturer and chip, such as "Qualcomm MSM8998". Returns "" if only the board or
// the chip family can be identified.
std::string IdentifySoc(const SystemFiles& files, const Properties& properties,
                        const CpuInfo& info);

// Returns a property of the device tree's root node, such as "model", or "" if it is missing.
std::string ReadDeviceTree(const SystemFiles& files, const std::string& property);

}  // namespace paddock
