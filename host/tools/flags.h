// Converts a case to the command-line arguments of a vendor tool.
#pragma once

#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "common/base/status.h"
#include "proto/case.pb.h"

namespace paddock {

using ToolArguments = std::vector<std::string>;

// Rejects each option of `spec` that `program` would ignore. `options` lists the supported options
// by command-line name, and `accelerators` the supported values of --accelerator.
absl::Status RejectUnsupportedToolOptions(const Case& spec, const std::string& program,
                                          std::initializer_list<std::string_view> options,
                                          std::initializer_list<std::string_view> accelerators);

// Returns the name of the accelerator: empty for the CPU, and "library" for --accelerator FILE.
std::string GetToolAccelerator(const Case& spec);

std::vector<std::pair<std::string, std::string>> ParseToolAcceleratorOptions(const Case& spec);

// These three functions format a count as an argument. If `spec` has no run or warm-up count, they
// return Paddock's default, because some tools default to only 1 or 4 runs.
std::string FormatThreadsArgument(const Case& spec);
std::string FormatRunsArgument(const Case& spec);
std::string FormatWarmupArgument(const Case& spec);

// Returns the shapes in the form "1,3,224,224:1,5".
std::string FormatShapesArgument(const Case& spec);

// Returns "./NAME", so that the tool cannot parse the name as a flag.
std::string FormatPathArgument(const FileRef& file);

// Rejects .npy and image inputs, for tools that would read them as raw tensor bytes.
absl::Status RejectEncodedInputs(const Case& spec, const std::string& program);

}  // namespace paddock
