#include "host/analysis/energy.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "host/analysis/findings.h"

namespace paddock {
namespace {

constexpr double kMaxEnergyMargin = 0.1;

// `Message` is Energy or Energy::Rail.
template <typename Message>
bool HasFiniteEnergy(const Message& message) {
  return std::isfinite(message.joules_per_inference() + message.joules_per_inference_low() +
                       message.joules_per_inference_high() + message.watts() +
                       message.idle_watts());
}

bool IsPlausibleEnergy(const Energy& energy) {
  return HasFiniteEnergy(energy) && std::isfinite(energy.window_s()) &&
         std::ranges::all_of(energy.rails(), HasFiniteEnergy<Energy::Rail>) &&
         energy.joules_per_inference_low() > 0 &&
         energy.joules_per_inference_low() <= energy.joules_per_inference() &&
         energy.joules_per_inference() <= energy.joules_per_inference_high();
}

double ComputeLowerLogMargin(const Energy& energy) {
  return std::log(energy.joules_per_inference() / energy.joules_per_inference_low());
}

double ComputeUpperLogMargin(const Energy& energy) {
  return std::log(energy.joules_per_inference_high() / energy.joules_per_inference());
}

}  // namespace

void SummarizeEnergy(const Case& spec, Result* result) {
  if (!spec.energy() || result->status() != Result::OK) return result->clear_energy();
  Energy& energy = *result->mutable_energy();
  for (SensorSummary& sensor : *result->mutable_sensors()) {
    if (sensor.name() == "power") sensor.set_source(energy.source());
  }
  if (!energy.problem().empty() || !IsPlausibleEnergy(energy)) {
    Energy failure;
    failure.set_source(energy.source());
    failure.set_problem(energy.problem().empty() ? "the agent reported no valid measurement"
                                                 : energy.problem());
    energy = std::move(failure);
    return AddFinding(Finding::ENERGY_NOT_MEASURED, "energy was not measured: " + energy.problem(),
                      result);
  }
  const double margin =
      std::max(energy.joules_per_inference_high() - energy.joules_per_inference(),
               energy.joules_per_inference() - energy.joules_per_inference_low()) /
      energy.joules_per_inference();
  if (margin <= kMaxEnergyMargin) return;
  AddFinding(Finding::NOISY,
             fmt::format("the energy is known only to within {:.0f}%: turn the screen off, stop "
                         "other programs, or use a longer workload",
                         100 * margin),
             result);
}

void AddEnergyChange(const Result& base, const Result& next, Comparison* comparison) {
  if (!base.has_energy() && !next.has_energy()) return;
  const Energy& before = base.energy();
  const Energy& after = next.energy();
  for (const auto& [energy, side] : {std::pair(&after, "NEW"), std::pair(&before, "BASE")}) {
    if (energy->has_joules_per_inference()) continue;
    return comparison->add_notes(
        fmt::format("energy was not compared, because {} ran without --energy", side));
  }
  if (before.source() != after.source()) {
    return comparison->add_notes(
        fmt::format("energy was not compared, because its source is {} for BASE but {} for NEW",
                    before.source(), after.source()));
  }
  Change* change = comparison->add_changes();
  change->set_name("energy");
  change->set_unit("mJ");
  change->set_base(1000 * before.joules_per_inference());
  change->set_new_(1000 * after.joules_per_inference());
  change->set_better(Metric::LOWER);
  // The errors of the two sides are independent, so their margins add in quadrature.
  const double ratio = after.joules_per_inference() / before.joules_per_inference();
  const double low =
      ratio / std::exp(std::hypot(ComputeLowerLogMargin(after), ComputeUpperLogMargin(before)));
  const double high =
      ratio * std::exp(std::hypot(ComputeUpperLogMargin(after), ComputeLowerLogMargin(before)));
  comparison->add_notes(
      fmt::format("energy from {} changed by {:+.1f}% (95%: {:+.1f}% to {:+.1f}%)", after.source(),
                  100 * (ratio - 1), 100 * (low - 1), 100 * (high - 1)));
}

void ConvertToEnergySeries(Series* series) {
  auto& points = *series->mutable_points();
  std::string source;
  for (const Point& point : points) {
    if (point.has_energy()) source = point.energy().source();
  }
  points.erase(std::remove_if(points.begin(), points.end(),
                              [&](const Point& point) {
                                return !point.has_energy() || point.energy().source() != source;
                              }),
               points.end());
  for (Point& point : points) {
    point.set_value(point.energy().joules_per_inference());
    point.set_low(point.energy().joules_per_inference_low());
    point.set_high(point.energy().joules_per_inference_high());
    point.clear_net_mean();
  }
  series->set_figure(fmt::format("energy ({})", source));
  series->set_unit("J");
  series->set_better(Metric::LOWER);
}

}  // namespace paddock
