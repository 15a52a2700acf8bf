#include "agent/runner/tflite/tflite_model.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "agent/runner/tflite/flatbuffer_prefix.h"
#include "agent/runner/tflite/flatbuffer_reader.h"
#include "agent/runner/tflite/tflite_reachability.h"
#include "agent/runner/tflite/tflite_schema.h"

namespace paddock::runner {
namespace {

constexpr size_t kCastOperator = 53;
// The schema's TensorType values that CAST copies: float32, float16, int32, uint8, int64, bool,
// int16, complex64, int8, float64, uint32, uint16 and bfloat16.
constexpr std::array<uint8_t, 13> kCastTypes = {0, 1, 2, 3, 4, 6, 7, 8, 9, 10, 15, 16, 18};

FlatValue ReferToField(FlatbufferReader& buffer, size_t table, size_t field_number) {
  const size_t field = buffer.FindField(table, field_number);
  return field == 0 ? FlatValue() : FlatValue::FromOriginal(buffer.FollowOffset(field));
}

FlatValue ReferToTables(FlatbufferReader& buffer, size_t table, size_t field_number) {
  FlatValue vector = FlatValue::MakeVector();
  for (const size_t element : buffer.ListTables(table, field_number)) {
    vector.children.push_back(FlatValue::FromOriginal(element));
  }
  return vector;
}

// Copies a table whose fields are all offsets, except for `scalar_field_number`.
FlatValue CopyTable(FlatbufferReader& buffer, size_t table, size_t known_field_count,
                    size_t scalar_field_number) {
  FlatValue copy = FlatValue::MakeTable();
  for (size_t number = 0; number < buffer.CountFields(table); ++number) {
    const size_t field = buffer.FindField(table, number);
    if (field == 0) continue;
    if (number >= known_field_count) {
      throw Unsupported("cannot adapt the model: it has a table with the unknown field " +
                        std::to_string(number) + "; update Paddock");
    }
    copy[number] = number == scalar_field_number
                       ? FlatValue::FromScalar(buffer.Read<uint32_t>(field))
                       : ReferToField(buffer, table, number);
  }
  return copy;
}

FlatValue MakeIndexVector(size_t index) {
  FlatValue vector = FlatValue::MakeVector();
  vector.children.push_back(FlatValue::FromScalar(index));
  return vector;
}

// Returns the index of the new element.
uint32_t AppendElement(FlatValue& vector, FlatValue element) {
  vector.children.push_back(std::move(element));
  return static_cast<uint32_t>(vector.children.size() - 1);
}

// Appends a CAST to each numeric output, and updates the indexes in `graph`.
void AppendOutputCasts(FlatbufferReader& buffer, ModelGraph& graph, FlatValue& model) {
  const size_t root = buffer.FindRoot();
  FlatValue code = FlatValue::MakeTable();
  code[schema::kOperatorCodeLegacyBuiltin] = FlatValue::FromScalar(kCastOperator);
  code[schema::kOperatorCodeBuiltin] = FlatValue::FromScalar(kCastOperator);
  model[schema::kModelOperatorCodes] = ReferToTables(buffer, root, schema::kModelOperatorCodes);
  const uint32_t code_index = AppendElement(model[schema::kModelOperatorCodes], code);

  FlatValue& subgraphs = model[schema::kModelSubgraphs];
  const size_t original = subgraphs.children.at(graph.subgraph_index).number;
  FlatValue tensors = ReferToTables(buffer, original, schema::kSubgraphTensors);
  FlatValue operators = ReferToTables(buffer, original, schema::kSubgraphOperators);
  FlatValue outputs = FlatValue::MakeVector();
  std::map<uint32_t, uint32_t> copy_by_source;  // One tensor can serve as several outputs.
  for (GraphTensor& output : graph.outputs) {
    const size_t source = tensors.children.at(output.index).number;
    const auto type = buffer.ReadField<uint8_t>(source, schema::kTensorType);
    const auto [entry, is_new] = copy_by_source.try_emplace(output.index, output.index);
    if (is_new && std::find(kCastTypes.begin(), kCastTypes.end(), type) != kCastTypes.end()) {
      FlatValue copy = FlatValue::MakeTable();
      copy[schema::kTensorType] = FlatValue::FromScalar(type);
      for (const size_t number : {schema::kTensorShape, schema::kTensorShapeSignature,
                                  schema::kTensorName, schema::kTensorQuantization}) {
        copy[number] = ReferToField(buffer, source, number);
      }
      entry->second = AppendElement(tensors, copy);
      FlatValue cast = FlatValue::MakeTable();
      cast[schema::kOperatorCodeIndex] = FlatValue::FromScalar(code_index);
      cast[schema::kOperatorInputs] = MakeIndexVector(output.index);
      cast[schema::kOperatorOutputs] = MakeIndexVector(entry->second);
      AppendElement(operators, cast);
    }
    output.index = entry->second;
    AppendElement(outputs, FlatValue::FromScalar(output.index));
  }
  FlatValue subgraph =
      CopyTable(buffer, original, schema::kSubgraphFieldCount, schema::kSubgraphDebugIndex);
  subgraph[schema::kSubgraphTensors] = std::move(tensors);
  subgraph[schema::kSubgraphOperators] = std::move(operators);
  subgraph[schema::kSubgraphOutputs] = std::move(outputs);
  subgraphs.children[graph.subgraph_index] = std::move(subgraph);
}

// An empty subgraph preserves the indexes by which operators refer to the others.
FlatValue MakeEmptySubgraph() {
  FlatValue subgraph = FlatValue::MakeTable();
  for (const size_t number : {schema::kSubgraphTensors, schema::kSubgraphInputs,
                              schema::kSubgraphOutputs, schema::kSubgraphOperators}) {
    subgraph[number] = FlatValue::MakeVector();
  }
  return subgraph;
}

FlatValue BuildTensorMaps(const std::vector<GraphTensor>& tensors) {
  FlatValue maps = FlatValue::MakeVector();
  for (const GraphTensor& tensor : tensors) {
    FlatValue entry = FlatValue::MakeTable();
    entry[schema::kTensorMapName] = FlatValue::FromString(tensor.name);
    entry[schema::kTensorMapIndex] = FlatValue::FromScalar(tensor.index);
    AppendElement(maps, entry);
  }
  return maps;
}

// Makes the selected signature the only one.
void ReplaceSignatures(const ModelGraph& graph, FlatValue& model) {
  FlatValue signature = FlatValue::MakeTable();
  signature[schema::kSignatureInputs] = BuildTensorMaps(graph.inputs);
  signature[schema::kSignatureOutputs] = BuildTensorMaps(graph.outputs);
  signature[schema::kSignatureKey] = FlatValue::FromString(graph.signature);
  signature[schema::kSignatureSubgraph] = FlatValue::FromScalar(graph.subgraph_index);
  FlatValue signatures = FlatValue::MakeVector();
  AppendElement(signatures, std::move(signature));
  model[schema::kModelSignatures] = std::move(signatures);
}

// Returns the positions of the 64-bit fields that locate data relative to the start of the file.
std::set<size_t> FindFileOffsets(FlatbufferReader& buffer) {
  std::set<size_t> positions;
  const auto add_field = [&](size_t table, size_t field_number) {
    // The values 0 and 1 mean that the data is inside the flatbuffer.
    if (buffer.ReadField<uint64_t>(table, field_number) > 1) {
      positions.insert(buffer.FindField(table, field_number));
    }
  };
  const size_t root = buffer.FindRoot();
  for (const size_t table : buffer.ListTables(root, schema::kModelBuffers)) {
    add_field(table, schema::kBufferFileOffset);
  }
  for (const size_t subgraph : buffer.ListTables(root, schema::kModelSubgraphs)) {
    for (const size_t op : buffer.ListTables(subgraph, schema::kSubgraphOperators)) {
      add_field(op, schema::kOperatorOptionsFileOffset);
    }
  }
  return positions;
}

std::unique_ptr<MappedFile> MapAdaptedModel(const LoadOptions& options,
                                            std::unique_ptr<MappedFile> original,
                                            const std::vector<size_t>& pruned_subgraphs,
                                            ModelGraph& graph) {
  std::vector<uint8_t> prefix;
  std::set<size_t> file_offsets;
  try {
    FlatbufferReader buffer(original->bytes());
    buffer.Read<uint64_t>(0);  // The root offset and the file identifier.
    FlatValue model =
        CopyTable(buffer, buffer.FindRoot(), schema::kModelFieldCount, schema::kModelVersion);
    model[schema::kModelSubgraphs] =
        ReferToTables(buffer, buffer.FindRoot(), schema::kModelSubgraphs);
    for (const size_t index : pruned_subgraphs) {
      model[schema::kModelSubgraphs].children.at(index) = MakeEmptySubgraph();
    }
    if (options.has_dynamic_outputs) AppendOutputCasts(buffer, graph, model);
    if (graph.signature_index) ReplaceSignatures(graph, model);
    file_offsets = FindFileOffsets(buffer);
    prefix = SerializePrefix(model, original->bytes());
  } catch (const std::out_of_range&) {
    return original;
  }
  if (graph.signature_index) graph.signature_index = 0;
  original.reset();
  auto file =
      std::make_unique<MappedFile>(options.model_path, options.map_model.value_or(true), prefix);
  for (const size_t position : file_offsets) {
    const uint64_t offset =
        FlatbufferReader(file->bytes()).Read<uint64_t>(prefix.size() + position) + prefix.size();
    std::memcpy(&file->bytes()[prefix.size() + position], &offset, sizeof(offset));
  }
  return file;
}

}  // namespace

// The file is mapped for inspection whatever `options.map_model` is, so that it is read only once.
TfLiteModelFile::TfLiteModelFile(const LoadOptions& options)
    : file_(std::make_unique<MappedFile>(options.model_path)),
      graph_(SelectGraph(file_->bytes(), options.signature)),
      copies_outputs_(options.has_dynamic_outputs) {
  if (!graph_) return;
  const Reachability reachability = AnalyzeReachability(file_->bytes(), graph_->subgraph_index);
  std::vector<size_t> pruned_subgraphs;
  if (reachability.is_prunable) {
    pruned_subgraphs = reachability.unreachable_subgraphs;
  } else if (!reachability.unreachable_subgraphs.empty()) {
    unpruned_node_count_ = reachability.reachable_node_count;
  }
  if (graph_->has_partial_signature || options.has_dynamic_outputs || !pruned_subgraphs.empty()) {
    file_ = MapAdaptedModel(options, std::move(file_), pruned_subgraphs, *graph_);
  } else if (!options.map_model.value_or(true)) {
    file_.reset();
    file_ = std::make_unique<MappedFile>(options.model_path, /*mapped=*/false);
  }
}

const ModelGraph& TfLiteModelFile::GetGraph() const {
  if (graph_) return *graph_;
  throw std::runtime_error(
      "the model refers to a subgraph or a tensor that it does not have; check that it is a "
      "complete .tflite file");
}

void TfLiteModelFile::AddToIdentity(RuntimeIdentity& identity) const {
  if (!graph_) return;
  identity.signature = graph_->signature;
  identity.other_signatures = graph_->other_signatures;
  if (!copies_outputs_) return;
  identity.kernel_note += identity.kernel_note.empty() ? "outputs copied" : ", outputs copied";
}

}  // namespace paddock::runner
