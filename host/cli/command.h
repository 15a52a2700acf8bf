// Each subcommand is defined under commands/, declared here and registered in main.cc.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/base/status.h"

namespace paddock::cli {

enum class Exit {
  kOk = 0,
  kCaseFailure = 1,
  kRejected = 2,
  kRegression = 3,
  kFarmError = 4,
  kInterrupted = 130
};

struct Option {
  std::string name;
  std::string value;  // the placeholder in the help; empty for a flag
  std::string help;
  bool repeats = false;
  std::string heading;  // the help section; options without one come first
  // A hidden option is omitted from the help and from suggestions. The command rejects the option
  // with an error that gives a specific remedy.
  bool is_hidden = false;
};

// A parsed command line. Every string is valid UTF-8.
struct Arguments {
  bool Has(const std::string& name) const { return options.contains(name); }
  // The option's last value; empty if the option is absent.
  std::string Value(const std::string& name) const {
    return Has(name) ? options.at(name).back() : "";
  }
  std::vector<std::string> Values(const std::string& name) const {
    return Has(name) ? options.at(name) : std::vector<std::string>();
  }

  std::map<std::string, std::vector<std::string>> options;  // a flag's value is "true"
  std::vector<std::string> operands;
};

// Parses option `name` as an integer of at least 1. Returns 0 if the option is absent.
absl::StatusOr<uint32_t> ParseCountOption(const Arguments& arguments, const std::string& name);

// Parses option `name` as a positive duration in seconds. Returns 0 if the option is absent.
absl::StatusOr<double> ParseDurationOption(const Arguments& arguments, const std::string& name);

struct Command {
  enum class Operands { kNone, kOne, kZeroOrOne, kOneOrMore, kAny };

  std::string name;
  std::string summary;
  Operands operands = Operands::kNone;
  std::string operand_usage;    // "JOB"
  std::vector<Option> options;  // every command also has --json and --help
  std::vector<std::string> examples;
  // Runs the command and prints its output. Prints nothing if it returns an error.
  absl::StatusOr<Exit> (*run)(const Arguments&) = nullptr;
};

Command BuildDevicesCommand();
Command BuildRunCommand();
Command BuildInspectCommand();
Command BuildExecCommand();
Command BuildProbeCommand();
Command BuildCompareCommand();
Command BuildHistoryCommand();
Command BuildMatrixCommand();
Command BuildDashboardCommand();
Command BuildJobsCommand();
Command BuildShowCommand();
Command BuildExportCommand();
Command BuildWatchCommand();
Command BuildCancelCommand();
Command BuildLeaseCommand();
Command BuildReleaseCommand();
Command BuildScheduleCommand();
Command BuildDeviceCommand();
Command BuildTokenCommand();
Command BuildAuditCommand();
Command BuildDoctorCommand();
Command BuildCleanCommand();

}  // namespace paddock::cli
