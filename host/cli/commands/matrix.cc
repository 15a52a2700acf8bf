#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include "common/base/text.h"
#include "host/cli/case_hint.h"
#include "host/cli/output.h"
#include "host/report/result_format.h"
#include "host/report/table.h"
#include "host/suite/values.h"

namespace paddock::cli {
namespace {

std::string FormatMatrixCell(const Matrix::Cell& cell) {
  if (!cell.has_value()) return FormatNumber(cell.min()) + "-" + FormatNumber(cell.max());
  return FormatNumber(cell.value()) +
         TextIf(cell.has_spread(),
                fmt::format(" ({} within {:.0f}%)", cell.devices(), 100 * cell.spread()));
}

std::string FormatBestTable(const char* heading,
                            const google::protobuf::RepeatedPtrField<Matrix::Best>& list) {
  Table table({{"case"}, {"device"}, {"model"}, {"best", true}, {"configuration"}});
  for (const Matrix::Best& best : list) {
    table.Add({best.case_name(), best.serial(), best.model(),
               TextIf(best.has_value(), FormatNumber(best.value()) + " " + best.unit()),
               best.configuration()});
    for (const std::string& tie : best.ties()) table.Add({"", "", "", "tie", tie});
  }
  return TextIf(!list.empty(), fmt::format("\n{}\n{}", heading, table.Render()));
}

std::string FormatMatrix(const Matrix& matrix) {
  std::vector<Table::Column> columns = {{"case"}, {"configuration"}, {"figure"}};
  for (const Matrix::Column& column : matrix.columns()) {
    columns.push_back({EscapeControlCharacters(column.name()), true});
  }
  Table table(columns);
  for (const Matrix::Row& row : matrix.rows()) {
    std::vector<std::string> cells = {row.case_name(), row.configuration(),
                                      row.figure() + " " + row.unit()};
    cells.resize(columns.size());
    for (const Matrix::Cell& cell : row.cells()) {
      cells.at(3 + cell.column()) = FormatMatrixCell(cell);
    }
    table.Add(std::move(cells));
  }
  return table.Render() + FormatBestTable("The best configuration", matrix.best()) +
         FormatBestTable("Over the budget", matrix.over_budget()) +
         FormatBestTable("Budget not checked: no valid result", matrix.unjudged()) +
         TextIf(matrix.more(), "\nMore cases exist: filter by case name.\n");
}

absl::StatusOr<Exit> ShowMatrix(const Arguments& arguments) {
  MatrixRequest request;
  request.set_limit(UINT32_MAX);
  if (!arguments.operands.empty()) request.set_case_name(arguments.operands.front());
  for (const std::string& on : arguments.Values("on")) request.add_on(on);
  const auto labels = ParseLabelPairs(arguments.Values("label"));
  RETURN_IF_ERROR(WithContext("--label", labels.status()));
  request.mutable_labels()->insert(labels->begin(), labels->end());
  MatrixRequest::Grouping grouping = MatrixRequest::DEVICE;
  if (arguments.Has("by") &&
      !MatrixRequest::Grouping_Parse(absl::AsciiStrToUpper(arguments.Value("by")), &grouping)) {
    return absl::InvalidArgumentError("--by must be device, model or soc, not \"" +
                                      arguments.Value("by") + "\"");
  }
  request.set_by(grouping);
  request.set_energy(arguments.Has("energy"));
  ASSIGN_OR_RETURN(const double budget_s, ParseDurationOption(arguments, "budget"));
  if (budget_s > 0) request.set_budget_ms(1000 * budget_s);
  ASSIGN_OR_RETURN(const auto farm, ConnectToFarm());
  ASSIGN_OR_RETURN(const Matrix matrix, farm->CallUnary<Matrix>("GetMatrix", request));
  RETURN_IF_ERROR(PrintReply(arguments, matrix, [&]() -> std::string {
    const bool is_empty = matrix.rows().empty() && matrix.unjudged().empty();
    if (is_empty && request.energy()) return kNoEnergyMessage;
    return is_empty ? FormatNoResultMessage(*farm, request.case_name()) : FormatMatrix(matrix);
  }));
  return Exit::kOk;
}

}  // namespace

Command BuildMatrixCommand() {
  return {.name = "matrix",
          .summary = "Show each case's latest valid result on each device",
          .operands = Command::Operands::kZeroOrOne,
          .operand_usage = "[CASE]",
          .options = {{"by", "GROUPING", "group by device, model or soc (default: device)"},
                      {"on", "DEVICES", "serial or selector; repeatable (default: all)", true},
                      {"label", "KEY=VALUE", "filter by job label; repeatable", true},
                      {"budget", "TIME",
                       "also list the devices that exceed this latency, such as 33ms"},
                      {"energy", "", "show joules per inference instead of the primary metric"}},
          .examples = {"paddock matrix --by model", "paddock matrix mobilenet --budget 33ms"},
          .run = ShowMatrix};
}

}  // namespace paddock::cli
