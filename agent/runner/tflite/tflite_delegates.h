#pragma once

#include <tensorflow/lite/c/common.h>

#include <cstdint>
#include <map>
#include <string>

#include "agent/runner/core/runtime.h"
#include "agent/runner/core/shared_library.h"

namespace paddock::runner {

// Throws Unsupported, with the dynamic loader's error, if the library cannot be loaded.
SharedLibrary OpenAcceleratorLibrary(const std::string& path);

struct CreatedDelegate {
  OwnedPointer<TfLiteDelegate> handle{nullptr, nullptr};
  std::string name = {};
  std::string precision = {};
};

// Creates the classic API's delegate for `load.accelerator`. `load` must outlive the delegate.
CreatedDelegate CreateDelegate(const SharedLibrary& runtime, const LoadOptions& load);

// A delegate that replaces no nodes. Only delegates can inspect the graph, so one counter is
// applied before the real delegate and one after it. The difference is the number of nodes that the
// real delegate replaced.
class NodeCounter {
 public:
  struct Counts {
    int64_t nodes = 0;  // The number of nodes that are not delegated.
    int64_t partitions = 0;
  };

  NodeCounter();
  NodeCounter(const NodeCounter&) = delete;
  NodeCounter& operator=(const NodeCounter&) = delete;

  TfLiteDelegate* delegate() { return &delegate_; }
  Counts GetTotalCounts() const;

 private:
  TfLiteDelegate delegate_;
  std::map<const TfLiteContext*, Counts> subgraphs_;
};

}  // namespace paddock::runner
