#include "host/tools/log.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <cmath>

#include "common/base/text.h"

namespace paddock {
namespace {

constexpr size_t kMaxQuotedLineBytes = 300;

std::string CleanLogLine(std::string line) {
  static const RE2 color_code_pattern(R"(\x1b\[[0-9;]*[A-Za-z])");
  static const RE2 logger_prefix_pattern(
      R"(^(?:\s*(?:)"
      R"((?:VERBOSE|INFO|WARN|WARNING|ERROR):)"
      R"(|[IWEF]\d{4,8} [\d:.]+ +\w+ \S+:\d+\])"                // glog
      R"(|[\d-]+ [\d:.]+: [IWEF] \S+:\d+\])"                    // TensorFlow
      R"(|[\d-]+ [\d:.]+ +\d+ +\d+ [VDIWEF] [^:]*:)"            // logcat -v threadtime
      R"(|(?:[\d-]+ [\d:.]+ )?[VDIWEF]/[^:(]*(?:\( *\d+\))?:)"  // logcat -v time, brief, tag
      R"())+)");
  RE2::GlobalReplace(&line, color_code_pattern, "");
  RE2::Replace(&line, logger_prefix_pattern, "");
  absl::StripAsciiWhitespace(&line);
  return line;
}

bool IsFiniteNonNegative(double value) { return std::isfinite(value) && value >= 0; }

bool IsPossibleLatency(const Latency& latency_ms) {
  if (latency_ms.has_count() && latency_ms.count() == 0) return false;
  if (latency_ms.has_mean() && latency_ms.mean() <= 0) return false;
  // A mean may be printed with fewer digits than the minimum and the maximum.
  constexpr double kRoundingTolerance = 1e-4;
  for (const auto& [is_set, value] : {std::pair(latency_ms.has_min(), latency_ms.min()),
                                      {latency_ms.has_max(), latency_ms.max()},
                                      {latency_ms.has_mean(), latency_ms.mean()},
                                      {latency_ms.has_p50(), latency_ms.p50()},
                                      {latency_ms.has_p90(), latency_ms.p90()},
                                      {latency_ms.has_p99(), latency_ms.p99()}}) {
    if (!is_set) continue;
    if (!IsFiniteNonNegative(value) || value < latency_ms.min() * (1 - kRoundingTolerance)) {
      return false;
    }
    if (latency_ms.has_max() && value > latency_ms.max() * (1 + kRoundingTolerance)) return false;
  }
  return IsFiniteNonNegative(latency_ms.stddev());
}

absl::Status MakeImpossibleValueError(const std::string& description) {
  return absl::DataLossError("the program printed an impossible " + description + "; see its log");
}

}  // namespace

RE2 CompileLogPattern(const std::string& pattern) {
  return {absl::StrReplaceAll(pattern, {{"{N}", R"((-?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?))"}})};
}

ToolLog::ToolLog(std::string_view text) : lines_(absl::StrSplit(SanitizeUtf8(text), '\n')) {
  lines_.pop_back();
  for (std::string& line : lines_) line = CleanLogLine(std::move(line));
}

std::optional<double> ToolLog::FindNumber(const std::string& pattern, double scale) const {
  double value = 0;
  if (!Find(pattern, &value)) return std::nullopt;
  return value * scale;
}

absl::Status ToolLog::FailIfMatches(const std::string& pattern) const {
  std::string line;
  if (!Find("^(.*(?:" + pattern + ").*)", &line)) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "the program reported: " + EscapeControlCharacters(line.substr(0, kMaxQuotedLineBytes)));
}

absl::Status MakeIncompleteLogError(const std::string& description) {
  return absl::DataLossError("the program's output lacks " + description +
                             ": it was truncated, or the program does not match --runtime");
}

absl::StatusOr<ToolReport> ValidateToolReport(ToolReport report) {
  if (!IsPossibleLatency(report.latency_ms)) return MakeImpossibleValueError("latency");
  for (const auto& value : {report.load_ms, report.first_inference_ms, report.peak_memory_mib}) {
    if (!IsFiniteNonNegative(value.value_or(0))) {
      return MakeImpossibleValueError("start-up time or memory size");
    }
  }
  for (const Operator& op : report.ops) {
    if (!IsFiniteNonNegative(op.ms_per_inference())) {
      return MakeImpossibleValueError("time of an operator");
    }
  }
  for (const Metric& metric : report.metrics) {
    if (!IsFiniteNonNegative(metric.value()) || metric.value() == 0) {
      return MakeImpossibleValueError(metric.name());
    }
  }
  if (report.delegation && report.delegation->share() > 1) {
    return MakeImpossibleValueError("node count");
  }
  return report;
}

Latency MakeToolLatency(double min_ms, double mean_ms, double max_ms) {
  Latency latency;
  latency.set_min(min_ms);
  latency.set_mean(mean_ms);
  latency.set_max(max_ms);
  return latency;
}

Metric MakeToolMetric(const std::string& name, const std::string& unit, double value,
                      Metric::Direction better) {
  Metric metric;
  metric.set_name(name);
  metric.set_unit(unit);
  metric.set_value(value);
  metric.set_better(better);
  return metric;
}

TopClass MakeToolTopClass(uint32_t index, double score, const std::string& label) {
  TopClass top;
  top.set_index(index);
  top.set_score(score);
  top.set_label(label);
  return top;
}

Delegation MakeToolDelegation(const std::string& accelerator, bool used) {
  Delegation delegation;
  delegation.set_accelerator(accelerator);
  if (!used) {
    delegation.set_share(0);
    delegation.set_delegated_nodes(0);
    delegation.set_complete(false);
  }
  return delegation;
}

}  // namespace paddock
