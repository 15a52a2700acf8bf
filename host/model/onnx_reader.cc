#include "host/model/onnx_reader.h"

#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "common/base/text.h"
#include "host/model/element_type.h"
#include "host/model/graph_budget.h"
#include "host/model/onnx_skeleton.h"

namespace paddock {
namespace {

constexpr int kMaxOnnxScopeDepth = 64;

std::string GetOnnxElementName(int data_type) {
  // In the order of TensorProto.DataType, including the types that are newer than Debian's schema.
  constexpr auto kNames = std::to_array<const char*>({"",
                                                      "float32",
                                                      "uint8",
                                                      "int8",
                                                      "uint16",
                                                      "int16",
                                                      "int32",
                                                      "int64",
                                                      "string",
                                                      "bool",
                                                      "float16",
                                                      "float64",
                                                      "uint32",
                                                      "uint64",
                                                      "complex64",
                                                      "complex128",
                                                      "bfloat16",
                                                      "float8_e4m3fn",
                                                      "float8_e4m3fnuz",
                                                      "float8_e5m2",
                                                      "float8_e5m2fnuz",
                                                      "uint4",
                                                      "int4",
                                                      "float4_e2m1fn",
                                                      "float8_e8m0fnu",
                                                      "uint2",
                                                      "int2"});
  if (data_type >= 0 && data_type < std::ssize(kNames)) return kNames[data_type];
  return fmt::format("type{}", data_type);
}

void ReadOnnxShape(const onnx::TensorShapeProto& shape, ModelTensor* tensor) {
  tensor->has_rank = true;
  tensor->shape.clear();
  tensor->dim_names.clear();
  for (const onnx::TensorShapeProto::Dimension& dimension : shape.dim()) {
    const bool is_static = dimension.has_dim_value() && dimension.dim_value() >= 0;
    tensor->shape.push_back(is_static ? dimension.dim_value() : kDynamicSize);
    tensor->dim_names.push_back(dimension.dim_param());
  }
}

// Returns the type's name, and sets the shape of `tensor` if the type has one.
std::string ReadOnnxType(const onnx::TypeProto& type, ModelTensor* tensor) {
  switch (type.value_case()) {
    case onnx::TypeProto::kTensorType:
      if (type.tensor_type().has_shape()) ReadOnnxShape(type.tensor_type().shape(), tensor);
      return GetOnnxElementName(type.tensor_type().elem_type());
    case onnx::TypeProto::kSparseTensorType:
      return fmt::format("sparse<{}>", GetOnnxElementName(type.sparse_tensor_type().elem_type()));
    case onnx::TypeProto::kSequenceType:
      return fmt::format("sequence<{}>", ReadOnnxType(type.sequence_type().elem_type(), tensor));
    case onnx::TypeProto::kOptionalType:
      return fmt::format("optional<{}>", ReadOnnxType(type.optional_type().elem_type(), tensor));
    case onnx::TypeProto::kMapType: {
      ModelTensor value;
      return fmt::format("map<{},{}>", GetOnnxElementName(type.map_type().key_type()),
                         ReadOnnxType(type.map_type().value_type(), &value));
    }
    default:
      return "";
  }
}

std::vector<double> ReadOnnxValues(const onnx::TensorProto& proto, const std::string& type) {
  const auto copy_if_small = [](const auto& elements) {
    if (std::cmp_greater(elements.size(), kMaxConstantValues)) return std::vector<double>();
    return std::vector<double>(elements.begin(), elements.end());
  };
  if (proto.has_raw_data()) return DecodeSmallConstant(type, proto.raw_data());
  if (type == "float32") return copy_if_small(proto.float_data());
  if (type == "float64") return copy_if_small(proto.double_data());
  if (type == "int32") return copy_if_small(proto.int32_data());
  return copy_if_small(proto.int64_data());
}

// The names that are defined in a graph or in one call of a function.
struct OnnxScope {
  const OnnxScope* parent = nullptr;
  int depth = 0;
  std::unordered_map<std::string_view, int> tensor_indexes;
  // Inside a function, the attributes of its call.
  std::map<std::string_view, const onnx::AttributeProto*> call_attributes;
};

class OnnxGraphReader {
 public:
  explicit OnnxGraphReader(const onnx::ModelProto& proto) : proto_(proto) {
    for (const onnx::FunctionProto& function : proto.functions()) {
      const auto [entry, is_new] =
          functions_.try_emplace({function.domain(), function.name()}, &function);
      // Debian's schema has no `overload` field, so a call of an overloaded name is not inlined.
      if (!is_new) entry->second = nullptr;
    }
  }

  absl::StatusOr<ModelInfo> Read() {
    if (!proto_.has_graph()) return absl::InvalidArgumentError("it has no graph");
    ASSIGN_OR_RETURN(const int graph_index, ReadGraph(proto_.graph(), OnnxScope()));
    ModelSignature& signature = model_.signatures.emplace_back();
    signature.graph_index = graph_index;
    for (const int index : model_.graphs[graph_index].inputs) {
      // Old exporters also list the initializers as inputs.
      if (index == kNoTensor || model_.tensors[index].is_constant) continue;
      signature.inputs.push_back({model_.tensors[index].name, index});
    }
    for (const int index : model_.graphs[graph_index].outputs) {
      if (index != kNoTensor) signature.outputs.push_back({model_.tensors[index].name, index});
    }
    return std::move(model_);
  }

 private:
  using Attributes = std::map<std::string_view, const onnx::AttributeProto*>;

  // Returns the tensor that `scope` itself defines as `name`, and adds it if necessary.
  int DefineTensor(const std::string& name, OnnxScope& scope) {
    if (name.empty()) return kNoTensor;
    const auto [entry, is_new] =
        scope.tensor_indexes.try_emplace(name, static_cast<int>(model_.tensors.size()));
    if (is_new) model_.tensors.push_back({.name = name});
    return entry->second;
  }

  int FindOrDefineTensor(const std::string& name, OnnxScope& scope) {
    for (const OnnxScope* outer = &scope; outer != nullptr; outer = outer->parent) {
      const auto found = outer->tensor_indexes.find(name);
      if (found != outer->tensor_indexes.end()) return found->second;
    }
    return DefineTensor(name, scope);
  }

  void ApplyDeclaredType(const onnx::ValueInfoProto& value, int index) {
    if (index == kNoTensor || !model_.tensors[index].type.empty()) return;
    ModelTensor& tensor = model_.tensors[index];
    tensor.type = ReadOnnxType(value.type(), &tensor);
  }

  void AddExternalFile(const onnx::TensorProto& proto) {
    if (proto.data_location() != onnx::TensorProto::EXTERNAL) return;
    std::filesystem::path location;
    uint64_t end_offset = 0;
    for (const onnx::StringStringEntryProto& entry : proto.external_data()) {
      if (entry.key() == "location") location = SanitizeUtf8(entry.value());
      uint64_t count = 0;
      if ((entry.key() == "offset" || entry.key() == "length") &&
          absl::SimpleAtoi(entry.value(), &count)) {
        end_offset += count;
      }
    }
    if (!std::ranges::contains(location, std::filesystem::path(".."))) {
      location = location.lexically_normal();
    }
    uint64_t& min_size_bytes = model_.external_files[location.string()];
    min_size_bytes = std::max(min_size_bytes, end_offset);
  }

  void SetConstant(const onnx::TensorProto& proto, int index) {
    if (index == kNoTensor) return;
    ModelTensor& tensor = model_.tensors[index];
    tensor = {.name = tensor.name,
              .type = GetOnnxElementName(proto.data_type()),
              .has_rank = true,
              .shape = {proto.dims().begin(), proto.dims().end()},
              .is_constant = true};
    tensor.values = ReadOnnxValues(proto, tensor.type);
  }

  absl::StatusOr<int> ReadGraph(const onnx::GraphProto& proto, const OnnxScope& parent) {
    OnnxScope scope{
        .parent = &parent, .depth = parent.depth + 1, .call_attributes = parent.call_attributes};
    ModelGraph graph;
    for (const onnx::TensorProto& initializer : proto.initializer()) {
      AddExternalFile(initializer);
      SetConstant(initializer, DefineTensor(initializer.name(), scope));
    }
    for (const onnx::SparseTensorProto& initializer : proto.sparse_initializer()) {
      AddExternalFile(initializer.values());
      AddExternalFile(initializer.indices());
      const int index = DefineTensor(initializer.values().name(), scope);
      if (index != kNoTensor) model_.tensors[index].is_constant = true;
    }
    for (const onnx::ValueInfoProto& input : proto.input()) {
      ApplyDeclaredType(input, graph.inputs.emplace_back(DefineTensor(input.name(), scope)));
    }
    RETURN_IF_ERROR(ReadNodes(proto.node(), scope, &graph));
    for (const onnx::ValueInfoProto& output : proto.output()) {
      ApplyDeclaredType(output,
                        graph.outputs.emplace_back(FindOrDefineTensor(output.name(), scope)));
    }
    for (const onnx::ValueInfoProto& value : proto.value_info()) {
      ApplyDeclaredType(value, FindOrDefineTensor(value.name(), scope));
    }
    model_.graphs.push_back(std::move(graph));
    return static_cast<int>(model_.graphs.size()) - 1;
  }

  absl::Status ReadNodes(const google::protobuf::RepeatedPtrField<onnx::NodeProto>& nodes,
                         OnnxScope& scope, ModelGraph* graph) {
    if (scope.depth > kMaxOnnxScopeDepth) {
      return absl::InvalidArgumentError(fmt::format(
          "its subgraphs and function calls are nested more than {} deep", kMaxOnnxScopeDepth));
    }
    // ONNX Runtime accepts nodes that are not in topological order.
    for (const onnx::NodeProto& node : nodes) {
      for (const std::string& output : node.output()) DefineTensor(output, scope);
    }
    for (const onnx::NodeProto& node : nodes) RETURN_IF_ERROR(ReadNode(node, scope, graph));
    return absl::OkStatus();
  }

  static Attributes ResolveAttributes(const onnx::NodeProto& node, const OnnxScope& scope) {
    Attributes attributes;
    for (const onnx::AttributeProto& attribute : node.attribute()) {
      if (attribute.ref_attr_name().empty()) {
        attributes[attribute.name()] = &attribute;
      } else if (const auto found = scope.call_attributes.find(attribute.ref_attr_name());
                 found != scope.call_attributes.end()) {
        attributes[attribute.name()] = found->second;
      }
    }
    return attributes;
  }

  absl::Status InlineCall(const onnx::FunctionProto& function, const ModelNode& call,
                          OnnxScope scope, ModelGraph* graph) {
    for (const auto& [name, index] : std::views::zip(function.input(), call.inputs)) {
      scope.tensor_indexes[name] = index;
    }
    for (const auto& [name, index] : std::views::zip(function.output(), call.outputs)) {
      if (index != kNoTensor) scope.tensor_indexes.try_emplace(name, index);
    }
    return ReadNodes(function.node(), scope, graph);
  }

  absl::Status ReadNode(const onnx::NodeProto& proto, OnnxScope& scope, ModelGraph* graph) {
    const Attributes attributes = ResolveAttributes(proto, scope);
    // Only a function's nodes are read more than once.
    size_t inlined_bytes = 0;
    if (call_depth_ > 0) {
      inlined_bytes = proto.ByteSizeLong();
      for (const auto& [name, attribute] : attributes) inlined_bytes += attribute->ByteSizeLong();
    }
    RETURN_IF_ERROR(budget_.AddEntry(inlined_bytes));
    ModelNode node{.name = proto.name(), .operation = proto.op_type()};
    for (const std::string& name : proto.input()) {
      node.inputs.push_back(FindOrDefineTensor(name, scope));
    }
    for (const std::string& name : proto.output()) {
      node.outputs.push_back(DefineTensor(name, scope));
    }
    if (const auto found = functions_.find({proto.domain(), proto.op_type()});
        found != functions_.end() && found->second != nullptr) {
      ++call_depth_;
      absl::Status status = InlineCall(
          *found->second, node, {.depth = scope.depth + 1, .call_attributes = attributes}, graph);
      --call_depth_;
      return status;
    }
    for (const auto& [name, attribute] : attributes) {
      AddExternalFile(attribute->t());
      if (attribute->has_g()) {
        ASSIGN_OR_RETURN(node.subgraphs.emplace_back(), ReadGraph(attribute->g(), scope));
      } else if (attribute->has_i()) {
        node.integer_attributes[std::string(name)] = {attribute->i()};
      } else if (!attribute->ints().empty()) {
        node.integer_attributes[std::string(name)].assign(attribute->ints().begin(),
                                                          attribute->ints().end());
      }
    }
    if (node.operation == "Constant" && node.outputs.size() == 1 && attributes.contains("value")) {
      SetConstant(attributes.at("value")->t(), node.outputs[0]);
    }
    graph->nodes.push_back(std::move(node));
    return absl::OkStatus();
  }

  const onnx::ModelProto& proto_;
  std::map<std::pair<std::string_view, std::string_view>, const onnx::FunctionProto*> functions_;
  int call_depth_ = 0;
  GraphBudget budget_;
  ModelInfo model_;
};

}  // namespace

absl::StatusOr<ModelInfo> ParseOnnxModel(std::string_view bytes) {
  onnx::ModelProto proto;
  RETURN_IF_ERROR(ParseOnnxWithoutWeights(bytes, &proto));
  return OnnxGraphReader(proto).Read();
}

}  // namespace paddock
