#pragma once

#include <string>

#include "proto/result.pb.h"

namespace paddock::cli {

// Formats tables of the `max_rows` slowest operators and operator types, and the fraction of the
// inference time that the operators account for.
std::string FormatProfile(const Result& result, size_t max_rows, size_t width);

}  // namespace paddock::cli
