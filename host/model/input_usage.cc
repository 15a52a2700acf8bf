#include "host/model/input_usage.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <ranges>
#include <set>
#include <utility>

#include "host/model/operand_roles.h"

namespace paddock {
namespace {

// Bounds the search from each input, so that the analysis takes linear time.
constexpr size_t kMaxCopiesPerInput = 2000;
constexpr int kMaxTableConversions = 4;

const char* DescribeControlRole(OperandRole role) {
  switch (role) {
    case OperandRole::kShape:
      return "a shape";
    case OperandRole::kLength:
      return "a length";
    case OperandRole::kLoopCount:
      return "a loop count";
    case OperandRole::kBranch:
      return "a branch";
    default:
      return nullptr;
  }
}

int GetTensorAt(const std::vector<int>& tensors, size_t index) {
  return index < tensors.size() ? tensors[index] : kNoTensor;
}

// The dependencies between values. The vertices are the model's tensors, followed by its nodes.
class ValueFlowGraph {
 public:
  explicit ValueFlowGraph(const ModelInfo& model)
      : model_(model), vertices_(model.tensors.size()), producers_(model.tensors.size()) {
    for (const ModelGraph& graph : model.graphs) {
      for (const ModelNode& node : graph.nodes) {
        for (const int output : node.outputs) {
          if (output != kNoTensor) producers_[output] = &node;
        }
      }
    }
    for (const ModelGraph& graph : model.graphs) {
      for (const ModelNode& node : graph.nodes) AddNode(node);
    }
    PropagateBackwards(&Vertex::control_sink, /*crosses_lookups=*/true);
    PropagateBackwards(&Vertex::filter_sink, /*crosses_lookups=*/false);
  }

  InputUsage GetUsage(int tensor_index) const {
    InputUsage usage{.control_use = DescribeSink(vertices_[tensor_index].control_sink),
                     .filter_use = DescribeSink(vertices_[tensor_index].filter_sink)};
    std::set<int> visited = {tensor_index};
    std::deque<Copy> pending = {{tensor_index, 0}};
    for (; !pending.empty() && visited.size() < kMaxCopiesPerInput; pending.pop_front()) {
      const auto [index, offset] = pending.front();
      const Vertex& vertex = vertices_[index];
      for (IndexUse use : vertex.index_uses) {
        use.offset = offset;
        usage.index_uses.push_back(use);
      }
      usage.must_be_positive |= vertex.must_be_positive && offset == 0;
      usage.is_subtracted_from_one |= vertex.is_subtracted_from_one && offset == 0;
      for (const Copy& copy : vertex.copies) {
        if (visited.insert(copy.vertex).second) {
          pending.push_back({copy.vertex, offset + copy.offset});
        }
      }
    }
    return usage;
  }

 private:
  struct Sink {
    const char* description = nullptr;
    const ModelNode* node = nullptr;
  };
  struct Source {
    int vertex;
    bool is_lookup;
  };
  // An edge to `vertex`, which holds the source vertex's values plus `offset`.
  struct Copy {
    int vertex;
    double offset;
  };
  struct Vertex {
    std::vector<Source> sources;
    std::vector<Copy> copies;
    Sink control_sink;
    Sink filter_sink;
    std::vector<IndexUse> index_uses;
    bool must_be_positive = false;
    bool is_subtracted_from_one = false;
  };

  static std::string DescribeSink(const Sink& sink) {
    if (sink.node == nullptr) return "";
    return fmt::format("{} ({})", sink.description, sink.node->operation);
  }

  void AddDependency(int from, int to, bool is_lookup = false) {
    if (from != kNoTensor && to != kNoTensor) vertices_[to].sources.push_back({from, is_lookup});
  }

  void AddCopy(int from, int to, double offset = 0) {
    AddDependency(from, to);
    if (from != kNoTensor && to != kNoTensor) vertices_[from].copies.push_back({to, offset});
  }

  // Adds a copy from each element of `from` to the element of `to` at the same index.
  template <typename From, typename To>
  void AddCopies(const From& from, const To& to) {
    for (const auto [source, target] : std::views::zip(from, to)) AddCopy(source, target);
  }

  void AddControlSink(int tensor_index, OperandRole role, const ModelNode& node) {
    if (tensor_index == kNoTensor) return;
    vertices_[tensor_index].control_sink = {DescribeControlRole(role), &node};
  }

  // Returns the source of the cast or dequantization that produced `tensor_index`. The two tensors
  // have the same shape.
  int FindUnconvertedTensor(int tensor_index) const {
    for (int i = 0; i < kMaxTableConversions && tensor_index != kNoTensor; ++i) {
      const ModelNode* producer = producers_[tensor_index];
      static const std::set<std::string> conversions = {
          "Cast", "CastLike", "Identity", "DequantizeLinear", "CAST", "DEQUANTIZE"};
      if (producer == nullptr || !conversions.contains(producer->operation)) break;
      tensor_index = GetTensorAt(producer->inputs, 0);
    }
    return tensor_index;
  }

  std::optional<double> GetScalarConstant(int tensor_index) const {
    tensor_index = FindUnconvertedTensor(tensor_index);
    if (tensor_index == kNoTensor) return std::nullopt;
    const std::vector<double>& values = model_.tensors[tensor_index].values;
    if (values.size() != 1 || !std::isfinite(values[0])) return std::nullopt;
    return values[0];
  }

  IndexUse MakeIndexUse(const ModelNode& node, const std::vector<OperandRole>& roles,
                        size_t operand) const {
    IndexUse use;
    auto earlier_index_count =
        std::ranges::count(roles | std::views::take(operand), OperandRole::kIndex);
    for (size_t i = 0; i < roles.size(); ++i) {
      if (roles[i] == OperandRole::kTable && earlier_index_count-- == 0) {
        use.table_index = FindUnconvertedTensor(node.inputs[i]);
      }
    }
    if (roles[operand] == OperandRole::kCoordinate) return use;
    use.axis = 0;
    for (const char* name : {"axis", "gather_axis"}) {
      const auto found = node.integer_attributes.find(name);
      if (found != node.integer_attributes.end()) use.axis = found->second.front();
    }
    return use;
  }

  // Position embeddings often add a constant to their indices.
  void AddArithmeticOperand(const ModelNode& node, size_t operand, int node_vertex) {
    const int tensor_index = node.inputs[operand];
    const bool is_sum = node.operation == "Add" || node.operation == "ADD";
    const bool is_difference = node.operation == "Sub" || node.operation == "SUB";
    const std::optional<double> constant = (is_sum || is_difference) && node.inputs.size() == 2
                                               ? GetScalarConstant(node.inputs[1 - operand])
                                               : std::nullopt;
    if (constant && (is_sum || operand == 0)) {
      AddCopy(tensor_index, node_vertex, is_sum ? *constant : -*constant);
      return;
    }
    vertices_[tensor_index].is_subtracted_from_one |= constant == 1.0;
    AddDependency(tensor_index, node_vertex);
  }

  // Connects each operand only to the values that it is copied to, so that a loop's data is not
  // confused with its counter. Returns false if `node` is neither a branch nor a loop.
  bool ConnectSubgraphs(const ModelNode& node) {
    using std::views::drop;
    using std::views::take;
    if (node.subgraphs.empty()) return false;
    const ModelGraph& body = model_.graphs[node.subgraphs.back()];
    if (node.operation == "If" || node.operation == "IF") {
      for (const int index : node.subgraphs) {
        AddCopies(node.inputs | drop(1), model_.graphs[index].inputs);
        AddCopies(model_.graphs[index].outputs, node.outputs);
      }
    } else if (node.operation == "Loop") {
      // The body's inputs are (iteration, condition, state...), and its outputs are (condition,
      // state..., scans...).
      AddCopies(node.inputs | drop(2), body.inputs | drop(2));
      AddCopies(node.inputs | drop(2), node.outputs);
      AddCopies(body.outputs, body.inputs | drop(1));
      AddCopies(body.outputs | drop(1), node.outputs);
      AddControlSink(GetTensorAt(body.outputs, 0), OperandRole::kLoopCount, node);
    } else if (node.operation == "WHILE") {
      const ModelGraph& condition = model_.graphs[node.subgraphs.front()];
      for (const std::vector<int>* targets : {&condition.inputs, &body.inputs, &node.outputs}) {
        AddCopies(node.inputs, *targets);
        AddCopies(body.outputs, *targets);
      }
      AddControlSink(GetTensorAt(condition.outputs, 0), OperandRole::kLoopCount, node);
    } else if (node.operation == "Scan" || node.operation == "SequenceMap") {
      AddCopies(node.inputs, body.inputs);
      AddCopies(body.outputs, node.outputs);
      const auto scan_count = node.integer_attributes.find("num_scan_inputs");
      if (scan_count == node.integer_attributes.end()) return true;
      const int64_t input_count = std::ssize(body.inputs);
      const int64_t state_count =
          input_count - std::clamp<int64_t>(scan_count->second.front(), 0, input_count);
      AddCopies(body.outputs | take(state_count), body.inputs);
    } else {
      return false;
    }
    return true;
  }

  void AddNode(const ModelNode& node) {
    const int node_vertex = static_cast<int>(vertices_.size());
    vertices_.emplace_back();
    if (!ConnectSubgraphs(node)) {
      for (const int output : node.outputs) AddCopy(node_vertex, output);
    }
    // Copy the assigned value to the variable's handle, which READ_VARIABLE depends on.
    if (node.operation == "ASSIGN_VARIABLE") AddCopy(node_vertex, GetTensorAt(node.inputs, 0));
    const std::vector<OperandRole> roles = GetOperandRoles(node);
    for (size_t operand = 0; operand < roles.size(); ++operand) {
      const int tensor_index = node.inputs[operand];
      if (tensor_index == kNoTensor) continue;
      switch (roles[operand]) {
        case OperandRole::kIgnored:
          break;
        case OperandRole::kComputed:
          AddArithmeticOperand(node, operand, node_vertex);
          break;
        case OperandRole::kCopied:
        case OperandRole::kTable:
          AddCopy(tensor_index, node_vertex);
          break;
        case OperandRole::kPositive:
          vertices_[tensor_index].must_be_positive = true;
          AddDependency(tensor_index, node_vertex);
          break;
        case OperandRole::kIndex:
        case OperandRole::kCoordinate:
          vertices_[tensor_index].index_uses.push_back(MakeIndexUse(node, roles, operand));
          AddDependency(tensor_index, node_vertex, /*is_lookup=*/true);
          break;
        case OperandRole::kFilter:
          vertices_[tensor_index].filter_sink = {"the size of an output", &node};
          break;
        default:
          AddControlSink(tensor_index, roles[operand], node);
      }
    }
  }

  // Sets `sink` of each vertex to the nearest sink that depends on the vertex.
  void PropagateBackwards(Sink Vertex::* sink, bool crosses_lookups) {
    std::deque<const Vertex*> pending;
    for (const Vertex& vertex : vertices_) {
      if ((vertex.*sink).node != nullptr) pending.push_back(&vertex);
    }
    for (; !pending.empty(); pending.pop_front()) {
      for (const Source& source : pending.front()->sources) {
        Vertex& vertex = vertices_[source.vertex];
        if ((vertex.*sink).node != nullptr || (source.is_lookup && !crosses_lookups)) continue;
        vertex.*sink = pending.front()->*sink;
        pending.push_back(&vertex);
      }
    }
  }

  const ModelInfo& model_;
  std::vector<Vertex> vertices_;
  std::vector<const ModelNode*> producers_;  // for each tensor; null for an input or an initializer
};

}  // namespace

std::vector<std::vector<InputUsage>> AnalyzeInputUsage(const ModelInfo& model) {
  const ValueFlowGraph flow_graph(model);
  std::vector<std::vector<InputUsage>> usages;
  for (const ModelSignature& signature : model.signatures) {
    std::vector<InputUsage>& signature_usages = usages.emplace_back();
    for (const SignatureTensor& input : signature.inputs) {
      signature_usages.push_back(flow_graph.GetUsage(input.tensor_index));
    }
  }
  return usages;
}

}  // namespace paddock
