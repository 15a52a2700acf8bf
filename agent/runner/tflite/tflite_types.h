#pragma once

#include <tensorflow/lite/c/common.h>

#include <array>
#include <cstddef>
#include <span>
#include <string>

namespace paddock::runner::tflite {

// Returns the elements of a TfLiteIntArray or a TfLiteFloatArray.
template <typename Array>
auto GetElements(const Array* array) {
  return std::span(&array->data[0], static_cast<size_t>(array->size));
}

// `element_type` is a TfLiteType, possibly from a newer TensorFlow Lite version. LiteRT uses the
// same codes.
inline std::string GetElementTypeName(int element_type) {
  constexpr std::array kNames = {"untyped", "float32", "int32",      "uint8",       "int64",
                                 "string",  "bool",    "int16",      "complex64",   "int8",
                                 "float16", "float64", "complex128", "uint64",      "resource",
                                 "variant", "uint32",  "uint16",     "packed int4", "bfloat16"};
  const auto index = static_cast<size_t>(element_type);
  return index < kNames.size() ? kNames[index] : "LiteRT type " + std::to_string(element_type);
}

}  // namespace paddock::runner::tflite
