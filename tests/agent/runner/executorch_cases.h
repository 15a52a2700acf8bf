// PyTorch's outputs for the .pte fixtures, which tests/models/executorch/export.py recorded.
#pragma once

#include <cstddef>
#include <cstdint>
#include <fstream>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace paddock::testing {

inline std::string GetPtePath(const std::string& name) {
  return PADDOCK_SOURCE_DIR "/tests/models/executorch/" + name;
}

inline nlohmann::json ReadPyTorchCases() {
  return nlohmann::json::parse(std::ifstream(GetPtePath("expected.json")));
}

// Returns the raw tensor of make_input in export.py.
inline std::string EncodePyTorchInput(const nlohmann::json& shape) {
  size_t element_count = 1;
  for (const nlohmann::json& size : shape) element_count *= size.get<size_t>();
  std::vector<float> values(element_count);
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i % 17) / 17;
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)};
}

// Returns an entry of a case's "outputs" as a raw float32 or int64 tensor.
inline std::string EncodePyTorchOutput(const nlohmann::json& output) {
  const auto encode = [](const auto& values) {
    return std::string(reinterpret_cast<const char*>(values.data()),
                       values.size() * sizeof(values[0]));
  };
  const nlohmann::json& values = output.at("values");
  return values.at(0).is_number_float() ? encode(values.get<std::vector<float>>())
                                        : encode(values.get<std::vector<int64_t>>());
}

}  // namespace paddock::testing
