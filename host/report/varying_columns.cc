#include "host/report/varying_columns.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "common/base/text.h"
#include "host/domain/case_key.h"
#include "host/domain/input_format.h"
#include "host/report/result_format.h"
#include "host/report/table.h"

namespace paddock::cli {
namespace {

struct SetupColumn {
  const char* heading;
  const char* default_value;
};

// The order must match the settings that GetSetup returns.
constexpr auto kSetupColumns = std::to_array<SetupColumn>({{"accelerator", "cpu"},
                                                           {"options", "none"},
                                                           {"cache", "none"},
                                                           {"memory", "default"},
                                                           {"buffers", "shared"},
                                                           {"library", "built-in"},
                                                           {"pack", "built-in"},
                                                           {"tool", "none"},
                                                           {"arguments", "none"},
                                                           {"compile", "and run"},
                                                           {"signature", "default"},
                                                           {"dimensions", "default"},
                                                           {"shape", "default"},
                                                           {"values", "generated"}});

bool IsSignatureColumn(size_t index) {
  return std::string_view(kSetupColumns[index].heading) == "signature";
}

template <typename List>
std::set<std::string> SerializeEach(const List& entries) {
  std::set<std::string> texts;
  for (const auto& entry : entries) texts.insert(entry.SerializeAsString());
  return texts;
}

// If `is_common` is set, returns the entries that are in `common`. Otherwise returns the other
// entries.
template <typename List>
List SelectEntries(const List& entries, const std::set<std::string>& common, bool is_common) {
  List selected;
  for (const auto& entry : entries) {
    if (common.contains(entry.SerializeAsString()) == is_common) *selected.Add() = entry;
  }
  return selected;
}

}  // namespace

std::vector<VaryingColumns::Setting> VaryingColumns::GetSetup(const Case& spec) const {
  if (!spec.has_model()) return {};
  const CaseKey::Build& build = spec.key().build();
  const auto make_file_setting = [](const FileRef& file_ref, const std::string& label) {
    return Setting{label.empty() ? file_ref.name() : label, file_ref.sha256()};
  };
  // If the list of shapes is long, show only the shapes that differ among the results.
  const ShapeList& shapes = spec.key().requested_shapes();
  const ShapeList varying_shapes = SelectEntries(shapes, common_shapes_, /*is_common=*/false);
  const bool omits_common_shapes = shapes.size() > kMaxListedShapes && !varying_shapes.empty();
  const FileRef& plugin = spec.accelerator_library();
  const bool is_software = spec.key().configuration().software_renderer();
  std::vector<Setting> setup = {
      {JoinNonEmpty(
           {spec.accelerator(), make_file_setting(plugin, build.accelerator_library()).name,
            spec.accelerator_device(), is_software ? "software renderer" : ""},
           " "),
       plugin.sha256()},
      {absl::StrJoin(spec.accelerator_options(), " ")},
      {spec.compile_cache()},
      {spec.model_memory()},
      {spec.buffers()},
      make_file_setting(spec.runtime_library(), build.runtime_library()),
      {build.pack().empty() ? spec.pack().runtime() : build.pack(),
       spec.pack().SerializeAsString()},
      make_file_setting(spec.tool(), build.tool()),
      {absl::StrJoin(spec.tool_arguments(), " ")},
      {spec.compile_only() ? "only" : ""},
      {spec.key().signature()},
      {FormatDimensions(SelectEntries(spec.key().dims(), common_dims_, /*is_common=*/false))},
      {FormatShapesBriefly(omits_common_shapes ? varying_shapes : shapes), FormatShapes(shapes)},
      {FormatInputValues(spec.key().configuration().values())}};
  for (size_t i = 0; i < setup.size(); ++i) {
    if (setup[i].name.empty()) setup[i].name = kSetupColumns[i].default_value;
  }
  return setup;
}

void VaryingColumns::FindCommonInputOptions(const Results& results) {
  bool is_first = true;
  const auto intersect = [&](const auto& entries, std::set<std::string>& common) {
    common = SerializeEach(is_first ? entries : SelectEntries(entries, common, /*is_common=*/true));
  };
  for (const Result* result : results) {
    if (!result->case_().has_model()) continue;
    intersect(result->case_().key().dims(), common_dims_);
    intersect(result->case_().key().requested_shapes(), common_shapes_);
    is_first = false;
  }
}

VaryingColumns::VaryingColumns(const Results& results) : distinct_values_(kSetupColumns.size()) {
  FindCommonInputOptions(results);
  for (const Result* each : results) {
    const Result& result = *each;
    run_signatures_.emplace(result.case_().model().sha256(), result.case_().key().signature());
    const Result& first = *results.front();
    round |= result.round() != first.round();
    name |= result.case_().name() != first.case_().name();
    runtime |= result.case_().runtime() != first.case_().runtime();
    threads |= result.case_().threads() != first.case_().threads();
    cpus |= result.case_().cpus() != first.case_().cpus();
    const std::vector<Setting> setup = GetSetup(result.case_());
    for (size_t i = 0; i < setup.size(); ++i) {
      if (std::ranges::find(distinct_values_[i], setup[i]) == distinct_values_[i].end()) {
        distinct_values_[i].push_back(setup[i]);
      }
    }
  }
}

std::vector<std::string> VaryingColumns::GetSetupHeadings() {
  std::vector<std::string> headings;
  headings.reserve(kSetupColumns.size());
  for (const SetupColumn& column : kSetupColumns) headings.emplace_back(column.heading);
  return headings;
}

std::vector<std::string> VaryingColumns::GetSetupCells(const Result& result) const {
  std::vector<std::string> cells(kSetupColumns.size());
  const std::vector<Setting> setup = GetSetup(result.case_());
  for (size_t i = 0; i < setup.size(); ++i) {
    if (distinct_values_[i].size() < 2) continue;
    const auto count_same_name = [&](auto end) {
      return std::ranges::count(distinct_values_[i].begin(), end, setup[i].name, &Setting::name);
    };
    cells[i] = IsSignatureColumn(i) ? FormatSignature(result) : setup[i].name;
    if (count_same_name(distinct_values_[i].end()) > 1) {
      cells[i] += fmt::format(
          " #{}", count_same_name(std::ranges::find(distinct_values_[i], setup[i])) + 1);
    }
  }
  return cells;
}

std::vector<std::string> VaryingColumns::GetCommonSetup(const Result& result) const {
  std::vector<std::string> parts;
  const std::vector<Setting> setup = GetSetup(result.case_());
  for (size_t i = 0; i < setup.size(); ++i) {
    if (distinct_values_[i].size() > 1 || setup[i].name == kSetupColumns[i].default_value) continue;
    const std::string text = IsSignatureColumn(i) ? FormatSignature(result) : setup[i].name;
    parts.push_back(JoinNonEmpty({kSetupColumns[i].heading, text}, " "));
  }
  const DimensionList dims =
      SelectEntries(result.case_().key().dims(), common_dims_, /*is_common=*/true);
  if (!dims.empty()) parts.push_back(FormatDimensions(dims));
  return parts;
}

std::string VaryingColumns::FormatSignature(const Result& result) const {
  constexpr size_t kMaxListedSignatures = 4;
  std::vector<std::string> others;
  for (const std::string& other : result.runtime().other_signatures()) {
    if (!run_signatures_.contains({result.case_().model().sha256(), other}))
      others.push_back(other);
  }
  if (others.size() > kMaxListedSignatures + 1) {
    others[kMaxListedSignatures] = fmt::format("{} more", others.size() - kMaxListedSignatures);
    others.resize(kMaxListedSignatures + 1);
  }
  return result.case_().key().signature() +
         TextIf(!others.empty(), " (not run: " + absl::StrJoin(others, ", ") + ")");
}

std::string VaryingColumns::FormatLabel(const Result& result) const {
  const Case& spec = result.case_();
  std::vector<std::string> parts = {result.device().serial(), TextIf(name, spec.name()),
                                    TextIf(runtime, spec.runtime())};
  const std::vector<std::string> cells = GetSetupCells(result);
  for (size_t i = 0; i < cells.size(); ++i) {
    parts.push_back(
        TextIf(!cells[i].empty(), JoinNonEmpty({kSetupColumns[i].heading, cells[i]}, " ")));
  }
  parts.insert(parts.end(),
               {TextIf(cpus && !spec.cpus().empty(), "cpus " + spec.cpus()),
                TextIf(threads && !spec.probe(), FormatCount(spec.threads(), "thread")),
                TextIf(round, fmt::format("round {}", result.round()))});
  return EscapeControlCharacters(JoinNonEmpty(parts));
}

}  // namespace paddock::cli
