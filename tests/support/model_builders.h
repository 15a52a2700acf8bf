// Builds small .onnx and .tflite files in memory.
#pragma once

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <google/protobuf/text_format.h>
#include <onnx/onnx.pb.h>
#include <tensorflow/lite/schema/schema_generated.h>

#include <stdexcept>
#include <string>
#include <vector>

namespace paddock::testing {

inline std::vector<std::string> SplitCommaList(const std::string& list) {
  return absl::StrSplit(list, ',', absl::SkipEmpty());
}

// These functions return fields of a GraphProto in text format. `dims` is a list such as "batch,4",
// in which "?" is an unnamed dimension.
inline std::string FormatOnnxInput(const std::string& name, onnx::TensorProto::DataType type,
                                   const std::string& dims) {
  std::string shape;
  for (const std::string& dimension : SplitCommaList(dims)) {
    if (int size = 0; absl::SimpleAtoi(dimension, &size)) {
      shape += fmt::format("dim {{ dim_value: {} }}", size);
    } else {
      shape += dimension == "?" ? "dim {}" : fmt::format("dim {{ dim_param: '{}' }}", dimension);
    }
  }
  return fmt::format(
      "input {{ name: '{}' type {{ tensor_type {{ elem_type: {} shape {{ {} }} }} }} }}", name,
      static_cast<int>(type), shape);
}

inline std::string FormatOnnxNode(const std::string& operation, const std::string& inputs,
                                  const std::string& outputs, const std::string& fields = "") {
  std::string text = "node { op_type: '" + operation + "' " + fields;
  for (const std::string& name : SplitCommaList(inputs)) {
    text += " input: '" + (name == "-" ? "" : name) + "'";
  }
  for (const std::string& name : SplitCommaList(outputs)) text += " output: '" + name + "'";
  return text + "}";
}

inline onnx::ModelProto BuildOnnxModel(const std::string& graph,
                                       const std::string& model_fields = "") {
  onnx::ModelProto model;
  const std::string text =
      "ir_version: 8 opset_import { version: 13 } graph { " + graph + " } " + model_fields;
  if (!google::protobuf::TextFormat::ParseFromString(text, &model)) {
    throw std::invalid_argument("invalid text format: " + text);
  }
  return model;
}

// The signatures are "loop", whose WHILE compares the input "count" and passes "data" through, and
// "lookup", whose "ids" index a table of 50 rows.
inline std::string BuildTwoSignatureTflite() {
  flatbuffers::FlatBufferBuilder builder;
  using Indexes = std::vector<int32_t>;
  const auto add_tensor = [&](const char* name, tflite::TensorType type, const Indexes& signature) {
    Indexes shape = signature;
    for (int32_t& size : shape) size = size < 0 ? 1 : size;
    return tflite::CreateTensorDirect(builder, &shape, type, 0, name, 0, false, 0, &signature);
  };
  const auto add_subgraph = [&](const std::vector<flatbuffers::Offset<tflite::Tensor>>& tensors,
                                const Indexes& inputs, const Indexes& outputs,
                                const std::vector<flatbuffers::Offset<tflite::Operator>>& nodes) {
    return tflite::CreateSubGraphDirect(builder, &tensors, &inputs, &outputs, &nodes);
  };
  const auto add_signature = [&](const char* key, uint32_t subgraph_index, const char* input) {
    const std::vector inputs = {tflite::CreateTensorMapDirect(builder, input, 0)};
    return tflite::CreateSignatureDefDirect(builder, &inputs, nullptr, key, subgraph_index);
  };
  const auto add_count = [&] { return add_tensor("loop_count:0", tflite::TensorType_INT32, {}); };
  const auto add_data = [&] { return add_tensor("data", tflite::TensorType_FLOAT32, {1, 2}); };
  std::vector<flatbuffers::Offset<tflite::OperatorCode>> codes;
  for (const auto code : {tflite::BuiltinOperator_WHILE, tflite::BuiltinOperator_CAST,
                          tflite::BuiltinOperator_GATHER}) {
    codes.push_back(tflite::CreateOperatorCode(builder, static_cast<int8_t>(code)));
  }
  const Indexes first = {0};
  const Indexes third = {2};
  const Indexes first_two = {0, 1};
  const Indexes last_two = {2, 3};
  const Indexes table_and_ids = {1, 0};
  const std::vector subgraphs = {
      add_subgraph({add_count(), add_data(), add_count(), add_data()}, first_two, last_two,
                   {tflite::CreateOperatorDirect(
                       builder, 0, &first_two, &last_two, tflite::BuiltinOptions_WhileOptions,
                       tflite::CreateWhileOptions(builder, 1, 2).Union())}),
      add_subgraph({add_count(), add_data(), add_tensor("go", tflite::TensorType_BOOL, {})},
                   first_two, third, {tflite::CreateOperatorDirect(builder, 1, &first, &third)}),
      add_subgraph({add_count(), add_data()}, first_two, first_two, {}),
      add_subgraph({add_tensor("lookup_ids:0", tflite::TensorType_INT32, {-1, -1}),
                    add_tensor("table", tflite::TensorType_FLOAT32, {50, 4}),
                    add_tensor("rows", tflite::TensorType_FLOAT32, {-1, -1, 4})},
                   first, third,
                   {tflite::CreateOperatorDirect(builder, 2, &table_and_ids, &third)})};
  const std::vector signatures = {add_signature("loop", 0, "count"),
                                  add_signature("lookup", 3, "ids")};
  tflite::FinishModelBuffer(
      builder, tflite::CreateModelDirect(builder, 3, &codes, &subgraphs, nullptr, nullptr, nullptr,
                                         nullptr, &signatures));
  return {reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize()};
}

}  // namespace paddock::testing
