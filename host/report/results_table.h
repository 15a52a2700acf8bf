#pragma once

#include <string>

#include "host/report/varying_columns.h"

namespace paddock::cli {

// Formats a line with the common settings, then one row per result. Omits columns to fit `width`.
std::string FormatResultsTable(const Results& results, const VaryingColumns& varying, size_t width);

}  // namespace paddock::cli
