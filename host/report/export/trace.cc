// Writes Chrome's JSON trace format. Each result is a process, and each of its tracks is a thread.
#include <absl/time/time.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "common/base/text.h"
#include "host/base/json.h"
#include "host/report/export/entries.h"
#include "host/report/export/formats.h"
#include "host/report/export/iterations.h"
#include "host/report/result_format.h"

namespace paddock::cli::exports {
namespace {

enum TraceTrack { kCaseTrack, kIterationTrack, kBaseTrack, kOperatorTrack, kTraceTrackCount };

// Rounds to whole nanoseconds, so that adjacent slices never overlap.
double ConvertMsToUs(double ms) { return std::round(ms * 1e6) / 1e3; }

// Emits UTF-8, because Perfetto displays some \u escapes literally and rejects a trace with a
// surrogate pair.
std::string EscapeTraceString(const std::string& text) {
  return nlohmann::json(EscapeControlCharacters(text, /*preserve_lines=*/true)).dump();
}

class TraceProcess {
 public:
  TraceProcess(size_t index, double origin_ms, std::string& out)
      : pid_((index + 1) * kTraceTrackCount), origin_us_(ConvertMsToUs(origin_ms)), out_(out) {}

  void SetName(const char* metadata_name, TraceTrack track, const std::string& name) {
    AddEvent(fmt::format(R"("ph":"M","name":"{}","args":{{"name":{}}})", metadata_name,
                         EscapeTraceString(name)),
             track);
  }

  // `name` and `args` must already be encoded as JSON.
  void AddSlice(TraceTrack track, const std::string& name, const char* category, double from_ms,
                double to_ms, const std::string& args) {
    if (!std::isfinite(from_ms + to_ms)) return;
    AddEvent(fmt::format(R"("ph":"X","name":{},"cat":"{}","ts":{:.3f},"dur":{:.3f},"args":{})",
                         name, category, GetTimestampUs(from_ms),
                         ConvertMsToUs(to_ms) - ConvertMsToUs(from_ms), args),
             track);
  }

  void AddInstant(const std::string& name, double at_ms, const std::string& args) {
    AddEvent(fmt::format(R"("ph":"i","s":"t","name":{},"cat":"finding","ts":{:.3f},"args":{})",
                         name, GetTimestampUs(at_ms), args),
             kCaseTrack);
  }

  // Perfetto names the track "`name` `unit`".
  void AddCounterSample(const std::string& name, const std::string& unit, double at_ms,
                        double value) {
    if (!std::isfinite(at_ms + value)) return;
    AddEvent(fmt::format(R"("ph":"C","name":{},"ts":{:.3f},"args":{{{}:{}}})", name,
                         GetTimestampUs(at_ms), unit, value),
             kCaseTrack);
  }

 private:
  double GetTimestampUs(double at_ms) const { return origin_us_ + ConvertMsToUs(at_ms); }

  void AddEvent(const std::string& fields, TraceTrack track) {
    out_ += fmt::format(R"({}{{{},"pid":{},"tid":{}}})", out_.ends_with('[') ? "\n" : ",\n", fields,
                        pid_, pid_ + track);
  }

  size_t pid_;
  double origin_us_;
  std::string& out_;
};

void AddIterationEvents(const Raw& raw, TraceTrack track, TraceProcess& process) {
  if (raw.launches().empty()) return;
  const std::string side = TextIf(track == kBaseTrack, "BASE ");
  process.SetName("thread_name", track, side + "iterations");
  const std::string counter = EscapeTraceString(side + "latency");
  ForEachIteration(raw, [&](const Iteration& iteration) {
    process.AddSlice(track,
                     fmt::format(R"("{}")", iteration.is_measured ? "iteration" : iteration.kind),
                     iteration.kind, iteration.start_ms, iteration.start_ms + iteration.latency_ms,
                     fmt::format(R"({{"launch":{}}})", iteration.launch));
    if (iteration.is_measured) {
      process.AddCounterSample(counter, R"("ms")", iteration.start_ms, iteration.latency_ms);
    }
  });
}

void AddSensorEvents(const Result& result, TraceProcess& process) {
  for (const RawSensor& sensor : result.raw().sensors()) {
    const auto summary = std::ranges::find(result.sensors(), sensor.name(), &SensorSummary::name);
    const std::string name = EscapeTraceString(sensor.name());
    const std::string unit =
        EscapeTraceString(summary == result.sensors().end() ? "value" : summary->unit());
    for (int i = 0; i < std::min(sensor.at_ms_size(), sensor.values_size()); ++i) {
      process.AddCounterSample(name, unit, sensor.at_ms(i), sensor.values(i));
    }
  }
}

// A profile has no timestamps, so lay out the operators' mean times consecutively, as one inference
// at the start of the case.
void AddOperatorEvents(const Result& result, TraceProcess& process) {
  if (std::ranges::none_of(result.ops(), &Operator::has_ms_per_inference)) return;
  process.SetName("thread_name", kOperatorTrack, "operators (mean times, slowest first)");
  double at_ms = 0;
  for (const Operator& op : result.ops()) {
    if (!op.has_ms_per_inference()) continue;
    process.AddSlice(kOperatorTrack, EscapeTraceString(JoinNonEmpty({op.type(), op.name()}, " ")),
                     "operator", at_ms, at_ms + op.ms_per_inference(), ToJson(op));
    at_ms += op.ms_per_inference();
  }
}

void AddResultEvents(const Entry& entry, TraceProcess& process) {
  const Result& result = *entry.result;
  process.SetName("process_name", kCaseTrack,
                  TextIf(!IsValid(result), FormatResultVerdict(result) + ": ") + entry.name);
  process.SetName("thread_name", kCaseTrack, "case");
  process.AddSlice(
      kCaseTrack, EscapeTraceString(FormatResultVerdict(result)), "case", 0, result.duration_ms(),
      fmt::format(R"({{"remarks":{},"latency_ms":{},"counters":{}{}}})",
                  EscapeTraceString(FormatRemarks(result)), ToJson(result.latency_ms()),
                  result.has_counters() ? ToJson(result.counters()) : "{}",
                  TextIf(result.has_energy(), R"(,"energy":)" + ToJson(result.energy()))));
  for (const Finding& finding : result.findings()) {
    if (!finding.has_at_ms()) continue;
    process.AddInstant(EscapeTraceString(Finding::Code_Name(finding.code())), finding.at_ms(),
                       fmt::format(R"({{"detail":{}}})", EscapeTraceString(finding.detail())));
  }
  AddIterationEvents(result.raw(), kIterationTrack, process);
  AddIterationEvents(result.base().raw(), kBaseTrack, process);
  AddSensorEvents(result, process);
  AddOperatorEvents(result, process);
}

absl::Time GetStartTime(const Result& result) {
  absl::Time time;
  const bool is_valid = absl::ParseTime(absl::RFC3339_full, result.started_at(), &time, nullptr);
  return is_valid ? time : absl::InfiniteFuture();
}

}  // namespace

Document WriteTrace(const Job& job) {
  absl::Time earliest_start = absl::InfiniteFuture();
  for (const Result& result : job.results()) {
    earliest_start = std::min(earliest_start, GetStartTime(result));
  }
  Document document;
  document.text = R"({"displayTimeUnit":"ms","traceEvents":[)";
  for (size_t index = 0; const Entry& entry : BuildEntries(job)) {
    const absl::Time start = GetStartTime(*entry.result);
    TraceProcess process(
        index++,
        start == absl::InfiniteFuture() ? 0 : absl::ToDoubleMilliseconds(start - earliest_start),
        document.text);
    AddResultEvents(entry, process);
    const auto& ops = entry.result->ops();
    if (document.notes.empty() && !std::ranges::all_of(ops, &Operator::has_ms_per_inference)) {
      document.notes.emplace_back("omitted operators that have no per-inference time");
    }
  }
  document.text += "\n]}\n";
  return document;
}

}  // namespace paddock::cli::exports
