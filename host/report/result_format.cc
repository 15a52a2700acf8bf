#include "host/report/result_format.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/time/time.h>
#include <fmt/core.h>

#include <cmath>
#include <map>
#include <vector>

#include "common/base/text.h"
#include "common/case/cpu_set.h"
#include "common/stats/statistics.h"
#include "host/report/energy_format.h"
#include "host/report/output_check_format.h"

namespace paddock::cli {
namespace {

// Labelled lines of text. Empty values are omitted.
class KeyValueBlock {
 public:
  void Add(std::string_view label, const std::string& value) {
    const std::string escaped = EscapeControlCharacters(value, /*preserve_lines=*/true);
    if (absl::StripAsciiWhitespace(escaped).empty()) return;
    for (const absl::string_view line :
         absl::StrSplit(absl::StripTrailingAsciiWhitespace(escaped), '\n')) {
      text_ += fmt::format("  {:<10}{}\n", std::exchange(label, ""), std::string(line));
    }
  }
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

std::string FormatMeasurement(bool has_value, const char* name, double value, const char* unit) {
  return has_value ? fmt::format("{} {} {}", name, FormatNumber(value), unit) : "";
}

std::string FormatTensor(const Tensor& tensor) {
  return JoinNonEmpty({tensor.name(), tensor.type(), absl::StrJoin(tensor.shape(), "x")}, " ");
}

std::string FormatFileRef(const FileRef& file) {
  return TextIf(!file.name().empty(),
                fmt::format("{} (SHA-256 {:.12})", file.name(), file.sha256()));
}

std::string FormatLatency(const Latency& latency) {
  const auto format_statistic = [](bool has_value, const std::string& name, double value) {
    return TextIf(has_value, name + " " + FormatNumber(value));
  };
  const std::string interval = FormatMedianInterval(latency);
  const std::string statistics =
      JoinNonEmpty({format_statistic(latency.has_min(), "min", latency.min()),
                    format_statistic(latency.has_mean(), "mean", latency.mean()),
                    format_statistic(latency.has_stddev(), "deviation", latency.stddev()),
                    format_statistic(latency.has_p90(), "p90", latency.p90()),
                    format_statistic(latency.has_p99(), "p99", latency.p99()),
                    format_statistic(latency.has_max(), "max", latency.max())});
  if (!latency.has_p50()) return TextIf(!statistics.empty(), statistics + " ms");
  return fmt::format("p50 {} ms{}\n{}", FormatNumber(latency.p50()),
                     TextIf(!interval.empty(), " (95%: " + interval + ")"), statistics);
}

void AddOutputChecks(const Result& result, KeyValueBlock& block) {
  for (const Metric& metric : result.metrics()) block.Add("metric", FormatMetric(metric));
  block.Add("delegated", FormatDelegationDetail(result.delegation()));
  std::vector<std::string> classes;
  for (const TopClass& top : result.top()) {
    classes.push_back(JoinNonEmpty(
        {std::to_string(top.index()), top.label(), fmt::format("({:.3g})", top.score())}, " "));
  }
  block.Add("top", JoinNonEmpty(classes));
  block.Add("accuracy", FormatAccuracy(result.accuracy()));
  for (const Agreement& agreement : result.agreements())
    block.Add("agreement", FormatAgreement(agreement));
  for (const FileRef& file : result.files()) block.Add("file", FormatFileRef(file));
}

void AddWorkload(const Result& result, KeyValueBlock& block) {
  const Case& spec = result.case_();
  block.Add("model", FormatFileRef(spec.model()));
  for (const FileRef& file : spec.model_files()) block.Add("model", FormatFileRef(file));
  block.Add("tool", FormatFileRef(spec.tool()));
  block.Add("library", FormatFileRef(spec.runtime_library()));
  block.Add("library", FormatFileRef(spec.accelerator_library()));
  for (const FileRef& file : spec.libraries()) block.Add("library", FormatFileRef(file));
  for (const FileRef& file : spec.pack().files()) block.Add("pack", FormatFileRef(file));
  block.Add("command", absl::StrJoin(spec.command(), " "));
  const RuntimeInfo& runtime = result.runtime();
  block.Add("runtime", JoinNonEmpty({JoinNonEmpty({runtime.name(), runtime.version()}, " "),
                                     runtime.build()}));
  for (const Tensor& tensor : runtime.inputs()) block.Add("input", FormatTensor(tensor));
  for (const Tensor& tensor : runtime.outputs()) block.Add("output", FormatTensor(tensor));
  const CpuSet observed = CpuSet::FromRange(result.cpus().observed());
  block.Add("cpus", JoinNonEmpty({FormatCpus(result),
                                  observed.empty() ? "" : "seen on " + observed.FormatList()}));
}

void AddMeasurements(const Result& result, KeyValueBlock& block) {
  const Latency& latency = result.latency_ms();
  block.Add("latency", FormatLatency(latency));
  if (latency.has_count()) {
    block.Add("runs", fmt::format("{} in {} launch{}", latency.count(), result.launches(),
                                  result.launches() == 1 ? "" : "es"));
  }
  block.Add("mode", JoinNonEmpty({result.mode(), FormatPacing(result)}, ": "));
  if (result.has_counters()) {
    const Counters& counters = result.counters();
    block.Add(
        "counters",
        JoinNonEmpty({FormatMeasurement(true, "an inference takes", counters.cycles_per_inference(),
                                        "cycles"),
                      FormatMeasurement(counters.has_instructions_per_inference(), "and",
                                        counters.instructions_per_inference(), "instructions"),
                      FormatMeasurement(counters.has_effective_ghz(),
                                        counters.user_mode_only() ? "at no less than" : "at",
                                        counters.effective_ghz(), "GHz, from perf_event_open"),
                      counters.user_mode_only() ? "(user mode only)" : ""},
                     " "));
  }
  block.Add("start-up",
            JoinNonEmpty(
                {FormatMeasurement(result.has_load_ms(), "load", result.load_ms(), "ms"),
                 FormatMeasurement(result.has_prepare_ms(), "prepare", result.prepare_ms(), "ms"),
                 FormatMeasurement(result.has_first_inference_ms(), "first inference",
                                   result.first_inference_ms(), "ms")}));
  block.Add("energy", FormatEnergyDetail(result.energy()));
  block.Add("memory", FormatMeasurement(result.has_peak_memory_mib(), "peak",
                                        result.peak_memory_mib(), "MiB"));
  AddOutputChecks(result, block);
  for (const SensorSummary& sensor : result.sensors()) {
    block.Add("sensor",
              fmt::format("{} {} {} ({} to {}), from {}", sensor.name(),
                          FormatNumber(sensor.median()), sensor.unit(), FormatNumber(sensor.min()),
                          FormatNumber(sensor.max()), sensor.source()));
  }
}

void AddConditions(const Conditions& conditions, KeyValueBlock& block) {
  const auto format_state = [](bool has_value, bool value, const char* true_text,
                               const char* false_text) {
    return has_value ? (value ? true_text : false_text) : "";
  };
  block.Add("state",
            JoinNonEmpty({format_state(conditions.has_screen_on(), conditions.screen_on(),
                                       "screen on", "screen off"),
                          format_state(conditions.has_charging(), conditions.charging(), "charging",
                                       "not charging"),
                          format_state(conditions.has_battery_saver(), conditions.battery_saver(),
                                       "battery saver on", "battery saver off"),
                          FormatMeasurement(conditions.waited_ms() > 0, "waited",
                                            conditions.waited_ms() / 1000, "s"),
                          conditions.kept_awake_by().empty()
                              ? ""
                              : "kept awake by " + conditions.kept_awake_by()}));
  std::vector<std::string> clock_lock_parts = {conditions.clock_lock().method()};
  for (const ClockLock::Policy& policy : conditions.clock_lock().policies()) {
    clock_lock_parts.push_back(fmt::format(
        "CPU {} at {} MHz", CpuSet::FromRange(policy.cpus()).FormatList(), policy.khz() / 1000));
  }
  block.Add("locked by", JoinNonEmpty(clock_lock_parts));
  block.Add("unread", absl::StrJoin(conditions.unread(), ", "));
}

}  // namespace

std::string TextIf(bool condition, std::string text) { return condition ? std::move(text) : ""; }

std::string JoinNonEmpty(std::vector<std::string> parts, const char* separator) {
  std::erase(parts, "");
  return absl::StrJoin(parts, separator);
}

std::string FormatNumber(double value) {
  const double magnitude = std::abs(value);
  int decimals = 3;
  if (magnitude >= 1) decimals = magnitude >= 1000 ? 0 : (magnitude >= 100 ? 1 : 2);
  if (magnitude > 0 && magnitude < 0.1) decimals = magnitude < 0.01 ? 5 : 4;
  if (magnitude > 1e-7 && magnitude < 0.001)
    decimals = 2 - static_cast<int>(std::floor(std::log10(magnitude)));
  return fmt::format("{:.{}f}", value, decimals);
}

std::string FormatLocalTime(const std::string& rfc3339) {
  absl::Time time;
  if (!absl::ParseTime(absl::RFC3339_full, rfc3339, &time, nullptr)) return rfc3339;
  return absl::FormatTime("%Y-%m-%d %H:%M:%S", time, absl::LocalTimeZone());
}

std::string FormatLabels(const google::protobuf::Map<std::string, std::string>& labels) {
  return absl::StrJoin(std::map<std::string, std::string>(labels.begin(), labels.end()), " ",
                       absl::PairFormatter("="));
}

std::string FormatMedianInterval(const Latency& latency) {
  if (!latency.has_p50_low() || !latency.has_p50_high()) return "";
  // Results of store format 1 can have intervals that their samples do not support.
  if (!IsReportable({latency.p50_low(), latency.p50_high()})) return "";
  return FormatNumber(latency.p50_low()) + "-" + FormatNumber(latency.p50_high());
}

std::string FormatCpus(const Result& result) {
  const std::string& requested = result.case_().cpus();
  const std::string list = CpuSet::FromRange(result.cpus().requested()).FormatList();
  const bool is_group_name = !requested.empty() && !absl::ascii_isdigit(requested.front());
  return JoinNonEmpty({is_group_name || list.empty() ? requested : "", list,
                       result.conditions().has_clock_lock() ? "locked" : ""},
                      " ");
}

std::string FormatPacing(const Result& result) {
  std::vector<std::string> parts;
  if (result.has_sustained()) {
    const Sustained& sustained = result.sustained();
    parts.push_back(fmt::format("{} ms at first, {} ms sustained",
                                FormatNumber(sustained.burst_p50_ms()),
                                FormatNumber(sustained.sustained_p50_ms())));
    parts.push_back(sustained.has_time_to_throttle_s()
                        ? fmt::format("throttled after {:.1f} s ({})",
                                      sustained.time_to_throttle_s(), sustained.throttle_evidence())
                        : "never throttled");
  }
  if (result.has_frames()) {
    parts.push_back(fmt::format("{} of {} frames missed at {:g} Hz", result.frames().missed(),
                                result.frames().total(), result.case_().rate_hz()));
  }
  return JoinNonEmpty(parts, "; ");
}

std::string FormatAttempt(const Result& attempt) {
  const Latency& latency = attempt.latency_ms();
  std::vector<std::string> parts = {
      FormatMeasurement(latency.has_p50(), "p50", latency.p50(), "ms"),
      FormatMeasurement(!latency.has_p50() && latency.has_mean(), "mean", latency.mean(), "ms"),
      attempt.error()};
  for (const Finding& finding : attempt.findings()) parts.push_back(FormatFinding(finding));
  return fmt::format("attempt {} was {}: {}", attempt.attempt(), FormatResultVerdict(attempt),
                     JoinNonEmpty(parts, "; "));
}

std::string FormatResultVerdict(const Result& result) {
  if (result.status() != Result::OK) return Result::Status_Name(result.status());
  return result.valid() ? "valid" : "INVALID";
}

std::string FormatMarkedVerdict(const Result& result) {
  return FormatResultVerdict(result) + TextIf(result.valid() && !result.findings().empty(), "*");
}

std::string FormatFinding(const Finding& finding) {
  return JoinNonEmpty({Finding::Code_Name(finding.code()), finding.detail()}, ": ");
}

std::string FormatResultDetail(const Result& result) {
  KeyValueBlock block;
  block.Add("verdict", JoinNonEmpty({FormatResultVerdict(result), result.error()}, ": "));
  for (const Finding& finding : result.findings()) block.Add("finding", FormatFinding(finding));
  const Device& device = result.device();
  block.Add("device", JoinNonEmpty({device.model(), device.soc() == "unknown" ? "" : device.soc(),
                                    device.abi(), device.os()}));
  AddWorkload(result, block);
  AddMeasurements(result, block);
  AddConditions(result.conditions(), block);
  block.Add("started", JoinNonEmpty({result.started_at(),
                                     FormatMeasurement(result.has_duration_ms(), "took",
                                                       result.duration_ms() / 1000, "s")}));
  for (const Result& attempt : result.attempts()) block.Add("earlier", FormatAttempt(attempt));
  if (result.has_exit_code()) block.Add("exit code", std::to_string(result.exit_code()));
  block.Add("stdout", result.stdout());
  block.Add("stderr", result.stderr());
  block.Add("logcat", result.logcat());
  return block.text();
}

}  // namespace paddock::cli
