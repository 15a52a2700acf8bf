// Finds the subgraphs of a .tflite file that the selected subgraph can invoke.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace paddock::runner {

struct Reachability {
  std::vector<size_t> unreachable_subgraphs;
  int64_t reachable_node_count = 0;
  // False if the file uses a newer schema, whose operators might invoke `unreachable_subgraphs`, or
  // if it is compiled for an NPU, whose operators locate their bytecode by a file offset.
  bool is_prunable = true;
};

// Reports no unreachable subgraphs if the file is corrupt.
Reachability AnalyzeReachability(std::span<const uint8_t> model, size_t subgraph_index);

// Returns a lower bound of the delegated nodes among `reachable_node_count`, given the number of
// nodes that are not delegated in the whole model: all of those are assumed to be reachable.
int64_t ComputeMinDelegatedNodes(int64_t reachable_node_count, int64_t undelegated_node_count);

}  // namespace paddock::runner
