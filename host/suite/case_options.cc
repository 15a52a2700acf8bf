#include "host/suite/case_options.h"

#include <unordered_map>

#include "host/suite/options/option_values.h"

namespace paddock::cli {

bool CaseOption::AppliesTo(Workload other) const {
  using enum Workload;
  return workload == other || workload == kAny || other == kAny ||
         (workload == kModelOrCommand && other != kProbe);
}

std::vector<OptionGroup> GetOptionGroups() {
  return {options::GetModelOptions(), options::GetCommandOptions(),
          options::GetCoreOptions(),  options::GetMethodOptions(),
          options::GetCheckOptions(), options::GetAcceleratorOptions(),
          options::GetBuildOptions()};
}

std::span<const CaseOption> GetCaseOptions() {
  static const std::vector<CaseOption> all_options = [] {
    std::vector<CaseOption> joined;
    for (const OptionGroup& group : GetOptionGroups()) {
      joined.insert(joined.end(), group.options.begin(), group.options.end());
    }
    return joined;
  }();
  return all_options;
}

const CaseOption* FindCaseOption(std::string_view name) {
  static const auto options_by_name = [] {
    std::unordered_map<std::string_view, const CaseOption*> lookup_table;
    for (const CaseOption& option : GetCaseOptions()) lookup_table[option.name] = &option;
    return lookup_table;
  }();
  const auto found = options_by_name.find(name);
  return found == options_by_name.end() ? nullptr : found->second;
}

}  // namespace paddock::cli
