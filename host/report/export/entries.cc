#include "host/report/export/entries.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "common/base/text.h"
#include "host/domain/primary_metric.h"
#include "host/report/comparison_report.h"
#include "host/report/energy_format.h"
#include "host/report/job_report.h"
#include "host/report/result_format.h"

namespace paddock::cli::exports {
namespace {

using DeviceKey = std::pair<std::string, std::string>;  // id and serial

std::map<DeviceKey, std::string> BuildDeviceNames(const Job& job) {
  std::map<DeviceKey, std::string> names;
  std::map<std::string, int> use_counts;
  for (const Result& result : job.results()) {
    const Device& device = result.device();
    const auto [iterator, is_new] = names.try_emplace({device.id(), device.serial()});
    if (!is_new) continue;
    iterator->second =
        EscapeControlCharacters(JoinNonEmpty({device.model(), device.serial()}, " "));
    if (iterator->second.empty()) iterator->second = "no device";
    ++use_counts[iterator->second];
  }
  UniqueNames unique_names;
  for (auto& [key, name] : names) {
    name = unique_names.MakeUnique(
        use_counts[name] > 1 ? name + " " + EscapeControlCharacters(key.first) : name);
  }
  return names;
}

std::string FormatSubject(const std::string& name, const std::string& configuration) {
  return EscapeControlCharacters(fmt::format("{} ({})", name, configuration));
}

void AttachComparisons(const Job& job, std::vector<Entry>& entries) {
  if (job.comparisons().empty()) return;
  std::map<std::tuple<std::string, uint32_t, uint32_t>, const Comparison*> comparisons_by_result;
  for (const Comparison& comparison : job.comparisons()) {
    comparisons_by_result[{comparison.device_id(), comparison.case_index(), comparison.round()}] =
        &comparison;
  }
  for (Entry& entry : entries) {
    const Result& result = *entry.result;
    const auto found =
        comparisons_by_result.find({result.device().id(), result.case_index(), result.round()});
    if (result.case_().has_base() && found != comparisons_by_result.end())
      entry.comparison = found->second;
  }
}

}  // namespace

std::string UniqueNames::MakeUnique(const std::string& name) {
  size_t& use_count = use_counts_[name];
  if (use_count++ == 0) return name;
  while (true) {
    std::string numbered = fmt::format("{} #{}", name, use_count);
    if (use_counts_.try_emplace(numbered, 1).second) return numbered;
    ++use_count;
  }
}

std::vector<Entry> BuildEntries(const Job& job) {
  const std::map<DeviceKey, std::string> devices = BuildDeviceNames(job);
  const bool has_rounds =
      std::ranges::any_of(job.results(), [](const Result& each) { return each.round() > 1; });
  std::map<std::pair<uint32_t, std::string>, size_t> first_entry_indexes;  // by case and device
  UniqueNames series_names;
  UniqueNames names;
  std::vector<Entry> entries;
  entries.reserve(job.results_size());
  for (const Result& result : job.results()) {
    Entry entry;
    entry.result = &result;
    entry.subject = FormatSubject(result.case_().name(), result.case_().configuration());
    entry.device = devices.at({result.device().id(), result.device().serial()});
    const auto [first, is_new] =
        first_entry_indexes.try_emplace({result.case_index(), entry.device}, entries.size());
    entry.series = is_new ? first_entry_indexes.size() - 1 : entries[first->second].series;
    entry.series_name = is_new ? series_names.MakeUnique(entry.subject + " on " + entry.device)
                               : entries[first->second].series_name;
    entry.name = names.MakeUnique(entry.series_name +
                                  TextIf(has_rounds, fmt::format(", round {}", result.round())));
    entries.push_back(std::move(entry));
  }
  AttachComparisons(job, entries);
  return entries;
}

bool IsValid(const Result& result) { return result.status() == Result::OK && result.valid(); }

std::string FormatRemarks(const Result& result) {
  std::vector<std::string> parts = {result.error()};
  for (const Finding& finding : result.findings()) parts.push_back(FormatFinding(finding));
  return JoinNonEmpty(std::move(parts), "; ");
}

std::string FormatComparisonName(const Comparison& comparison) {
  const std::string base_subject =
      FormatSubject(comparison.base_name(), comparison.base_configuration());
  const std::string new_subject =
      FormatSubject(comparison.new_name(), comparison.new_configuration());
  return TextIf(base_subject != new_subject && !comparison.base_name().empty(),
                base_subject + " -> ") +
         new_subject + " on " +
         EscapeControlCharacters(JoinNonEmpty({comparison.model(), comparison.serial()}, " "));
}

std::string FormatChange(const Comparison& comparison) {
  if (!comparison.has_ratio()) return JoinNonEmpty({"not compared", comparison.problem()}, ": ");
  const auto energy = std::ranges::find(comparison.changes(), "energy", &Change::name);
  const bool has_energy = energy != comparison.changes().end() && energy->base() > 0;
  return FormatPercentChange(comparison.ratio()) +
         TextIf(comparison.has_ratio_low(),
                fmt::format(" ({} to {})", FormatPercentChange(comparison.ratio_low()),
                            FormatPercentChange(comparison.ratio_high()))) +
         TextIf(comparison.has_mean_ratio(), ", mean " + FormatMeanChange(comparison)) +
         (has_energy ? ", energy " + FormatPercentChange(energy->new_() / energy->base()) : "") +
         TextIf(!comparison.baseline_job().empty(), ", against job " + comparison.baseline_job());
}

std::string FormatMainFigures(const Result& result) {
  const std::optional<PrimaryMetric> metric = GetPrimaryMetric(result);
  if (!metric) return "";
  return JoinNonEmpty({JoinNonEmpty({FormatNumber(metric->value), metric->unit, metric->name}, " "),
                       FormatEnergy(result.energy())});
}

std::string DescribeIncompleteJob(const Job& job) {
  if (!job.error().empty()) return job.error();
  return TextIf(job.state() != Job::DONE,
                fmt::format("the job is {}, so these results are incomplete", FormatJobState(job)));
}

}  // namespace paddock::cli::exports
