#include "host/report/export/charts.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "host/report/export/iterations.h"
#include "host/report/export/quoting.h"
#include "host/report/result_format.h"

namespace paddock::cli::exports {
namespace {

constexpr int kPlotLeftPx = 70;
constexpr int kPlotWidthPx = 900;
constexpr int kPlotTopPx = 22;
constexpr int kGridCellSizePx = 3;
constexpr int kMaxSensorPlots = 12;

double ComputeClampedFraction(double part, double total) {
  const double fraction = part / total;
  return std::isfinite(fraction) ? std::clamp(fraction, 0.0, 1.0) : 0;
}

// A scatter plot that draws at most one dot per grid cell. This bounds the SVG's size without
// omitting outliers.
class Plot {
 public:
  Plot(int height_px, double end_ms, double max_value)
      : height_px_(height_px), end_ms_(end_ms), max_value_(max_value) {}

  void AddDot(double at_ms, double value) {
    if (occupied_cells_.empty()) {
      occupied_cells_.resize((kPlotWidthPx + 1) * static_cast<size_t>(height_px_ + 1));
    }
    const int x = static_cast<int>(ComputeClampedFraction(at_ms, end_ms_) * kPlotWidthPx) /
                  kGridCellSizePx * kGridCellSizePx;
    const int y = static_cast<int>(ComputeClampedFraction(value, max_value_) * height_px_) /
                  kGridCellSizePx * kGridCellSizePx;
    const size_t cell = static_cast<size_t>(y) * (kPlotWidthPx + 1) + x;
    if (occupied_cells_[cell]) return;
    occupied_cells_[cell] = true;
    dots_ += fmt::format("M{} {}h0", kPlotLeftPx + x, kPlotTopPx + height_px_ - y);
  }

  void EndLayer(const char* style) {
    if (!dots_.empty()) layers_ += fmt::format(R"(<path class="dots {}" d="{}"/>)", style, dots_);
    dots_.clear();
    occupied_cells_.clear();
  }

  void AddFindingMarker(const Finding& finding) {
    layers_ +=
        fmt::format(R"(<path class="mark" d="M{:.0f} {}v{}"><title>{}</title></path>)",
                    kPlotLeftPx + ComputeClampedFraction(finding.at_ms(), end_ms_) * kPlotWidthPx,
                    kPlotTopPx, height_px_, EscapeMarkup(FormatFinding(finding)));
  }

  std::string RenderSvg(const std::string& title) const {
    std::string svg =
        fmt::format(R"(<svg class="plot" role="img" aria-label="{1}" viewBox="0 0 1000 {0}">)"
                    R"(<text x="{2}" y="12">{1}</text>)",
                    height_px_ + kPlotTopPx + 22, EscapeMarkup(title), kPlotLeftPx);
    for (const double fraction : {0.0, 0.5, 1.0}) {
      const double y = kPlotTopPx + height_px_ * (1 - fraction);
      svg += fmt::format(
          R"(<path class="rule" d="M{} {}h{}"/><text x="{}" y="{}" text-anchor="end">{}</text>)",
          kPlotLeftPx, y, kPlotWidthPx, kPlotLeftPx - 8, y + 4,
          fraction > 0 ? FormatNumber(max_value_ * fraction) : "0");
    }
    for (const double fraction : {0.25, 0.5, 0.75, 1.0}) {
      svg += fmt::format(R"(<text x="{}" y="{}" text-anchor="middle">{} s</text>)",
                         kPlotLeftPx + fraction * kPlotWidthPx, kPlotTopPx + height_px_ + 16,
                         FormatNumber(end_ms_ * fraction / 1000));
    }
    return svg + layers_ + "</svg>";
  }

 private:
  int height_px_;
  double end_ms_;
  double max_value_;
  std::vector<bool> occupied_cells_;
  std::string dots_;
  std::string layers_;
};

std::string RenderSensorSvg(const RawSensor& sensor, const SensorSummary& summary, double end_ms) {
  if (sensor.values().empty()) return "";
  Plot plot(48, end_ms, std::ranges::max(sensor.values()));
  for (int i = 0; i < std::min(sensor.at_ms_size(), sensor.values_size()); ++i) {
    if (sensor.at_ms(i) <= end_ms) plot.AddDot(sensor.at_ms(i), sensor.values(i));
  }
  plot.EndLayer("sensor");
  return plot.RenderSvg(JoinNonEmpty({sensor.name(), summary.unit()}));
}

}  // namespace

std::string RenderBarSvg(double fraction) {
  return fmt::format(
      R"(<svg class="bar" aria-hidden="true"><rect width="{:.1f}%" height="10" rx="2"/></svg>)",
      100 * ComputeClampedFraction(fraction, 1));
}

std::string RenderRatioSvg(const Comparison& comparison, double max_ratio) {
  if (!comparison.has_ratio()) return "";
  const auto compute_x = [&](double ratio) {
    return 5 + 150 * ComputeClampedFraction(std::log(ratio * max_ratio), 2 * std::log(max_ratio));
  };
  return fmt::format(
      R"(<svg class="ratio" aria-hidden="true" viewBox="0 0 160 16"><path class="zero" )"
      R"(d="M80 0v16"/>{}<circle cx="{:.1f}" cy="8" r="4"/></svg>)",
      TextIf(comparison.has_ratio_low(),
             fmt::format(R"(<path d="M{:.1f} 8H{:.1f}"/>)", compute_x(comparison.ratio_low()),
                         compute_x(comparison.ratio_high()))),
      compute_x(comparison.ratio()));
}

std::string RenderTimelineSvg(const Result& result) {
  double end_ms = 0;
  double max_latency_ms = 0;
  for (const Raw* raw : {&result.raw(), &result.base().raw()}) {
    ForEachIteration(*raw, [&](const Iteration& iteration) {
      end_ms = std::max(end_ms, iteration.start_ms + iteration.latency_ms);
      max_latency_ms = std::max(max_latency_ms, iteration.latency_ms);
    });
  }
  if (max_latency_ms <= 0) return "";
  Plot plot(150, end_ms, max_latency_ms);
  const auto add_layer = [&](const Raw& raw, bool is_measured, const char* style) {
    ForEachIteration(raw, [&](const Iteration& iteration) {
      if (iteration.is_measured == is_measured) {
        plot.AddDot(iteration.start_ms, iteration.latency_ms);
      }
    });
    plot.EndLayer(style);
  };
  add_layer(result.base().raw(), false, "unmeasured");
  add_layer(result.raw(), false, "unmeasured");
  add_layer(result.base().raw(), true, "base");
  add_layer(result.raw(), true, "measured");
  for (const Finding& finding : result.findings()) {
    if (finding.has_at_ms()) plot.AddFindingMarker(finding);
  }
  std::string svg = plot.RenderSvg("latency, ms (grey: not measured" +
                                   TextIf(result.has_base(), "; orange: BASE; blue: NEW") + ")");
  int plot_count = 0;
  for (const RawSensor& sensor : result.raw().sensors()) {
    if (sensor.name().ends_with(".cap")) continue;  // The frequency plot shows the cap.
    const auto summary = std::ranges::find(result.sensors(), sensor.name(), &SensorSummary::name);
    if (summary == result.sensors().end()) continue;
    if (sensor.name() == "power" && !sensor.at_ms().empty()) {
      // Power is recorded after the last iteration.
      svg += RenderSensorSvg(sensor, *summary, *sensor.at_ms().rbegin());
    } else if (++plot_count <= kMaxSensorPlots) {
      svg += RenderSensorSvg(sensor, *summary, end_ms);
    }
  }
  return svg;
}

}  // namespace paddock::cli::exports
