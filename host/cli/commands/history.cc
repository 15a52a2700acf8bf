#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <filesystem>

#include "common/base/text.h"
#include "common/stats/statistics.h"
#include "host/cli/case_hint.h"
#include "host/cli/command.h"
#include "host/cli/compare_request.h"
#include "host/cli/output.h"
#include "host/client/farm_client.h"
#include "host/report/comparison_report.h"
#include "host/report/result_format.h"
#include "host/report/table.h"
#include "host/suite/values.h"

namespace paddock::cli {
namespace {

constexpr int kDefaultPointCount = 20;
constexpr uint32_t kSeriesPerPage = 20;
constexpr int kMaxSeriesCount = 100;

std::string FormatPoint(const Point& point) {
  return point.labels().empty() ? "job " + point.job() : FormatLabels(point.labels());
}

std::string FormatChangeDirection(const Series& series, const ChangePoint& change) {
  if (series.unit() == "J") return change.ratio() > 1 ? "HIGHER" : "LOWER";
  return Comparison::Outcome_Name(change.outcome());
}

std::string FormatPointsTable(const Series& series, int max_point_count) {
  Table table({{"measured"},
               {"job"},
               {series.figure() + " " + series.unit(), true},
               {"95% interval", true},
               {"labels"}});
  for (int i = std::max(series.points_size() - max_point_count, 0); i < series.points_size(); ++i) {
    const Point& point = series.points(i);
    table.Add({FormatLocalTime(point.at()), point.job(), FormatNumber(point.value()),
               TextIf(point.has_low() && IsReportable({point.low(), point.high()}),
                      FormatNumber(point.low()) + "-" + FormatNumber(point.high())),
               FormatLabels(point.labels())});
  }
  return table.Render();
}

std::string FormatSeries(const Series& series, int max_point_count) {
  std::string text = EscapeControlCharacters(fmt::format(
      "{} ({}) on {} ({}): {}, the latest {} {}", series.case_name(), series.configuration(),
      series.serial(), series.model(), FormatCount(series.points_size(), "valid result"),
      FormatNumber(series.points().rbegin()->value()), series.unit()));
  text += "\n" + TextIf(max_point_count > 0, FormatPointsTable(series, max_point_count));
  for (const ChangePoint& change : series.change_points()) {
    text += EscapeControlCharacters(
        fmt::format("  {} {} on {}, between {} and {}{}", FormatChangeDirection(series, change),
                    FormatPercentChange(change.ratio()), FormatLocalTime(change.after().at()),
                    FormatPoint(change.before()), FormatPoint(change.after()),
                    TextIf(change.os_changed(),
                           "; at the same point the OS changed to " + change.after().os_build())));
    text += "\n";
  }
  return text + TextIf(series.change_points().empty(), "  no change point\n");
}

absl::StatusOr<History> ReadHistory(FarmClient& farm, HistoryRequest request) {
  History history;
  do {
    ASSIGN_OR_RETURN(const History page, farm.CallUnary<History>("GetHistory", request));
    history.MergeFrom(page);
    request.set_offset(request.offset() + kSeriesPerPage);
  } while (history.more() && history.series_size() < kMaxSeriesCount);
  return history;
}

absl::StatusOr<Exit> ShowHistory(const Arguments& arguments) {
  HistoryRequest request;
  if (!arguments.operands.empty()) request.set_case_name(arguments.operands.front());
  for (const std::string& on : arguments.Values("on")) request.add_on(on);
  ASSIGN_OR_RETURN(const auto labels, ParseLabelPairs(arguments.Values("label")));
  request.mutable_labels()->insert(labels.begin(), labels.end());
  request.set_energy(arguments.Has("energy"));
  ASSIGN_OR_RETURN(const uint32_t limit, ParseCountOption(arguments, "limit"));
  request.set_limit(limit);
  ASSIGN_OR_RETURN(const std::optional<double> threshold, ParseThreshold(arguments));
  if (threshold) request.set_threshold(*threshold);

  ASSIGN_OR_RETURN(const auto farm, ConnectToFarm());
  ASSIGN_OR_RETURN(History history, ReadHistory(*farm, request));
  // If the operand is a file name, retry with its stem, which is the model's default case name.
  if (const std::string stem = std::filesystem::path(request.case_name()).stem();
      history.series().empty() && !stem.empty() && stem != request.case_name()) {
    request.set_case_name(stem);
    ASSIGN_OR_RETURN(history, ReadHistory(*farm, request));
  }
  RETURN_IF_ERROR(PrintReply(arguments, history, [&]() -> std::string {
    if (history.series().empty() && request.energy()) return kNoEnergyMessage;
    if (history.series().empty()) return FormatNoResultMessage(*farm, request.case_name());
    const int point_count =
        limit > 0 ? static_cast<int>(std::min(limit, 2000U)) : kDefaultPointCount;
    std::vector<std::string> sections;
    for (const Series& series : history.series()) {
      sections.push_back(FormatSeries(series, arguments.operands.empty() ? 0 : point_count));
    }
    if (history.more()) {
      sections.emplace_back("More series exist: filter by case name or with --on.\n");
    }
    return absl::StrJoin(sections, "\n");
  }));
  return Exit::kOk;
}

}  // namespace

Command BuildHistoryCommand() {
  return {.name = "history",
          .summary = "Show each case's valid results over time, with change points",
          .operands = Command::Operands::kZeroOrOne,
          .operand_usage = "[CASE]",
          .options = {{"on", "DEVICES", "serial or selector; repeatable (default: all)", true},
                      {"label", "KEY=VALUE", "filter by job label; repeatable", true},
                      {"limit", "N",
                       "the newest N results of each series (default: 20, or 200 with --json)"},
                      {"threshold", "PERCENT", "minimum change to report (default: 1%)"},
                      {"energy", "", "show joules per inference instead of the primary metric"}},
          .examples = {"paddock history mobilenet --label branch=main",
                       "paddock history --on 'model=Pixel 8' --json"},
          .run = ShowHistory};
}

}  // namespace paddock::cli
