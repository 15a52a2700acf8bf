#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "agent/runner/core/runtime.h"
#include "agent/runner/tflite/tflite_file.h"
#include "agent/runner/tflite/tflite_graph.h"

namespace paddock::runner {

// A .tflite file in memory, adapted where the runtimes' C APIs accept less than the interpreter:
//  - A signature that omits inputs or outputs of its subgraph is completed, since the APIs reach
//    tensors only through the signature.
//  - With LoadOptions::has_dynamic_outputs, a CAST to the same type is appended to each numeric
//    output. LiteRT cannot return a tensor that its operator allocates during the inference, but
//    the CAST writes to the caller's buffer.
//  - Subgraphs that the selected signature cannot reach are emptied, and the other signatures are
//    removed, since the APIs delegate and count the nodes of all subgraphs together.
class TfLiteModelFile {
 public:
  // Throws if the file is unreadable or lacks `options.signature`. A corrupt file is accepted, so
  // that the runtime's verifier reports it.
  explicit TfLiteModelFile(const LoadOptions& options);

  std::span<uint8_t> bytes() const { return file_->bytes(); }

  // Throws if the file is corrupt.
  const ModelGraph& GetGraph() const;

  // Returns nullopt if the runtime sees only reachable nodes, so that its counts are exact.
  // Otherwise returns the number of nodes that the selected signature is known to reach.
  std::optional<int64_t> GetReachableNodeCountIfUnpruned() const { return unpruned_node_count_; }

  // Converts whether XNNPACK runs any node of bytes() to whether it runs a reachable one. nullopt
  // means unknown.
  std::optional<bool> RestrictXnnpackUse(std::optional<bool> uses_xnnpack) const {
    return unpruned_node_count_ && uses_xnnpack == true ? std::nullopt : uses_xnnpack;
  }

  // Sets the signature fields, and extends the kernel note if operators were added.
  void AddToIdentity(RuntimeIdentity& identity) const;

 private:
  std::unique_ptr<MappedFile> file_;
  std::optional<ModelGraph> graph_;
  bool copies_outputs_;
  std::optional<int64_t> unpruned_node_count_;
};

}  // namespace paddock::runner
