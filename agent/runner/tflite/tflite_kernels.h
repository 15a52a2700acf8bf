#pragma once

#include <tensorflow/lite/c/common.h>

#include <map>
#include <optional>
#include <vector>

#include "agent/runner/core/runtime.h"
#include "agent/runner/core/shared_library.h"
#include "agent/runner/tflite/tflite_delegates.h"

namespace paddock::runner {

// Appends "XNNPACK" to `identity.build` if XNNPACK runs any node. If XNNPACK runs no node and no
// accelerator was requested, adds "no XNNPACK" to `identity.kernel_note`. `uses_xnnpack` is nullopt
// if the use of XNNPACK is unknown.
RuntimeIdentity AddKernelDescription(RuntimeIdentity identity, std::optional<bool> uses_xnnpack,
                                     const Accelerator& accelerator);

// Applies XNNPACK to the nodes that no other delegate runs, as TensorFlow Lite's Java API does, and
// detects whether XNNPACK runs any node. This object must outlive the interpreter.
class DefaultXnnpack {
 public:
  DefaultXnnpack();
  DefaultXnnpack(const DefaultXnnpack&) = delete;
  DefaultXnnpack& operator=(const DefaultXnnpack&) = delete;

  // Enables XNNPACK and calls `prepare`, which creates an interpreter. If `library` does not export
  // XNNPACK or `prepare` fails, disables XNNPACK and returns false.
  template <typename Prepare>
  bool TryPrepare(const SharedLibrary& library, int thread_count, const Prepare& prepare) {
    is_enabled_ = CreateXnnpackDelegate(library, thread_count);
    is_enabled_ = is_enabled_ && prepare();
    return is_enabled_;
  }

  // Whether TryPrepare called `prepare`.
  bool was_attempted() const { return xnnpack_.handle != nullptr; }

  // Returns `delegates` followed by this object's delegates. Call this method for each new
  // interpreter.
  std::vector<TfLiteDelegate*> AppendDelegates(std::vector<TfLiteDelegate*> delegates);

  // Whether the interpreter has an XNNPACK node, including one that the library added by itself.
  bool IsInExecutionPlan() const;

 private:
  bool CreateXnnpackDelegate(const SharedLibrary& library, int thread_count);

  CreatedDelegate xnnpack_;
  bool is_enabled_ = false;
  // A delegate that replaces no nodes, and fills `subgraphs_`.
  TfLiteDelegate observer_;
  // A context's graph functions are set only while a delegate is being prepared, so each context is
  // copied at that time.
  std::map<TfLiteContext*, TfLiteContext> subgraphs_;
};

}  // namespace paddock::runner
