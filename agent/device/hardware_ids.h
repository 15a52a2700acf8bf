// Identifiers that do not depend on the agent's directory. Only their digests leave the device.
#pragma once

#include <string>
#include <vector>

#include "agent/device/properties.h"
#include "agent/device/system_files.h"

namespace paddock {

// The identifiers that survive a factory reset and that this user can read, in the format of
// common/base/hardware_ids.h.
std::vector<std::string> ReadHardwareIds(const SystemFiles& files, const Properties& properties);

// A digest that is constant until the next reboot; empty if the kernel's boot id is unreadable.
std::string ReadBootId(const SystemFiles& files);

}  // namespace paddock
