// Parses the output of a vendor tool.
#pragma once

#include <re2/re2.h>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"
#include "host/tools/tool.h"

namespace paddock {

// An RE2 pattern in which `{N}` captures a number such as 12, 0.5 or 1.2e+06.
RE2 CompileLogPattern(const std::string& pattern);

class ToolLog {
 public:
  explicit ToolLog(std::string_view text);

  // The lines without color codes, logger prefixes or surrounding whitespace. An unterminated last
  // line is discarded, because a number in it may be truncated.
  const std::vector<std::string>& lines() const { return lines_; }

  // Whether a line matches `pattern`. The captures come from the last matching line.
  template <typename... Captures>
  bool Find(const std::string& pattern, Captures*... captures) const {
    const RE2 compiled = CompileLogPattern(pattern);
    return std::any_of(lines_.rbegin(), lines_.rend(), [&](const std::string& line) {
      return RE2::PartialMatch(line, compiled, captures...);
    });
  }

  // The pattern's first capture, times `scale`.
  std::optional<double> FindNumber(const std::string& pattern, double scale = 1) const;

  // If a line matches `pattern`, returns an error that quotes it.
  absl::Status FailIfMatches(const std::string& pattern) const;

 private:
  std::vector<std::string> lines_;
};

// The error for a log that lacks the content named by `description`.
absl::Status MakeIncompleteLogError(const std::string& description);

// Returns `report`, or an error if one of its values is impossible.
absl::StatusOr<ToolReport> ValidateToolReport(ToolReport report);

Latency MakeToolLatency(double min_ms, double mean_ms, double max_ms);
Metric MakeToolMetric(const std::string& name, const std::string& unit, double value,
                      Metric::Direction better);
TopClass MakeToolTopClass(uint32_t index, double score, const std::string& label);

// If `used` is set, the delegated fraction is unknown. Otherwise the fraction is 0.
Delegation MakeToolDelegation(const std::string& accelerator, bool used);

}  // namespace paddock
