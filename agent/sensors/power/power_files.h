// Finds the power sensors of the kernel's powercap and hwmon classes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/device/system_files.h"

namespace paddock {

struct PowerFile {
  std::string name;
  std::string path;         // may be unreadable
  bool is_counter = false;  // if true, the unit is the microjoule; otherwise, the microwatt
  std::optional<double> range_uj;
  bool is_in_total = true;
};

// Omits duplicate zones. The zones that are in the total do not overlap.
std::vector<PowerFile> ListPowercapFiles(const SystemFiles& system);

// Returns one file for each channel. Omits chargers and batteries.
std::vector<PowerFile> ListHwmonFiles(const SystemFiles& system);

}  // namespace paddock
