#include "host/analysis/changes.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "host/analysis/energy.h"
#include "host/domain/primary_metric.h"

namespace paddock {
namespace {

constexpr size_t kMaxOperatorChanges = 20;

Change MakeChange(const std::string& name, const std::string& unit, double base, double next,
                  Metric::Direction better = Metric::LOWER) {
  Change change;
  change.set_name(name);
  change.set_unit(unit);
  change.set_base(base);
  change.set_new_(next);
  change.set_better(better);
  return change;
}

using TimeFractions = std::map<std::string, double>;

TimeFractions ComputeTimeFractions(const Result& result, bool by_name) {
  TimeFractions fractions;
  for (const Operator& op : result.ops()) {
    fractions[by_name ? fmt::format("{} ({})", op.name(), op.type()) : op.type()] +=
        op.percent() / 100;
  }
  return fractions;
}

// The two profiles were recorded at different times, so only each operator's fraction of the total
// time is comparable. These fractions are multiplied by the times that the comparison measured.
void AddOperatorChanges(const Result& base, const Result& next, Comparison* comparison) {
  const std::optional<PrimaryMetric> primary_metric = GetPrimaryMetric(base);
  if (base.ops().empty() || next.ops().empty() || !primary_metric || primary_metric->unit != "ms") {
    return;
  }
  const bool is_same_graph =
      std::ranges::equal(ComputeTimeFractions(base, true), ComputeTimeFractions(next, true), {},
                         &TimeFractions::value_type::first, &TimeFractions::value_type::first);
  TimeFractions before = ComputeTimeFractions(base, is_same_graph);
  TimeFractions after = ComputeTimeFractions(next, is_same_graph);
  for (const auto& [name, fraction] : before) after.try_emplace(name, 0);
  std::vector<Change> ops;
  for (const auto& [name, fraction] : after) {
    ops.push_back(MakeChange(name, "ms", before[name] * primary_metric->value,
                             fraction * primary_metric->value * comparison->ratio()));
  }
  std::ranges::stable_sort(ops, std::greater(),
                           [](const Change& op) { return std::abs(op.new_() - op.base()); });
  ops.resize(std::min(ops.size(), kMaxOperatorChanges));
  comparison->mutable_ops()->Add(ops.begin(), ops.end());
}

// Returns the smallest difference between two medians of `sensor` that is reported, in the sensor's
// unit.
double GetNotableDifference(const SensorSummary& sensor) {
  if (sensor.name().starts_with("temperature.")) return 5;
  if (sensor.name() == "battery.charge") return 20;
  if (sensor.name() == "other_load") return 10;
  if (sensor.name() == "thermal_status") return 1;
  return std::max(0.05 * std::abs(sensor.median()), 1.0);
}

void AddSensorNotes(const Result& base, const Result& next, Comparison* comparison) {
  for (const SensorSummary& before : base.sensors()) {
    if (before.name() == "power") continue;  // Power is sampled after the latency measurement.
    const auto after = std::ranges::find(next.sensors(), before.name(), &SensorSummary::name);
    if (after == next.sensors().end() ||
        std::abs(after->median() - before.median()) < GetNotableDifference(before)) {
      continue;
    }
    const bool is_cpu_temperature = before.name() == "temperature.cpu";
    comparison->add_notes(fmt::format("{0} changed from {1:.0f} {3} to {2:.0f} {3}",
                                      is_cpu_temperature ? "the CPU temperature" : before.name(),
                                      before.median(), after->median(),
                                      is_cpu_temperature ? "C" : before.unit()));
  }
}

const char* FormatOnOff(bool is_known, bool is_on) {
  if (!is_known) return "unknown";
  return is_on ? "on" : "off";
}

template <typename Range>
std::string FormatCommaList(const Range& items) {
  return items.empty() ? "none" : absl::StrJoin(items, ",");
}

std::string FormatClockLock(const Result& result) {
  const ClockLock& lock = result.conditions().clock_lock();
  std::string text = lock.method().empty() ? "none" : lock.method();
  for (const ClockLock::Policy& policy : lock.policies()) {
    text += fmt::format(" {} MHz", policy.khz() / 1000);
  }
  return text;
}

}  // namespace

void AddMetricChanges(const Result& base, const Result& next, Comparison* comparison) {
  const auto add_change = [&](const char* name, const char* unit, double before, double after) {
    if (before > 0 && after > 0) *comparison->add_changes() = MakeChange(name, unit, before, after);
  };
  add_change("sustained p50", "ms", base.sustained().sustained_p50_ms(),
             next.sustained().sustained_p50_ms());
  add_change("p50", "ms", base.latency_ms().p50(), next.latency_ms().p50());
  add_change("mean", "ms", base.latency_ms().mean(), next.latency_ms().mean());
  add_change("net mean", "ms", base.latency_ms().net_mean(), next.latency_ms().net_mean());
  add_change("p90", "ms", base.latency_ms().p90(), next.latency_ms().p90());
  add_change("memory", "MiB", base.peak_memory_mib(), next.peak_memory_mib());
  add_change("load", "ms", base.load_ms(), next.load_ms());
  add_change("prepare", "ms", base.prepare_ms(), next.prepare_ms());
  if (base.has_accuracy() && next.has_accuracy()) {
    *comparison->add_changes() = MakeChange("top-1", "%", 100 * base.accuracy().top1(),
                                            100 * next.accuracy().top1(), Metric::HIGHER);
  }
  for (const Metric& metric : next.metrics()) {
    const auto before = std::ranges::find(base.metrics(), metric.name(), &Metric::name);
    if (before == base.metrics().end() || before->unit() != metric.unit()) continue;
    *comparison->add_changes() =
        MakeChange(metric.name(), metric.unit(), before->value(), metric.value(), metric.better());
  }
  AddEnergyChange(base, next, comparison);
  AddOperatorChanges(base, next, comparison);
}

void AddOutputChanges(const Result& base, const Result& next, const Pairing& pairing,
                      Comparison* comparison) {
  for (Agreement agreement : pairing.outputs()) {
    agreement.set_against("base");
    comparison->set_outputs_changed(comparison->outputs_changed() || agreement.mismatches() > 0);
    *comparison->add_outputs() = std::move(agreement);
  }
  const auto& before = base.runtime().outputs();
  const auto& after = next.runtime().outputs();
  const auto have_same_type_and_shape = [](const Tensor& first, const Tensor& second) {
    return first.type() == second.type() && std::ranges::equal(first.shape(), second.shape());
  };
  // Two runtimes may describe the same dynamic output differently, so a comparison of the output
  // values takes precedence over the descriptions.
  const bool are_described = !before.empty() && !after.empty();
  if (are_described &&
      (pairing.outputs().empty() ? !std::ranges::equal(before, after, have_same_type_and_shape)
                                 : before.size() != after.size())) {
    comparison->clear_outputs();
    comparison->set_outputs_changed(true);
    comparison->add_notes("the outputs differ in number, shape or type");
  } else if (!std::ranges::equal(before, after, {}, &Tensor::name, &Tensor::name) &&
             std::ranges::is_permutation(before, after, {}, &Tensor::name, &Tensor::name)) {
    // The runner compares outputs by index, which would pair tensors of different names.
    comparison->clear_outputs();
    comparison->set_outputs_changed(true);
    comparison->add_notes("the outputs have the same names in a different order");
  } else if (!pairing.outputs_problem().empty()) {
    comparison->add_notes("the outputs were not compared: " + pairing.outputs_problem());
  }
  // If the output tensors agree, the top class can differ only because tied classes were reordered.
  const bool tensors_agree = comparison->has_outputs_changed() && !comparison->outputs_changed();
  if (tensors_agree || base.top().empty() || next.top().empty()) return;
  if (base.top(0).index() == next.top(0).index()) return;
  comparison->set_outputs_changed(true);
  comparison->add_notes(
      fmt::format("the top class changed from {} to {}", base.top(0).index(), next.top(0).index()));
}

void AddConditionNotes(const Result& base, const Result& next, Comparison* comparison) {
  const auto add_note = [&](const char* condition, const auto& format_condition) {
    const std::string before = format_condition(base);
    const std::string after = format_condition(next);
    if (before == after) return;
    comparison->add_notes(fmt::format("{} changed from {} to {}", condition, before, after));
  };
  add_note("the OS build", [](const Result& side) {
    return side.device().os_build().empty() ? side.device().os() : side.device().os_build();
  });
  add_note("the kernel", [](const Result& side) { return side.device().kernel(); });
  add_note("the runtime", [](const Result& side) {
    const RuntimeInfo& runtime = side.runtime();
    return fmt::format("{} {} ({})", runtime.name(), runtime.version(), runtime.build());
  });
  add_note("the clock lock", FormatClockLock);
  add_note("the set of CPUs",
           [](const Result& side) { return absl::StrJoin(side.cpus().requested(), ","); });
  add_note("battery saver", [](const Result& side) {
    return FormatOnOff(side.conditions().has_battery_saver(), side.conditions().battery_saver());
  });
  add_note("the screen", [](const Result& side) {
    return FormatOnOff(side.conditions().has_screen_on(), side.conditions().screen_on());
  });
  add_note("charging", [](const Result& side) {
    return FormatOnOff(side.conditions().has_charging(), side.conditions().charging());
  });
  add_note("the wake lock", [](const Result& side) {
    return side.conditions().kept_awake_by().empty() ? "none" : side.conditions().kept_awake_by();
  });
  add_note("the cooldown or charging wait", [](const Result& side) {
    const double waited_s = side.conditions().waited_ms() / 1000;
    return waited_s < 1 ? "none" : fmt::format("{:.0f} s", waited_s);
  });
  add_note("the set of unreadable sensors",
           [](const Result& side) { return FormatCommaList(side.conditions().unread()); });
  add_note("root access", [](const Result& side) {
    return FormatOnOff(side.device().has_root(), side.device().root());
  });
  add_note("the set of offline CPUs",
           [](const Result& side) { return FormatCommaList(side.device().offline_cpus()); });
  add_note("the set of isolated CPUs",
           [](const Result& side) { return FormatCommaList(side.device().isolated_cpus()); });
  add_note("the set of CPUs outside the cpuset",
           [](const Result& side) { return FormatCommaList(side.device().outside_cpuset_cpus()); });
  add_note("the set of findings", [](const Result& side) {
    std::set<std::string> codes;
    for (const Finding& finding : side.findings()) codes.insert(Finding::Code_Name(finding.code()));
    return FormatCommaList(codes);
  });
  AddSensorNotes(base, next, comparison);
}

}  // namespace paddock
