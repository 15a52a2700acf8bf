#pragma once

#include <string>

#include "proto/farm.pb.h"

namespace paddock::cli {

// Formats one paragraph per device, with control characters escaped.
std::string FormatDeviceReport(const DeviceList& list);

}  // namespace paddock::cli
