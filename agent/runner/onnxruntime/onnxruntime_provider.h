#pragma once

#include <map>
#include <string>

#include "agent/runner/core/runtime.h"
#include "agent/runner/onnxruntime/onnxruntime_api.h"

namespace paddock::runner::ort {

struct Placement {
  Delegation delegation;
  std::string provider;                           // As named in the profile.
  std::map<std::string, std::string> node_types;  // By node name, or by type if unnamed.
  bool is_asynchronous = false;                   // The provider's kernels only enqueue their work.
};

// The execution provider that implements an accelerator.
class Provider {
 public:
  // Throws Unsupported if neither the runtime nor a plugin provides the accelerator.
  Provider(const Api& api, OrtEnv* environment, const Accelerator& accelerator, int threads);

  // QNN writes its per-node costs to `qnn_events_path`, unless it is empty.
  void AppendTo(OrtSessionOptions* session_options, const std::string& qnn_events_path) const;

  Placement GetPlacement(const OrtSession* session) const;

  // Parses the placement of an .ort model, whose session does not record its graph assignment.
  // `verbose_log` has the messages from the session's creation, one per line.
  Placement ParsePlacement(const std::string& verbose_log) const;

  bool has_own_threads() const;
  bool can_cache() const;

 private:
  void ChooseQnn(const Accelerator& accelerator);
  void ChooseWebGpu(const Accelerator& accelerator);
  void ChoosePlugin(const std::string& library, const std::string& hardware, bool require_hardware);
  void RequireBuiltIn(const std::string& name);
  bool IsBuiltIn(const std::string& name) const;
  void SetOptions(const Accelerator& accelerator);
  Placement CreatePlacement() const;
  std::string InferPrecision(bool quantized) const;

  const Api& api_;
  OrtEnv* environment_;
  std::string name_;                     // ONNX Runtime's name for the provider.
  std::string label_;                    // The name reported in results.
  std::string requested_adapter_;        // Only for WebGPU.
  const OrtEpDevice* device_ = nullptr;  // Only for a plugin.
  std::map<std::string, std::string> options_;
};

}  // namespace paddock::runner::ort
