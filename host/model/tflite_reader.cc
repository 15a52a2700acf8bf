#include "host/model/tflite_reader.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <tensorflow/lite/schema/schema_generated.h>

#include <algorithm>
#include <map>
#include <vector>

#include "host/model/element_type.h"
#include "host/model/flat_buffer.h"
#include "host/model/graph_budget.h"

namespace paddock {
namespace {

std::string GetTfliteTypeName(tflite::TensorType type) {
  constexpr int kBfloat16 = 18;  // newer than Debian's schema
  if (static_cast<int>(type) == kBfloat16) return "bfloat16";
  const std::string name = absl::AsciiStrToLower(tflite::EnumNameTensorType(type));
  return name.empty() ? fmt::format("type{}", static_cast<int>(type)) : name;
}

std::string GetTfliteOperationName(const tflite::OperatorCode& code) {
  // Old files have only the deprecated field, which is limited to 127.
  const int number = std::max<int>(code.builtin_code(), code.deprecated_builtin_code());
  if (number == tflite::BuiltinOperator_CUSTOM) return flatbuffers::GetString(code.custom_code());
  const std::string name =
      tflite::EnumNameBuiltinOperator(static_cast<tflite::BuiltinOperator>(number));
  return name.empty() ? fmt::format("BUILTIN_{}", number) : name;
}

class TfliteGraphReader {
 public:
  explicit TfliteGraphReader(const tflite::Model& file)
      : file_(file),
        buffers_(ListFlatVector(file.buffers())),
        operator_codes_(ListFlatVector(file.operator_codes())),
        subgraphs_(ListFlatVector(file.subgraphs())) {}

  absl::StatusOr<ModelInfo> Read() {
    for (const tflite::SubGraph* subgraph : subgraphs_) RETURN_IF_ERROR(ReadSubgraph(*subgraph));
    // Old converters never set has_rank, so in their files an empty shape is a scalar.
    for (ModelTensor& tensor : model_.tensors) tensor.has_rank |= !declares_ranks_;
    for (const tflite::SignatureDef* signature : ListFlatVector(file_.signature_defs())) {
      RETURN_IF_ERROR(AddSignature(signature));
    }
    if (model_.signatures.empty()) RETURN_IF_ERROR(AddSignature(nullptr));
    return std::move(model_);
  }

 private:
  absl::Status ReadTensor(const tflite::Tensor& source) {
    ModelTensor& tensor = model_.tensors.emplace_back();
    tensor.name = flatbuffers::GetString(source.name());
    tensor.type = GetTfliteTypeName(source.type());
    std::vector<int32_t> shape = ListFlatVector(source.shape_signature());
    if (shape.empty()) shape = ListFlatVector(source.shape());
    for (const int32_t size : shape) tensor.shape.push_back(std::max<int64_t>(size, kDynamicSize));
    tensor.has_rank = source.has_rank() || !shape.empty();
    declares_ranks_ |= source.has_rank();
    const tflite::QuantizationParameters* quantization = source.quantization();
    tensor.is_quantized = quantization != nullptr && quantization->scale() != nullptr &&
                          quantization->scale()->size() > 0 && quantization->scale()->Get(0) > 0;
    if (source.buffer() < buffers_.size()) {
      const tflite::Buffer& buffer = *buffers_[source.buffer()];
      const size_t size_bytes = buffer.data() == nullptr ? 0 : buffer.data()->size();
      tensor.is_constant = size_bytes > 0 || buffer.size() > 0;
      if (size_bytes > 0) {
        tensor.values = DecodeSmallConstant(
            tensor.type, {reinterpret_cast<const char*>(buffer.data()->data()), size_bytes});
      }
    }
    return budget_.AddEntry(tensor.name.size() + sizeof(int64_t) * shape.size());
  }

  // Converts tensor indexes of the current subgraph to indexes in the model.
  absl::StatusOr<std::vector<int>> ConvertTensorIndexes(const flatbuffers::Vector<int32_t>* list) {
    std::vector<int> indexes = ListFlatVector(list);
    const int first_index = first_tensor_indexes_.back();
    for (int& index : indexes) {
      if (index == kNoTensor) continue;
      RETURN_IF_ERROR(CheckFlatIndex("tensor", index, model_.tensors.size() - first_index));
      index += first_index;
    }
    RETURN_IF_ERROR(budget_.AddEntry(sizeof(int) * indexes.size()));
    return indexes;
  }

  absl::StatusOr<ModelNode> ReadOperator(const tflite::Operator& source) {
    RETURN_IF_ERROR(CheckFlatIndex("operator code", source.opcode_index(), operator_codes_.size()));
    ModelNode node{.operation = GetTfliteOperationName(*operator_codes_[source.opcode_index()])};
    ASSIGN_OR_RETURN(node.inputs, ConvertTensorIndexes(source.inputs()));
    ASSIGN_OR_RETURN(node.outputs, ConvertTensorIndexes(source.outputs()));
    if (!node.outputs.empty() && node.outputs[0] != kNoTensor) {
      node.name = model_.tensors[node.outputs[0]].name;
    }
    if (const auto* options = source.builtin_options_as_GatherOptions()) {
      node.integer_attributes["axis"] = {options->axis()};
    }
    if (const auto* options = source.builtin_options_as_IfOptions()) {
      node.subgraphs = {options->then_subgraph_index(), options->else_subgraph_index()};
    }
    if (const auto* options = source.builtin_options_as_WhileOptions()) {
      node.subgraphs = {options->cond_subgraph_index(), options->body_subgraph_index()};
    }
    for (const int index : node.subgraphs) {
      RETURN_IF_ERROR(CheckFlatIndex("subgraph", index, subgraphs_.size()));
    }
    RETURN_IF_ERROR(budget_.AddEntry(node.name.size() + node.operation.size()));
    return node;
  }

  absl::Status ReadSubgraph(const tflite::SubGraph& source) {
    first_tensor_indexes_.push_back(static_cast<int>(model_.tensors.size()));
    for (const tflite::Tensor* tensor : ListFlatVector(source.tensors())) {
      RETURN_IF_ERROR(ReadTensor(*tensor));
    }
    ModelGraph& graph = model_.graphs.emplace_back();
    ASSIGN_OR_RETURN(graph.inputs, ConvertTensorIndexes(source.inputs()));
    ASSIGN_OR_RETURN(graph.outputs, ConvertTensorIndexes(source.outputs()));
    for (const tflite::Operator* op : ListFlatVector(source.operators())) {
      ASSIGN_OR_RETURN(graph.nodes.emplace_back(), ReadOperator(*op));
    }
    return absl::OkStatus();
  }

  // Like the runner, preserves the subgraph's order, and prefers the signature's names.
  absl::StatusOr<std::vector<SignatureTensor>> NameTensors(
      const std::vector<int>& indexes, int first_index,
      const flatbuffers::Vector<flatbuffers::Offset<tflite::TensorMap>>* signature_names) {
    std::map<int64_t, const flatbuffers::String*> names;
    for (const tflite::TensorMap* entry : ListFlatVector(signature_names)) {
      names.try_emplace(int64_t{first_index} + entry->tensor_index(), entry->name());
    }
    std::vector<SignatureTensor> tensors;
    for (const int index : indexes) {
      if (index == kNoTensor) continue;
      const flatbuffers::String* name = names[index];
      tensors.push_back({name == nullptr ? model_.tensors[index].name : name->str(), index});
      RETURN_IF_ERROR(budget_.AddEntry(tensors.back().name.size()));
    }
    return tensors;
  }

  // `source` is null for a file without signatures.
  absl::Status AddSignature(const tflite::SignatureDef* source) {
    const uint32_t graph_index = source == nullptr ? 0 : source->subgraph_index();
    RETURN_IF_ERROR(CheckFlatIndex("subgraph", graph_index, subgraphs_.size()));
    const ModelGraph& graph = model_.graphs[graph_index];
    const int first_index = first_tensor_indexes_[graph_index];
    ModelSignature& signature = model_.signatures.emplace_back();
    if (source != nullptr) signature.name = flatbuffers::GetString(source->signature_key());
    signature.graph_index = static_cast<int>(graph_index);
    ASSIGN_OR_RETURN(signature.inputs, NameTensors(graph.inputs, first_index,
                                                   source == nullptr ? nullptr : source->inputs()));
    ASSIGN_OR_RETURN(
        signature.outputs,
        NameTensors(graph.outputs, first_index, source == nullptr ? nullptr : source->outputs()));
    return budget_.AddEntry(signature.name.size());
  }

  const tflite::Model& file_;
  const std::vector<const tflite::Buffer*> buffers_;
  const std::vector<const tflite::OperatorCode*> operator_codes_;
  const std::vector<const tflite::SubGraph*> subgraphs_;
  std::vector<int> first_tensor_indexes_;  // for each subgraph read so far
  bool declares_ranks_ = false;
  GraphBudget budget_;
  ModelInfo model_;
};

// In a large model, the weights follow the FlatBuffer.
absl::Status CheckAppendedBuffers(const tflite::Model& file, size_t file_size_bytes) {
  for (const tflite::Buffer* buffer : ListFlatVector(file.buffers())) {
    // Offsets 0 and 1 mean that the data is inside the FlatBuffer.
    if (buffer->offset() <= 1 || (buffer->offset() <= file_size_bytes &&
                                  buffer->size() <= file_size_bytes - buffer->offset())) {
      continue;
    }
    return absl::InvalidArgumentError(
        fmt::format("it has {} bytes, but refers to {} bytes of weights at offset {}",
                    file_size_bytes, buffer->size(), buffer->offset()));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ModelInfo> ParseTfliteModel(std::string_view bytes) {
  RETURN_IF_ERROR(VerifyFlatBuffer(bytes, tflite::VerifyModelBuffer));
  const tflite::Model& file = *tflite::GetModel(bytes.data());
  RETURN_IF_ERROR(CheckAppendedBuffers(file, bytes.size()));
  return TfliteGraphReader(file).Read();
}

}  // namespace paddock
