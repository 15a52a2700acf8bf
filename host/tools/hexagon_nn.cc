// A hexagon_nn controller: nnlib's graph_app, or another program that prints the same node dump.
#include <absl/strings/str_cat.h>

#include "host/tools/flags.h"
#include "host/tools/programs.h"

namespace paddock {
namespace {

constexpr char kHexagonProgram[] = "a hexagon_nn controller";

absl::StatusOr<ToolArguments> BuildHexagonArguments(const Case& spec, bool /*profile*/) {
  RETURN_IF_ERROR(RejectUnsupportedToolOptions(
      spec, kHexagonProgram,
      {"--runs", "--input", "--shape", "--profile", "--expect-top", "--tie", "--labels"},
      {"hexagon"}));
  RETURN_IF_ERROR(RejectEncodedInputs(spec, kHexagonProgram));
  if (spec.inputs_size() > 1) {
    return absl::InvalidArgumentError(absl::StrCat(kHexagonProgram, " takes one --input"));
  }
  // The time is printed only with the node dump. The dump's counters are always enabled.
  ToolArguments arguments = {"--iters", FormatRunsArgument(spec), "--perfdump", "1"};
  if (!spec.shapes().empty()) {
    std::string height;
    std::string width;
    std::string depth;
    if (!RE2::FullMatch(FormatShapesArgument(spec), R"((?:1,)?(\d+),(\d+),(\d+))", &height, &width,
                        &depth)) {
      return absl::InvalidArgumentError(
          absl::StrCat(kHexagonProgram, " takes one --shape, of height, width and depth"));
    }
    arguments.insert(arguments.end(), {"--height", height, "--width", width, "--depth", depth});
  }
  // The graph is compiled into the controller, so the file argument is the graph's input.
  arguments.push_back(
      FormatPathArgument(spec.inputs().empty() ? spec.model() : spec.inputs(0).file()));
  return arguments;
}

absl::StatusOr<std::vector<Operator>> ReadHexagonNodes(const ToolLog& log) {
  const RE2 heading_pattern(R"(Total (\d+) nodes)");
  const RE2 row_pattern(
      R"(node,(0x[[:xdigit:]]+),(.*),([^,]*),executions,(\d+),cycles,(\d+),[^,]*,)"
      R"(cum_cycles,(\d+),([\d.]+))");
  std::vector<Operator> ops;
  size_t expected_node_count = 0;
  uint64_t cycle_sum = 0;
  bool is_complete = false;
  for (const std::string& line : log.lines()) {
    std::string id;
    Operator op;
    uint32_t executions = 0;
    uint64_t cycles = 0;
    uint64_t cumulative_cycles = 0;
    double cumulative_percent = 0;
    if (RE2::PartialMatch(line, heading_pattern, &expected_node_count)) {
      // The last dump includes every run, so earlier dumps are discarded.
      ops.clear();
      cycle_sum = 0;
      is_complete = false;
    } else if (RE2::PartialMatch(line, row_pattern, &id, op.mutable_name(), op.mutable_type(),
                                 &executions, &cycles, &cumulative_cycles, &cumulative_percent)) {
      if (op.name() == "?") op.set_name(id);
      if (op.type() == "?") op.clear_type();
      op.set_ran_on("hexagon");
      op.set_executions(executions);
      op.set_cycles(static_cast<double>(cycles));
      ops.push_back(std::move(op));
      cycle_sum += cycles;
      is_complete = cumulative_cycles == cycle_sum && cumulative_percent > 99.999;
    }
  }
  if (!is_complete || (expected_node_count > 0 && ops.size() != expected_node_count)) {
    return MakeIncompleteLogError("a whole node dump");
  }
  return ops;
}

// graph_app prints the top classes after every run. TensorFlow's controller uses another format.
std::vector<TopClass> ReadHexagonRanking(const ToolLog& log) {
  const RE2 graph_app_pattern = CompileLogPattern(R"((?:^|\s)(\d+),{N},(\d+),(.*))");
  const RE2 controller_pattern = CompileLogPattern(R"((\d+): id = (\d+), val = {N}$)");
  std::vector<TopClass> top;
  for (const std::string& line : log.lines()) {
    size_t rank = 0;
    uint32_t index = 0;
    double score = 0;
    std::string label;
    if (!RE2::PartialMatch(line, graph_app_pattern, &rank, &score, &index, &label) &&
        !RE2::PartialMatch(line, controller_pattern, &rank, &index, &score)) {
      continue;
    }
    if (rank == 0) top.clear();
    if (rank == top.size()) top.push_back(MakeToolTopClass(index, score, label));
  }
  return top;
}

absl::StatusOr<ToolReport> ReadHexagonReport(const Case& spec, std::string_view text) {
  const ToolLog log(text);
  RETURN_IF_ERROR(log.FailIfMatches(
      "execute got err|Execution failed|run failed|Prepare failed|perf info failure"));
  ToolReport report;
  ASSIGN_OR_RETURN(report.ops, ReadHexagonNodes(log));
  report.top = ReadHexagonRanking(log);
  if (report.top.empty() && !spec.expect_top().empty()) {
    return MakeIncompleteLogError("a ranking of classes");
  }
  uint32_t count = 0;
  double mean_ms = 0;
  if (log.Find(R"( msecs for (\d+) iterations \({N} / iter\))", &count, &mean_ms)) {
    report.latency_ms.set_count(count);
    report.latency_ms.set_mean(mean_ms);
  }
  if (const auto cycles = log.FindNumber("AppReported: {N}$")) {
    report.metrics.push_back(MakeToolMetric("inference", "cycles", *cycles, Metric::LOWER));
  }
  double total_cycles = 0;
  for (const Operator& op : report.ops) total_cycles += op.cycles();
  report.metrics.push_back(MakeToolMetric("all nodes", "cycles", total_cycles, Metric::LOWER));
  report.delegation = MakeToolDelegation("hexagon", true);
  report.delegation->set_complete(true);  // there is no CPU path to fall back to
  return ValidateToolReport(std::move(report));
}

}  // namespace

const Tool kHexagonNnTool = {"hexagon-nn", BuildHexagonArguments, ReadHexagonReport};

}  // namespace paddock
