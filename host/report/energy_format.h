// Formats a result's energy. Each function returns an empty string if there is no measurement.
#pragma once

#include <string>

#include "proto/result.pb.h"

namespace paddock::cli {

// "45.10 mJ (95%: 44.00 to 46.20) from battery"
std::string FormatEnergy(const Energy& energy);

// One line with FormatEnergy, one with the power and the window, and one for each rail.
std::string FormatEnergyDetail(const Energy& energy);

}  // namespace paddock::cli
