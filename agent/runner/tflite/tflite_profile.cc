#include "agent/runner/tflite/tflite_profile.h"

#include <algorithm>

#include "agent/runner/tflite/tflite_file.h"

namespace paddock::runner {

OperatorTable::OperatorTable(std::span<const uint8_t> model, std::string accelerator)
    : operator_names_(FindOperatorNames(model)), accelerator_(std::move(accelerator)) {}

// Events do not identify their delegate. XNNPACK, which runs the nodes that an accelerator rejects,
// is recognized by its type format: "Convolution (NHWC, F32) IGEMM".
std::string OperatorTable::InferDelegateName(const std::string& type) const {
  const bool is_xnnpack =
      type.find(" (N") != std::string::npos || type.find("XNNPack") != std::string::npos;
  return is_xnnpack || accelerator_.empty() ? "xnnpack" : accelerator_;
}

size_t OperatorTable::GetOrAddDelegatedRow(const std::string& type, int64_t index) {
  const size_t partition = partitions_.try_emplace(last_node_, partitions_.size()).first->second;
  const auto [entry, is_new] = delegated_rows_.try_emplace({partition, index, type}, rows_.size());
  if (is_new) {
    rows_.push_back(
        {"partition " + std::to_string(partition) + ", operator " + std::to_string(index), type,
         InferDelegateName(type)});
  }
  return entry->second;
}

void OperatorTable::BeginEvent(const std::string& type, int64_t node, int64_t subgraph) {
  if (!open_events_.empty() && open_events_.back().is_partition) {
    open_events_.push_back({.row = GetOrAddDelegatedRow(type, node)});
    return;
  }
  const auto subgraph_index = static_cast<size_t>(subgraph);
  const auto node_index = static_cast<size_t>(node);
  const bool is_known_subgraph = subgraph_index < operator_names_.size();
  // A delegate's nodes are numbered after the model's own nodes.
  const bool is_partition =
      is_known_subgraph && node_index >= operator_names_[subgraph_index].size();
  last_node_ = {subgraph, node};
  const auto [entry, is_new] = node_rows_.try_emplace(last_node_, rows_.size());
  if (is_new) {
    std::string name =
        is_known_subgraph && !is_partition ? operator_names_[subgraph_index][node_index] : "";
    if (name.empty())
      name = "subgraph " + std::to_string(subgraph) + ", node " + std::to_string(node);
    rows_.push_back({name, type, is_partition ? InferDelegateName(type) : "cpu"});
  }
  open_events_.push_back({.row = entry->second, .is_partition = is_partition});
}

std::vector<OperatorCost> OperatorTable::rows() const {
  const auto is_on_gpu = [&](const auto& entry) { return rows_[entry.second].ran_on == "gpu"; };
  if (std::none_of(delegated_rows_.begin(), delegated_rows_.end(), is_on_gpu)) return rows_;
  std::vector<bool> is_omitted(rows_.size());
  for (const auto& entry : node_rows_) is_omitted[entry.second] = is_on_gpu(entry);
  std::vector<OperatorCost> rows;
  for (size_t i = 0; i < rows_.size(); ++i) {
    if (!is_omitted[i]) rows.push_back(rows_[i]);
  }
  return rows;
}

void OperatorTable::BeginScope() { open_events_.emplace_back(); }

void OperatorTable::EndEvent(int64_t elapsed_ns) {
  if (open_events_.empty()) return;
  const ActiveEvent event = open_events_.back();
  open_events_.pop_back();
  if (!open_events_.empty()) open_events_.back().children_ns += elapsed_ns;
  if (event.row == kNoRow) return;
  ++rows_[event.row].executions;
  rows_[event.row].total_ns += std::max<int64_t>(elapsed_ns - event.children_ns, 0);
}

void OperatorTable::AddDelegatedOperator(const std::string& type, int64_t index,
                                         int64_t elapsed_ns) {
  open_events_.push_back({.row = GetOrAddDelegatedRow(type, index)});
  EndEvent(elapsed_ns);
}

}  // namespace paddock::runner
