#pragma once

#include <string>

#include "agent/device/properties.h"
#include "agent/device/system_files.h"
#include "proto/device.pb.h"

namespace paddock {

// Returns a JSON document for a bug report: the files and properties that describe the device, its
// cpufreq, cache and thermal files, and `described` as the expected result. It contains no serial
// number, host name or user name.
std::string CaptureDevice(const SystemFiles& files, const Properties& properties,
                          const Device& described);

}  // namespace paddock
