// Builds the runner protocol's requests and converts its replies to protobuf messages. A malformed
// reply throws nlohmann::json::exception.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "proto/agent.pb.h"

namespace paddock {

// Subdirectories of the working directory.
inline constexpr const char* kCompileCacheDirectory = ".compiled";
inline constexpr const char* kCpuOutputsDirectory = ".cpu-outputs";
inline constexpr const char* kOutputsDirectory = ".outputs";

enum class LaunchPurpose { kMeasure, kProfile, kCpuReference };

nlohmann::json BuildLoadRequest(const Case& spec, LaunchPurpose purpose);
// Builds an "outputs" request for everything that the case checks or saves.
nlohmann::json BuildCheckRequest(const Case& spec);

void ReadReply(const nlohmann::json& reply, Event::Launched* launched);

struct LoadReply {
  Event::Launched launched;
  std::vector<std::string> features;  // The optional request fields that the runner implements.
  std::vector<std::string> generated_inputs;
};
void ReadReply(const nlohmann::json& reply, LoadReply* loaded);
// Fails unless the runner declared support for each request field that changes what `spec`
// measures. The check is needed because runners ignore unknown fields.
absl::Status CheckRunnerFeatures(const Case& spec, const LoadReply& loaded);

// Returns the text to append to the error of a failed inference, or "" if no input was generated.
std::string DescribeGeneratedInputs(const LoadReply& loaded);

// The start times are on the runner's monotonic clock.
void ReadReply(const nlohmann::json& reply, Event::Iterations* iterations);
void ReadReply(const nlohmann::json& reply, Event::Outputs* outputs);

struct OutputsReply {
  Event::Outputs outputs;
  RuntimeInfo runtime;  // Only `outputs` and `kernel_note`, and only if the runner reports them.
};
void ReadReply(const nlohmann::json& reply, OutputsReply* described);

void ReadReply(const nlohmann::json& reply, Event::Profiled* profiled);

struct AccuracyProgress {
  Accuracy accuracy;
  bool is_done = false;
};
void ReadReply(const nlohmann::json& reply, AccuracyProgress* progress);

}  // namespace paddock
