#pragma once

#include <nlohmann/json.hpp>

#include "agent/runner/core/inputs.h"
#include "agent/runner/core/output_shapes.h"
#include "agent/runner/core/runtime.h"

namespace paddock::runner {

std::vector<InputFile> ParseFileList(const nlohmann::json& message, const std::string& key);
nlohmann::json SpecsToJson(const std::vector<TensorSpec>& specs);

// Handles an `outputs` request: ranks, saves and compares the latest inference's outputs.
nlohmann::json DescribeOutputs(Runtime& runtime, const ModelInterface& model,
                               const nlohmann::json& message);

}  // namespace paddock::runner
