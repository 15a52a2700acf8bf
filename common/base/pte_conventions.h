// How Paddock presents an ExecuTorch program. Self-contained, so that the runner and the host's
// reader use the same rules.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace paddock::pte {

// A program does not name its inputs and outputs, so these functions generate names. `index` is the
// position among all of a method's inputs, or among all of its outputs.
inline std::string FormatInputName(size_t index) { return "input_" + std::to_string(index); }
inline std::string FormatOutputName(size_t index) { return "output_" + std::to_string(index); }

// `scalar_type` is a value of PyTorch's ScalarType.
inline std::string GetTypeName(int scalar_type) {
  constexpr std::array<std::string_view, 30> kNames = {"uint8",           "int8",
                                                       "int16",           "int32",
                                                       "int64",           "float16",
                                                       "float32",         "float64",
                                                       "complex32",       "complex64",
                                                       "complex128",      "bool",
                                                       "qint8",           "quint8",
                                                       "qint32",          "bfloat16",
                                                       "quint4x2",        "quint2x4",
                                                       "bits1x8",         "bits2x4",
                                                       "bits4x2",         "bits8",
                                                       "bits16",          "float8_e5m2",
                                                       "float8_e4m3fn",   "float8_e5m2fnuz",
                                                       "float8_e4m3fnuz", "uint16",
                                                       "uint32",          "uint64"};
  const auto index = static_cast<size_t>(scalar_type);
  return index < kNames.size() ? std::string(kNames[index]) : "type " + std::to_string(scalar_type);
}

struct MethodSummary {
  std::string name;
  bool is_constant = false;  // No inputs and no instructions, like get_max_seq_len.
};

// Returns the names of the methods that can be benchmarked, with the default first. The exporter
// sorts methods by name, so "forward" need not be the first in the file.
inline std::vector<std::string> ListSignatures(const std::vector<MethodSummary>& methods) {
  std::vector<std::string> names;
  for (const MethodSummary& method : methods) {
    if (method.is_constant) continue;
    names.insert(method.name == "forward" ? names.begin() : names.end(), method.name);
  }
  return names;
}

}  // namespace paddock::pte
