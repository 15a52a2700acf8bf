#pragma once

#include <string>

#include "proto/result.pb.h"

namespace paddock::cli {

// A probe's cores and groups, as printable, indented paragraphs. Empty if it has no measurements.
std::string FormatProbe(const Result& result);

}  // namespace paddock::cli
