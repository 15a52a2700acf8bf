// The operator tables of TensorFlow Lite's benchmark_model.
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <limits>
#include <map>

#include "host/tools/programs.h"

namespace paddock {
namespace {

using LogLine = std::vector<std::string>::const_iterator;

LogLine FindLogLine(LogLine from, LogLine end, const char* text) {
  return std::find_if(from, end,
                      [&](const std::string& line) { return absl::StrContains(line, text); });
}

// Columns differ by version, so cells are looked up by heading.
std::map<std::string, std::string> MapCellsByHeading(const std::string& headings,
                                                     const std::string& row) {
  const std::vector<std::string> names = absl::StrSplit(headings, '\t');
  const std::vector<std::string> cells = absl::StrSplit(row, '\t');
  std::map<std::string, std::string> by_heading;
  for (size_t i = 0; i < std::min(names.size(), cells.size()); ++i) {
    by_heading.emplace(absl::StripAsciiWhitespace(names[i]), absl::StripAsciiWhitespace(cells[i]));
  }
  return by_heading;
}

// Only a delegate's whole partition has "Delegate" in its type.
bool IsTflitePartition(const Operator& op) { return absl::StrContains(op.type(), "Delegate"); }

// The first "Run Order" table after `from`.
absl::StatusOr<std::vector<Operator>> ReadTfliteTable(LogLine from, LogLine end) {
  const auto headings = FindLogLine(from, end, "[node type]");
  const auto timings = FindLogLine(headings, end, "Timings (microseconds)");
  const auto footer = FindLogLine(timings, end, " nodes observed");
  uint32_t inference_count = 0;
  size_t row_count = 0;
  if (footer == end || !RE2::PartialMatch(*timings, R"(count=(\d+))", &inference_count) ||
      !RE2::PartialMatch(*footer, R"((\d+) nodes observed)", &row_count)) {
    return MakeIncompleteLogError("the end of the operator table");
  }
  std::vector<Operator> ops;
  for (auto line = headings + 1; line < timings; ++line) {
    auto cells = MapCellsByHeading(*headings, *line);
    double call_ms = 0;
    uint32_t call_count = 0;  // in one inference; some old builds print 0
    if (!absl::SimpleAtod(cells["[avg ms]"], &call_ms) ||
        !absl::SimpleAtoi(cells["[times called]"], &call_count)) {
      break;
    }
    Operator& op = ops.emplace_back();
    op.set_type(cells["[node type]"]);
    op.set_name(cells["[Name]"]);
    RE2::Replace(op.mutable_name(), R"(^\[(.*)\](?::\d+)?$)", R"(\1)");
    op.set_ms_per_inference(call_ms * std::max(call_count, 1U));
    const uint64_t executions = uint64_t{call_count} * inference_count;
    if (executions > 0 && executions <= std::numeric_limits<uint32_t>::max()) {
      op.set_executions(executions);
    }
  }
  if (ops.size() != row_count) return MakeIncompleteLogError("some rows of the operator table");
  return ops;
}

void SetTfliteOpBackend(Operator* op) {
  if (IsTflitePartition(*op)) {
    op->set_ran_on(op->type() == "TfLiteXNNPackDelegate" ? "XNNPACK" : op->type());
  } else if (absl::StartsWith(op->name(), "Delegate/")) {
    op->set_ran_on("XNNPACK");  // the only delegate that is listed among the graph's own operators
  } else if (RE2::FullMatch(op->type(), "[A-Z0-9_]+(/.*)?")) {
    op->set_ran_on("CPU");  // any other type may be a custom operator or a delegate
  }
}

}  // namespace

absl::StatusOr<std::vector<Operator>> ReadTfliteOps(const ToolLog& log) {
  auto from = log.lines().begin();
  const auto end = log.lines().end();
  if (!log.Find(R"(Run Order|Enable op profiling: \[1\])")) return std::vector<Operator>();
  if (log.Find("Profiling Info for")) from = FindLogLine(from, end, "Regular Benchmark Runs");
  // Later tables are of subgraphs, whose time is already included in their callers.
  ASSIGN_OR_RETURN(std::vector<Operator> ops, ReadTfliteTable(from, end));
  for (Operator& op : ops) SetTfliteOpBackend(&op);

  // A delegate's internal table replaces its partitions if there is only one delegate. Hexagon's
  // table is ignored, because its milliseconds column contains cycles.
  const auto internal_table_line = FindLogLine(from, end, "Delegate internal:");
  const auto partition = std::ranges::find_if(ops, IsTflitePartition);
  if (internal_table_line == end || partition == ops.end()) return ops;
  const std::string delegate = partition->ran_on();
  const auto is_other_delegate = [&](const Operator& op) {
    return IsTflitePartition(op) && op.ran_on() != delegate;
  };
  if (absl::StrContains(delegate, "Hexagon") || std::ranges::any_of(ops, is_other_delegate)) {
    return ops;
  }
  ASSIGN_OR_RETURN(std::vector<Operator> internal_ops, ReadTfliteTable(internal_table_line, end));
  std::erase_if(ops, IsTflitePartition);
  for (Operator& op : internal_ops) {
    RE2::FullMatch(op.name(), R"(Delegate/(.*):\d+)", op.mutable_type());
    op.set_ran_on(delegate);
    ops.push_back(std::move(op));
  }
  return ops;
}

}  // namespace paddock
