// Renders charts as inline SVG. The page's style sheet defines the colors.
#pragma once

#include <string>

#include "proto/compare.pb.h"

namespace paddock::cli::exports {

// A bar that fills `fraction` of its cell.
std::string RenderBarSvg(double fraction);

// The ratio and its interval, on an axis from 1 / `max_ratio` to `max_ratio`.
std::string RenderRatioSvg(const Comparison& comparison, double max_ratio);

// Plots the iterations and findings, then each sensor, on a common time axis. The output size is
// independent of the iteration count. Empty if there are no iterations.
std::string RenderTimelineSvg(const Result& result);

}  // namespace paddock::cli::exports
