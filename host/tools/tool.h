// Adapters for vendor benchmark tools: each builds a tool's arguments and parses its output.
#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "proto/case.pb.h"
#include "proto/result.pb.h"

namespace paddock {

// The parsed output of one launch. A value that the tool does not report is absent.
struct ToolReport {
  Latency latency_ms;
  std::vector<double> iterations_ms;  // if the tool prints each iteration
  std::optional<double> load_ms;
  std::optional<double> first_inference_ms;
  std::optional<double> peak_memory_mib;
  std::vector<Operator> ops;  // in the program's order, without percentages
  std::vector<Metric> metrics;
  std::vector<TopClass> top;
  std::optional<Delegation> delegation;
  RuntimeInfo runtime;
};

struct Tool {
  std::string_view name;
  // Returns the arguments after the program name, or INVALID_ARGUMENT naming an option that the
  // tool does not support.
  absl::StatusOr<std::vector<std::string>> (*build_arguments)(const Case& spec, bool profile);
  // `log` is the stdout followed by the stderr of a launch that exited with 0.
  absl::StatusOr<ToolReport> (*read_report)(const Case& spec, std::string_view log);
  // If not empty, the name of a subdirectory of the working directory. The model is also placed
  // there, as the only file. This is for a tool that loads every file in a directory, and would
  // otherwise load its own executable as a model.
  std::string_view model_directory;
};

// Returns nullptr if `runtime` has no vendor tool.
const Tool* FindTool(std::string_view runtime);

// The comma-separated names of the supported tools.
std::string ListToolNames();

}  // namespace paddock
