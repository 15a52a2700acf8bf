// The fuzz target for the model readers, the graph analysis and case resolution.
#pragma once

#include <string>
#include <vector>

namespace paddock::testing {

bool ParseAndResolveModel(const std::string& input);

std::vector<std::string> ListModelSamples();

}  // namespace paddock::testing
