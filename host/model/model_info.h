// A model file's interface and graph, independent of its format. It holds no weights.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace paddock {

inline constexpr int64_t kDynamicSize = -1;
// The tensor index of an omitted optional operand.
inline constexpr int kNoTensor = -1;

struct ModelTensor {
  std::string name;
  std::string
      type;  // such as "float32" or "sequence<int64>"; empty if the file does not declare it
  bool has_rank = false;
  std::vector<int64_t> shape;  // for a sequence, the shape of its elements
  // Each of the next two fields is either empty or has one entry for each dimension.
  std::vector<std::string> dim_names;
  std::vector<int64_t> upper_bounds;
  bool is_quantized = false;
  bool is_constant = false;
  std::vector<double> values;  // only for a constant with a few elements
};

struct ModelNode {
  std::string name;
  std::string operation;     // the format's own name, such as "Conv" or "CONV_2D"
  std::vector<int> inputs;   // indexes in ModelInfo::tensors, or kNoTensor
  std::vector<int> outputs;  // likewise
  std::map<std::string, std::vector<int64_t>> integer_attributes;
  // Indexes in ModelInfo::graphs: the branches, or a loop's condition (if any) and then its body.
  std::vector<int> subgraphs;
};

// Calls of ONNX functions are inlined. A subgraph may use the tensors of its enclosing graphs.
struct ModelGraph {
  std::vector<int> inputs;
  std::vector<int> outputs;
  std::vector<ModelNode> nodes;
};

// An input or an output. The runtimes also accept the tensor's own name.
struct SignatureTensor {
  std::string name;
  int tensor_index = 0;
};

struct ModelSignature {
  std::string name;      // empty if the format or the file has no signatures
  int graph_index = -1;  // -1 if the reader does not provide the graph
  std::vector<SignatureTensor> inputs;
  std::vector<SignatureTensor> outputs;
  std::string problem;  // why no runtime can run the signature, and the remedy; usually empty
};

struct ModelInfo {
  std::string format;  // the format's extension, without the dot
  std::vector<ModelTensor> tensors;
  std::vector<ModelGraph> graphs;
  std::vector<ModelSignature> signatures;  // at least one; the first is the default
  // For each path relative to the model's directory, the file's minimum size in bytes.
  std::map<std::string, uint64_t> external_files;
};

}  // namespace paddock
