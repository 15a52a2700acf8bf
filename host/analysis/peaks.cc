#include "host/analysis/peaks.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "common/stats/statistics.h"

namespace paddock {
namespace {

constexpr double kLowPeakFraction = 0.8;
constexpr double kMaxPlausibleGops = 1e9;

// Returns 0 if the core has no fp32 peak.
double GetMaxFp32Gops(const CoreProbe& core) {
  double max_gops = 0;
  for (const Peak& peak : core.peaks()) {
    if (peak.type() == "fp32" && peak.gops() < kMaxPlausibleGops) {
      max_gops = std::max(max_gops, peak.gops());
    }
  }
  return max_gops;
}

// The core name alone is ambiguous: cores of one type on one chip can have different maximum
// frequencies.
std::string BuildCoreKindKey(const CoreProbe& core, const Result& result, const Device& device) {
  std::string kind = core.core();
  for (const Cluster& cluster : device.clusters()) {
    if (std::ranges::contains(cluster.cpus(), core.cpu())) {
      kind += fmt::format(", rank {}", cluster.speed_rank());
    }
  }
  const Conditions& conditions = result.conditions();
  if (conditions.has_clock_lock()) kind += ", locked by " + conditions.clock_lock().method();
  return kind;
}

bool AreAllFinite(std::initializer_list<double> values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

bool IsFinitePeak(const Peak& peak) { return AreAllFinite({peak.gops(), peak.ops_per_cycle()}); }

template <typename Row, typename Predicate>
void RetainRowsIf(google::protobuf::RepeatedPtrField<Row>* rows, Predicate predicate) {
  rows->erase(std::remove_if(rows->begin(), rows->end(), std::not_fn(predicate)), rows->end());
}

}  // namespace

PeaksByKind ComputePeaksByKind(const Result& result, const Device& device) {
  std::map<std::string, std::vector<double>> gops_by_kind;
  for (const CoreProbe& core : result.cores()) {
    const double gops = GetMaxFp32Gops(core);
    if (gops > 0) gops_by_kind[BuildCoreKindKey(core, result, device)].push_back(gops);
  }
  PeaksByKind peaks;
  for (const auto& [kind, gops] : gops_by_kind) peaks[kind] = ComputeMedian(gops);
  return peaks;
}

bool IsCleanProbe(const Result& result) {
  const auto lowers_peaks = [](const Finding& finding) {
    return finding.code() == Finding::BUSY || finding.code() == Finding::CAPPED ||
           finding.code() == Finding::LOW_PEAK;
  };
  const auto was_disturbed = [](const CoreProbe& core) {
    return std::ranges::any_of(core.peaks(), &Peak::disturbed);
  };
  return result.valid() && std::ranges::none_of(result.findings(), lowers_peaks) &&
         std::ranges::none_of(result.cores(), was_disturbed);
}

void CheckPeaks(const PeakHistory& history, const Device& device, Result* result) {
  for (const CoreProbe& core : result->cores()) {
    const double gops = GetMaxFp32Gops(core);
    const auto reference_peaks = history.find(BuildCoreKindKey(core, *result, device));
    if (gops == 0 || reference_peaks == history.end()) continue;
    std::vector<std::string> deficits;
    const auto add_deficit = [&](const std::vector<double>& reference_gops, const char* preposition,
                                 const char* noun) {
      if (reference_gops.empty()) return;
      const double median_gops = ComputeMedian(reference_gops);
      if (gops >= kLowPeakFraction * median_gops) return;
      deficits.push_back(fmt::format(
          "{:.0f}% of the median of {:.1f} {} {} {}{}", 100 * gops / median_gops, median_gops,
          preposition, reference_gops.size(), noun, reference_gops.size() == 1 ? "" : "s"));
    };
    add_deficit(reference_peaks->second.own_gops, "in its last", "clean probe");
    add_deficit(reference_peaks->second.peer_gops, "on its", "peer device");
    if (deficits.empty()) continue;
    Finding* finding = result->add_findings();
    finding->set_code(Finding::LOW_PEAK);
    finding->set_detail(
        fmt::format("CPU {} peaks at {:.1f} G fp32 operations per second, {}: check the device's "
                    "cooling, power supply and background load",
                    core.cpu(), gops, absl::StrJoin(deficits, " and ")));
  }
}

void DropNonFinite(ProbeReport* report) {
  for (CoreProbe& core : *report->mutable_cores()) {
    if (!std::isfinite(core.min_ghz())) core.clear_min_ghz();
    if (!std::isfinite(core.max_ghz())) core.clear_max_ghz();
    if (!std::isfinite(core.current_ghz())) core.clear_current_ghz();
    if (!std::isfinite(core.measured_ghz())) core.clear_measured_ghz();
    if (!std::isfinite(core.cycle_ns())) core.clear_cycle_ns();
    if (!std::isfinite(core.counter_mhz())) core.clear_counter_mhz();
    if (!std::isfinite(core.on_cpu_share())) core.clear_on_cpu_share();
    RetainRowsIf(core.mutable_peaks(), IsFinitePeak);
    RetainRowsIf(core.mutable_memory(), [](const MemoryLevel& level) {
      return AreAllFinite(
          {level.read_gb_s(), level.write_gb_s(), level.copy_gb_s(), level.latency_ns()});
    });
  }
  RetainRowsIf(report->mutable_groups(), [](const GroupProbe& group) {
    return IsFinitePeak(group.peak()) && std::isfinite(group.memory_read_gb_s());
  });
  for (GroupProbe& group : *report->mutable_groups()) {
    if (!std::isfinite(group.scaling())) group.clear_scaling();
  }
}

}  // namespace paddock
