#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "agent/runner/core/runtime.h"

namespace paddock::runner {

// Aggregates the nested profiler events of TensorFlow Lite's interpreter, which LiteRT also uses.
// Each row has self time: a WHILE excludes its body, and a partition excludes its operators.
class OperatorTable {
 public:
  OperatorTable(std::span<const uint8_t> model, std::string accelerator);

  // Begins the event of a model node, a delegate partition, or an operator in an open partition.
  void BeginEvent(const std::string& type, int64_t node, int64_t subgraph);
  // Begins a non-operator event. It has no row, and its time is excluded from its parent's.
  void BeginScope();
  void EndEvent(int64_t elapsed_ns);

  // Adds an operator that a delegate timed.
  void AddDelegatedOperator(const std::string& type, int64_t index, int64_t elapsed_ns);

  void EndInference() { last_node_ = {-1, -1}; }
  // Returns all rows except those of GPU partitions that report their operators. The time of such a
  // partition includes the delegate's extra profiling pass.
  std::vector<OperatorCost> rows() const;

 private:
  using Node = std::pair<int64_t, int64_t>;  // Subgraph and index.
  static constexpr size_t kNoRow = SIZE_MAX;

  struct ActiveEvent {
    size_t row = kNoRow;
    bool is_partition = false;
    int64_t children_ns = 0;
  };

  size_t GetOrAddDelegatedRow(const std::string& type, int64_t index);
  std::string InferDelegateName(const std::string& type) const;

  std::vector<std::vector<std::string>> operator_names_;
  std::string accelerator_;
  std::vector<OperatorCost> rows_;
  std::map<Node, size_t> node_rows_;
  // Maps the node that ran before a partition to the partition's number. An operator index cannot
  // identify a partition, because each partition numbers its operators from 0.
  std::map<Node, size_t> partitions_;
  std::map<std::tuple<size_t, int64_t, std::string>, size_t> delegated_rows_;
  Node last_node_ = {-1, -1};
  std::vector<ActiveEvent> open_events_;
};

}  // namespace paddock::runner
