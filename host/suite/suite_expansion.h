// Expands suite and command-line settings into cases.
#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "host/suite/local_job.h"

namespace paddock::cli {

struct Setting {
  std::vector<std::string> values;
  std::string origin;               // for errors: "--threads" or "nightly.toml:7: threads"
  std::filesystem::path directory;  // the base of a relative path
};

// The settings of one level, by option name. The levels are the command line, a suite's top level,
// and each of its cases.
using Settings = std::map<std::string, Setting, std::less<>>;

// The options that apply to the job rather than to a case.
inline constexpr auto kJobKeys = std::to_array<std::string_view>(
    {"name", "on", "rounds", "label", "pick", "priority", "wait", "dry-run"});

struct Suite {
  struct Entry {
    Settings settings;
    std::string origin;  // "nightly.toml:5", or empty for the command line
  };

  Settings job;
  Settings top;
  std::vector<Entry> entries;
};

// Expands and validates every sweep, and appends the cases to `job`. Precedence, highest first:
// `overrides`, the entry, the suite's top level. An entry inherits only the settings that apply to
// its workload. A setting that applies to no entry is rejected.
absl::Status AddCases(const Suite& suite, const Settings& overrides, LocalJob& job);

}  // namespace paddock::cli
