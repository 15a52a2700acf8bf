#include "host/report/profile_format.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/text.h"
#include "host/report/result_format.h"
#include "host/report/table.h"

namespace paddock::cli {
namespace {

using Operators = google::protobuf::RepeatedPtrField<Operator>;

// Operator names are paths with common prefixes, so remove the start of a long name.
std::string TruncateNameStart(const std::string& name, size_t max_bytes) {
  std::string escaped = EscapeControlCharacters(name);
  if (escaped.size() <= max_bytes) return escaped;
  size_t start = escaped.size() - max_bytes + 3;
  while ((escaped[start] & 0xc0) == 0x80) ++start;
  return "..." + escaped.substr(start);
}

std::string FormatOperatorTable(const Operators& operators, bool by_type, size_t max_rows,
                                size_t width) {
  Table table({{"operator"},
               {.heading = "type", .max_width = 44},
               {"ran on", false, 1, 24},
               {"operators", true, 2},
               {"executions", true, 3},
               {"ms", true},
               {"total ms", true},
               {"total cycles", true},
               {"%", true},
               {"cumulative", true, 2}});
  const size_t count = operators.size();
  const size_t max_name_bytes = std::clamp<size_t>(width / 3, 20, 64);
  for (size_t i = 0; i < std::min(count, max_rows); ++i) {
    const Operator& op = operators[static_cast<int>(i)];
    table.Add(
        {TextIf(!by_type, TruncateNameStart(op.name(), max_name_bytes)), op.type(), op.ran_on(),
         TextIf(op.has_op_count(), std::to_string(op.op_count())),
         TextIf(op.has_executions(), std::to_string(op.executions())),
         TextIf(op.has_ms_per_inference(), FormatNumber(op.ms_per_inference())),
         TextIf(!op.has_ms_per_inference() && op.has_total_ms(), FormatNumber(op.total_ms())),
         TextIf(op.has_cycles(), fmt::format("{:.0f}", op.cycles())),
         TextIf(op.has_percent(), fmt::format("{:.1f}", op.percent())),
         TextIf(op.has_cumulative_percent(), fmt::format("{:.1f}", op.cumulative_percent()))});
  }
  std::string text = table.Render(width);
  if (count > max_rows) {
    text += fmt::format("and {} more, which paddock show lists\n", count - max_rows);
  }
  return text;
}

std::string FormatProfileCoverage(const Profile& profile) {
  const std::string iteration_suffix =
      TextIf(profile.has_iterations(), ", over " + FormatCount(profile.iterations(), "inference"));
  if (!profile.has_ops_ms()) return "";
  if (profile.inference_ms() <= 0) {
    return fmt::format("The operators take {} ms of an inference{}.\n",
                       FormatNumber(profile.ops_ms()), iteration_suffix);
  }
  return fmt::format("The operators cover {:.1f}% of a profiled inference: {} of {} ms{}.\n",
                     100 * profile.ops_ms() / profile.inference_ms(),
                     FormatNumber(profile.ops_ms()), FormatNumber(profile.inference_ms()),
                     iteration_suffix);
}

}  // namespace

std::string FormatProfile(const Result& result, size_t max_rows, size_t width) {
  return JoinNonEmpty({FormatOperatorTable(result.ops(), /*by_type=*/false, max_rows, width),
                       FormatOperatorTable(result.op_types(), /*by_type=*/true, max_rows, width),
                       FormatProfileCoverage(result.profile())},
                      "\n");
}

}  // namespace paddock::cli
