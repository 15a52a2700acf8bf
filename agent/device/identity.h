#pragma once

#include <string>

#include "agent/device/cpuinfo.h"
#include "agent/device/properties.h"
#include "agent/device/system_files.h"
#include "proto/device.pb.h"

namespace paddock {

// Returns the product name, or "" if there is none. Never returns the host name.
std::string ReadProductName(const SystemFiles& files, const Properties& properties,
                            const CpuInfo& info);

// Fills model, manufacturer, soc, os, os_build, kernel and sdk.
void ReadIdentity(const SystemFiles& files, const Properties& properties, const CpuInfo& info,
                  Device* device);

}  // namespace paddock
