// The options of a case, on the command line and in a suite. They are defined in options/.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"
#include "proto/case.pb.h"

namespace paddock::cli {

class LocalCase;

struct CaseOption {
  enum class Kind {
    kFlag,  // its value is "true" or "false"
    kSingle,
    kRepeats,       // every value goes into each case
    kSweeps,        // a case for each value
    kSweepsCommas,  // like kSweeps, and commas also separate values
    kSweepsByName,  // "NAME=A,B": like kSweepsCommas, with a separate sweep for each name
  };
  enum class Workload { kAny, kModelOrCommand, kModel, kCommand, kProbe };

  // Whether the option applies to workload `other`. Every option applies to kAny.
  bool AppliesTo(Workload other) const;

  struct Value {
    const std::string& text;
    const std::filesystem::path& directory;  // the base of a relative path
    LocalCase& local_case;                   // owns the case, and records the paths of its files
    bool has_multiple_values = false;
  };

  std::string_view name;
  Kind kind = Kind::kSingle;
  Workload workload = Workload::kAny;
  std::string_view value_name;
  std::string_view help;  // empty for a suite key that has no command-line option
  absl::Status (*apply)(const Value&, Case&) = nullptr;
  // The option for which this option is an alias. Each of the two overrides the other. One level of
  // settings, such as the command line, cannot set both options.
  std::string_view alias_of;
};

struct OptionGroup {
  std::string_view heading;  // the help section
  std::span<const CaseOption> options;
};

std::vector<OptionGroup> GetOptionGroups();

// The options of all groups, in sweep order: the last option varies fastest.
std::span<const CaseOption> GetCaseOptions();

const CaseOption* FindCaseOption(std::string_view name);

}  // namespace paddock::cli
