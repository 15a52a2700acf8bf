#include "agent/runner/tflite/tflite_graph.h"

#include <algorithm>
#include <map>
#include <set>
#include <stdexcept>
#include <utility>

#include "agent/runner/tflite/flatbuffer_reader.h"
#include "agent/runner/tflite/tflite_schema.h"

namespace paddock::runner {
namespace {

void SelectSignature(const std::vector<std::string>& keys, const std::string& requested,
                     ModelGraph& graph) {
  const auto key =
      requested.empty() ? keys.begin() : std::find(keys.begin(), keys.end(), requested);
  if (key != keys.end()) {
    graph.signature_index = static_cast<size_t>(key - keys.begin());
    graph.signature = *key;
    graph.other_signatures.assign(keys.begin(), key);
    graph.other_signatures.insert(graph.other_signatures.end(), key + 1, keys.end());
    return;
  }
  if (requested.empty()) return;
  std::string choices;
  for (const std::string& name : keys) choices += (choices.empty() ? "'" : ", '") + name + "'";
  throw std::runtime_error(
      "--signature: the model has no signature '" + requested + "'; " +
      (keys.empty() ? "it has none, so remove the option" : "its signatures are " + choices));
}

std::vector<GraphTensor> ReadGraphTensors(FlatbufferReader& buffer, size_t subgraph,
                                          size_t field_number) {
  const std::vector<size_t> tables = buffer.ListTables(subgraph, schema::kSubgraphTensors);
  std::vector<GraphTensor> tensors;
  for (const size_t element : buffer.ListElements(subgraph, field_number)) {
    GraphTensor& tensor = tensors.emplace_back();
    tensor.index = buffer.Read<uint32_t>(element);
    const size_t table = tables.at(tensor.index);
    tensor.name = tensor.tensor_name = buffer.ReadString(table, schema::kTensorName);
    std::vector<size_t> dimensions = buffer.ListElements(table, schema::kTensorShape);
    std::vector<size_t> declared = buffer.ListElements(table, schema::kTensorShapeSignature);
    if (declared.size() == dimensions.size()) dimensions = std::move(declared);
    for (const size_t dimension : dimensions) {
      tensor.declared_shape.push_back(buffer.Read<int32_t>(dimension));
    }
    tensor.has_rank =
        !dimensions.empty() || buffer.ReadField<uint8_t>(table, schema::kTensorHasRank) != 0;
  }
  return tensors;
}

// Gives each distinct tensor a distinct name. Returns false unless `tensor_maps` lists exactly
// `tensors`.
bool ApplySignatureNames(FlatbufferReader& buffer, const std::vector<size_t>& tensor_maps,
                         std::vector<GraphTensor>& tensors) {
  std::map<uint32_t, std::string> name_by_index;
  std::set<std::string> names;
  for (const size_t entry : tensor_maps) {
    const std::string name = buffer.ReadString(entry, schema::kTensorMapName);
    if (name.empty() || !names.insert(name).second) continue;
    name_by_index.try_emplace(buffer.ReadField<uint32_t>(entry, schema::kTensorMapIndex), name);
  }
  bool is_exact = tensor_maps.size() <= tensors.size();
  for (GraphTensor& tensor : tensors) {
    const auto [entry, is_unlisted] = name_by_index.try_emplace(tensor.index, tensor.tensor_name);
    while (is_unlisted && (entry->second.empty() || !names.insert(entry->second).second)) {
      entry->second += "#" + std::to_string(tensor.index);
    }
    tensor.name = entry->second;
    is_exact &= !is_unlisted;
  }
  return is_exact;
}

bool HasRankedTensor(FlatbufferReader& buffer, const std::vector<size_t>& subgraphs) {
  for (const size_t subgraph : subgraphs) {
    for (const size_t tensor : buffer.ListTables(subgraph, schema::kSubgraphTensors)) {
      if (buffer.ReadField<uint8_t>(tensor, schema::kTensorHasRank) != 0) return true;
    }
  }
  return false;
}

TensorSpec ApplyTensorNames(const GraphTensor& tensor, TensorSpec spec) {
  spec.name = tensor.name;
  spec.alias = tensor.tensor_name;
  return spec;
}

}  // namespace

std::optional<ModelGraph> SelectGraph(std::span<const uint8_t> model,
                                      const std::string& signature) try {
  FlatbufferReader buffer(model);
  const size_t root = buffer.FindRoot();
  const std::vector<size_t> signatures = buffer.ListTables(root, schema::kModelSignatures);
  std::vector<std::string> keys;
  keys.reserve(signatures.size());
  for (const size_t table : signatures) {
    keys.push_back(buffer.ReadString(table, schema::kSignatureKey));
  }
  ModelGraph graph;
  SelectSignature(keys, signature, graph);
  const size_t table = graph.signature_index ? signatures[*graph.signature_index] : 0;
  if (graph.signature_index) {
    graph.subgraph_index = buffer.ReadField<uint32_t>(table, schema::kSignatureSubgraph);
  }
  const std::vector<size_t> subgraphs = buffer.ListTables(root, schema::kModelSubgraphs);
  const size_t subgraph = subgraphs.at(graph.subgraph_index);
  graph.inputs = ReadGraphTensors(buffer, subgraph, schema::kSubgraphInputs);
  graph.outputs = ReadGraphTensors(buffer, subgraph, schema::kSubgraphOutputs);
  graph.has_legacy_scalars =
      std::any_of(graph.inputs.begin(), graph.inputs.end(),
                  [](const GraphTensor& input) { return !input.has_rank; }) &&
      !HasRankedTensor(buffer, subgraphs);
  if (!graph.signature_index) return graph;
  const bool lists_inputs =
      ApplySignatureNames(buffer, buffer.ListTables(table, schema::kSignatureInputs), graph.inputs);
  const bool lists_outputs = ApplySignatureNames(
      buffer, buffer.ListTables(table, schema::kSignatureOutputs), graph.outputs);
  graph.has_partial_signature = !lists_inputs || !lists_outputs;
  return graph;
} catch (const std::out_of_range&) {
  return std::nullopt;
}

TensorSpec DescribeGraphInput(const ModelGraph& graph, size_t index, TensorSpec spec) {
  const GraphTensor& tensor = graph.inputs.at(index);
  // A runtime reports a dynamic dimension as 1, so using its shape would silently measure a 1x1
  // image.
  spec.shape = tensor.declared_shape;
  spec.has_unknown_rank = !tensor.has_rank;
  spec.defaults_to_scalar = graph.has_legacy_scalars;
  return ApplyTensorNames(tensor, std::move(spec));
}

TensorSpec DescribeGraphOutput(const ModelGraph& graph, size_t index, TensorSpec spec) {
  return ApplyTensorNames(graph.outputs.at(index), std::move(spec));
}

}  // namespace paddock::runner
