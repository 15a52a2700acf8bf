// The formats of benchmark-tracking tools. Only valid results are exported.
#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "common/base/sha256.h"
#include "host/report/export/entries.h"
#include "host/report/export/formats.h"
#include "host/report/export/metrics.h"
#include "host/report/export/quoting.h"
#include "host/report/result_format.h"
#include "host/report/table.h"

namespace paddock::cli::exports {
namespace {

constexpr size_t kMaxListedOmissions = 10;
constexpr size_t kMaxRemarkWidth = 200;
constexpr size_t kMaxBencherNameBytes = 1024;
constexpr size_t kMaxBencherMeasureBytes = 64;
constexpr double kNanosecondsPerMs = 1e6;

class Omissions {
 public:
  void Add(const std::string& name, const std::string& reason) {
    if (count_++ < kMaxListedOmissions) {
      notes_.push_back(fmt::format("omitted {}: {}", name, reason));
    }
  }
  std::vector<std::string> GetNotes() const {
    std::vector<std::string> notes = notes_;
    if (count_ > notes_.size()) notes.push_back(fmt::format("and {} more", count_ - notes_.size()));
    return notes;
  }

 private:
  size_t count_ = 0;
  std::vector<std::string> notes_;
};

// One quantity of one case on one device, in each valid round.
struct TrackedQuantity {
  std::string GetFullName() const { return JoinNonEmpty({series_name, rounds.front().name}, ": "); }

  size_t series = 0;
  std::string series_name;
  std::vector<Quantity> rounds;
  std::vector<const Result*> results;
};

// Returns the tracked quantities, grouped by series.
std::vector<TrackedQuantity> CollectTrackedQuantities(const Job& job, Omissions& omissions) {
  std::vector<TrackedQuantity> all_tracked;
  std::map<std::tuple<size_t, std::string, std::string>, size_t> indexes;
  for (const Entry& entry : BuildEntries(job)) {
    const Result& result = *entry.result;
    if (!IsValid(result)) {
      omissions.Add(entry.name,
                    JoinNonEmpty({FormatResultVerdict(result),
                                  TruncateToWidth(FormatRemarks(result), kMaxRemarkWidth)},
                                 ": "));
      continue;
    }
    std::vector<Quantity> quantities = GetQuantities(result);
    if (quantities.empty()) omissions.Add(entry.name, "it has no metric to track");
    for (Quantity& quantity : quantities) {
      const auto [iterator, is_new] =
          indexes.try_emplace({entry.series, quantity.name, quantity.unit}, all_tracked.size());
      if (is_new) all_tracked.push_back({entry.series, entry.series_name, {}, {}});
      all_tracked[iterator->second].rounds.push_back(std::move(quantity));
      all_tracked[iterator->second].results.push_back(&result);
    }
  }
  std::ranges::stable_sort(all_tracked, {}, &TrackedQuantity::series);
  return all_tracked;
}

// For a single round, returns its quantity unchanged. For several rounds, returns their median,
// with their range as the interval.
Quantity AggregateRounds(const TrackedQuantity& tracked) {
  Quantity merged = tracked.rounds.front();
  if (tracked.rounds.size() == 1) return merged;
  std::vector<double> values;
  values.reserve(tracked.rounds.size());
  for (const Quantity& round : tracked.rounds) values.push_back(round.value);
  std::ranges::sort(values);
  merged.value = ComputeQuantile(values, 0.5);
  merged.interval = Interval{values.front(), values.back()};
  return merged;
}

std::optional<double> ConvertToNanoseconds(const Quantity& quantity) {
  const std::optional<Quantity> cost = ConvertToCost(quantity);
  if (!cost) return std::nullopt;
  const std::string unit = cost->unit.substr(0, cost->unit.find('/'));
  for (const auto& [name, ns] :
       {std::pair("s", 1e9), {"ms", kNanosecondsPerMs}, {"us", 1e3}, {"ns", 1.0}}) {
    if (unit == name && std::isfinite(cost->value * ns)) return cost->value * ns;
  }
  return std::nullopt;
}

// A truncated name ends in a hash, so that it remains unique and is the same in every job.
std::string TruncateWithHash(const std::string& name, size_t max_bytes) {
  if (name.size() <= max_bytes) return name;
  const std::string suffix = "..." + ComputeSha256(name).substr(0, 12);
  size_t size = max_bytes - suffix.size();
  while ((static_cast<unsigned char>(name[size]) & 0xc0) == 0x80) --size;  // UTF-8 boundary
  return name.substr(0, size) + suffix;
}

std::string FormatBencherMeasure(const Quantity& quantity) {
  // The built-in measure "latency" is in nanoseconds.
  const bool is_latency = quantity.name.empty();
  const double scale = is_latency ? kNanosecondsPerMs : 1;
  std::string name = is_latency ? "latency"
                                : fmt::format("{} ({})", quantity.name,
                                              quantity.unit.empty() ? "no unit" : quantity.unit);
  absl::StripLeadingAsciiWhitespace(&name);  // Bencher rejects the file otherwise.
  std::string text =
      fmt::format(R"({}:{{"value":{})", EscapeJson(TruncateWithHash(name, kMaxBencherMeasureBytes)),
                  scale * quantity.value);
  if (quantity.interval) {
    text += fmt::format(R"(,"lower_value":{},"upper_value":{})", scale * quantity.interval->low,
                        scale * quantity.interval->high);
  }
  return text + "}";
}

// Returns user counters of Google Benchmark, with a leading comma; empty if there is no energy.
std::string FormatEnergyCounters(const Energy& energy) {
  return TextIf(energy.has_joules_per_inference(),
                fmt::format(R"(,"joules_per_inference":{},"watts":{},"idle_watts":{},"label":{})",
                            energy.joules_per_inference(), energy.watts(), energy.idle_watts(),
                            EscapeJson("energy from " + energy.source())));
}

}  // namespace

Document WriteGoogleBenchmark(const Job& job) {
  Omissions omissions;
  UniqueNames names;
  std::vector<std::string> runs;
  size_t family_index = 0;
  for (const TrackedQuantity& tracked : CollectTrackedQuantities(job, omissions)) {
    if (tracked.rounds.front().is_energy) continue;  // Energy is a counter of the latency's run.
    if (!std::ranges::all_of(tracked.rounds, [](const Quantity& quantity_in_round) {
          return ConvertToNanoseconds(quantity_in_round).has_value();
        })) {
      omissions.Add(tracked.GetFullName(), "it is neither a time nor a rate");
      continue;
    }
    const std::string name = EscapeJson(names.MakeUnique(tracked.GetFullName()));
    for (size_t i = 0; i < tracked.rounds.size(); ++i) {
      const Result& result = *tracked.results[i];
      // Google Benchmark's compare.py skips a run that has no cpu_time. Paddock does not measure
      // CPU time, so repeat real_time.
      runs.push_back(fmt::format(
          R"({{"name":{0},"family_index":{1},"per_family_instance_index":0,"run_name":{0},)"
          R"("run_type":"iteration","repetitions":{2},"repetition_index":{3},"threads":{4},)"
          R"("iterations":{5},"real_time":{6},"cpu_time":{6},"time_unit":"ns"{7}}})",
          name, family_index, tracked.rounds.size(), i, std::max(result.case_().threads(), 1U),
          std::max(result.latency_ms().count(), 1U),
          ConvertToNanoseconds(tracked.rounds[i]).value_or(0),
          TextIf(tracked.rounds[i].name.empty(), FormatEnergyCounters(result.energy()))));
    }
    ++family_index;
  }
  return {
      fmt::format(R"({{"context":{{"date":{},"executable":"paddock","job":{},)"
                  R"("caches":[],"json_schema_version":1}},"benchmarks":[)"
                  "\n{}\n]}}\n",
                  EscapeJson(job.created_at()), EscapeJson(job.job()), absl::StrJoin(runs, ",\n")),
      omissions.GetNotes()};
}

Document WriteGithubActionBenchmark(const Job& job) {
  Omissions omissions;
  UniqueNames names;
  std::vector<std::string> benchmarks;
  // github-action-benchmark inserts names and units into a Markdown table without escaping them.
  // The action encloses names in backticks.
  const auto sanitize_text = [](const std::string& text) {
    return absl::StrReplaceAll(text, {{"`", "'"}, {"|", "/"}});
  };
  for (const TrackedQuantity& tracked : CollectTrackedQuantities(job, omissions)) {
    const Quantity measured = AggregateRounds(tracked);
    const std::optional<Quantity> cost = ConvertToCost(measured);
    if (!cost) {
      omissions.Add(tracked.GetFullName(), "it cannot be converted so that smaller is better");
      continue;
    }
    const std::string extra = JoinNonEmpty(
        {measured.name.empty() ? ""
                               : JoinNonEmpty({FormatNumber(measured.value), measured.unit}, " "),
         TextIf(tracked.rounds.size() > 1,
                "the median of " + FormatCount(tracked.rounds.size(), "round")),
         "job " + job.job()},
        "\n");
    std::string range;
    if (cost->interval) {
      range = fmt::format(R"("range":"{} to {}",)", FormatNumber(cost->interval->low),
                          FormatNumber(cost->interval->high));
    }
    // The unit is not enclosed in backticks, so also replace HTML, link and mention syntax.
    const std::string unit = absl::StrReplaceAll(
        sanitize_text(cost->unit), {{"<", "("}, {">", ")"}, {"[", "("}, {"]", ")"}, {"@", " at "}});
    benchmarks.push_back(
        fmt::format(R"({{"name":{},"unit":{},"value":{},{}"extra":{}}})",
                    EscapeJson(names.MakeUnique(sanitize_text(tracked.GetFullName()))),
                    EscapeJson(unit), cost->value, range, EscapeJson(extra)));
  }
  return {"[\n" + absl::StrJoin(benchmarks, ",\n") + "\n]\n", omissions.GetNotes()};
}

Document WriteBencher(const Job& job) {
  Omissions omissions;
  const std::vector<TrackedQuantity> all_tracked = CollectTrackedQuantities(job, omissions);
  std::vector<std::string> benchmarks;
  std::vector<std::string> measures;
  for (size_t i = 0; i < all_tracked.size(); ++i) {
    measures.push_back(FormatBencherMeasure(AggregateRounds(all_tracked[i])));
    if (i + 1 < all_tracked.size() && all_tracked[i + 1].series == all_tracked[i].series) continue;
    benchmarks.push_back(fmt::format(
        "{}:{{{}}}", EscapeJson(TruncateWithHash(all_tracked[i].series_name, kMaxBencherNameBytes)),
        absl::StrJoin(measures, ",")));
    measures.clear();
  }
  return {"{\n" + absl::StrJoin(benchmarks, ",\n") + "\n}\n", omissions.GetNotes()};
}

}  // namespace paddock::cli::exports
