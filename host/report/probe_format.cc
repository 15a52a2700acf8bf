#include "host/report/probe_format.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <vector>

#include "common/base/text.h"
#include "common/case/cpu_set.h"
#include "host/report/result_format.h"
#include "host/report/table.h"

namespace paddock::cli {
namespace {

// A rate of 0 means that it was not measured.
std::string FormatRateCell(double value) { return value > 0 ? FormatNumber(value) : ""; }

std::string FormatDisturbedCell(const Peak& peak) { return peak.disturbed() ? "disturbed" : ""; }

std::string FormatClockLines(const CoreProbe& core) {
  std::vector<std::string> parts;
  const auto add_part_if = [&](bool has_value, const char* name, double value, const char* unit) {
    if (has_value) parts.push_back(fmt::format("{} {} {}", name, FormatNumber(value), unit));
  };
  const auto flush_line = [&](const char* label) {
    const std::string values = absl::StrJoin(std::exchange(parts, {}), ", ");
    return values.empty() ? "" : fmt::format("{:<10}{}\n", label, values);
  };
  add_part_if(core.has_min_ghz(), "min", core.min_ghz(), "GHz");
  add_part_if(core.has_max_ghz(), "max", core.max_ghz(), "GHz");
  add_part_if(core.has_current_ghz(), "current", core.current_ghz(), "GHz");
  const std::string cpufreq_line = flush_line("cpufreq");
  add_part_if(core.has_measured_ghz(), "clock", core.measured_ghz(), "GHz");
  add_part_if(core.has_cycle_ns(), "cycle", core.cycle_ns(), "ns");
  add_part_if(core.has_counter_mhz(), "counter", core.counter_mhz(), "MHz");
  return cpufreq_line + flush_line("measured");
}

std::string FormatPeaksTable(const CoreProbe& core) {
  Table table({{"type"}, {"isa"}, {"G ops/s", true}, {"ops/cycle", true}, {}});
  for (const Peak& peak : core.peaks()) {
    table.Add({peak.type(), peak.isa(), FormatRateCell(peak.gops()),
               FormatRateCell(peak.ops_per_cycle()), FormatDisturbedCell(peak)});
  }
  return table.Render();
}

std::string FormatMemoryTable(const CoreProbe& core) {
  Table table({{"level"},
               {"set KiB", true},
               {"read GB/s", true},
               {"write GB/s", true},
               {"copy GB/s", true},
               {"latency ns", true}});
  for (const MemoryLevel& level : core.memory()) {
    table.Add({level.level(), std::to_string(level.working_set_kib()),
               FormatRateCell(level.read_gb_s()), FormatRateCell(level.write_gb_s()),
               FormatRateCell(level.copy_gb_s()), FormatRateCell(level.latency_ns())});
  }
  return table.Render();
}

std::string FormatGroupsTable(const Result& result) {
  Table table({{"group"},
               {"cpus"},
               {"fp32 G ops/s", true},
               {"scaling", true},
               {"memory read GB/s", true},
               {}});
  for (const GroupProbe& group : result.groups()) {
    table.Add({group.name(), CpuSet::FromRange(group.cpus()).FormatList(),
               FormatRateCell(group.peak().gops()),
               group.has_scaling() ? fmt::format("{:.0f}%", 100 * group.scaling()) : "",
               FormatRateCell(group.memory_read_gb_s()), FormatDisturbedCell(group.peak())});
  }
  return table.Render();
}

std::string FormatParagraph(const std::string& heading, std::vector<std::string> blocks) {
  std::erase(blocks, "");
  std::string text = "\n  " + EscapeControlCharacters(heading) + "\n";
  if (blocks.empty()) return text;
  std::string body = absl::StrJoin(blocks, "\n");
  body.pop_back();
  for (const absl::string_view line : absl::StrSplit(body, '\n')) {
    text += (line.empty() ? "" : "    ") + std::string(line) + "\n";
  }
  return text;
}

}  // namespace

std::string FormatProbe(const Result& result) {
  std::string text;
  for (const CoreProbe& core : result.cores()) {
    std::string heading = fmt::format("CPU {}", core.cpu());
    if (!core.core().empty() && core.core() != "unknown") heading += ", " + core.core();
    if (!core.error().empty()) heading += ": not measured: " + core.error();
    text += FormatParagraph(
        heading, {FormatClockLines(core), FormatPeaksTable(core), FormatMemoryTable(core)});
  }
  if (!result.groups().empty()) {
    text += FormatParagraph("Under concurrent load", {FormatGroupsTable(result)});
  }
  return text;
}

}  // namespace paddock::cli
