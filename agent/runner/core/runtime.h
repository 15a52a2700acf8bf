#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "agent/runner/core/tensor.h"
#include "agent/runner/core/value.h"

namespace paddock::runner {

struct RuntimeIdentity {
  std::string name;
  std::string version;
  std::string build;
  std::string signature = {};  // The signature that runs. Set by Load; empty if there is none.
  std::vector<std::string> other_signatures = {};
  // How the kernels differ from the runtime's usual ones, such as "no XNNPACK". The value does not
  // change after the first Invoke.
  std::string kernel_note = {};
};

struct Accelerator {
  std::string name;     // Empty for the CPU, or if `library` identifies the accelerator.
  std::string library;  // The path of a delegate or a provider.
  std::string device;
  std::vector<std::pair<std::string, std::string>> options;

  bool is_requested() const { return !name.empty() || !library.empty(); }
};

struct LoadOptions {
  std::string model_path;
  int threads = 1;
  Accelerator accelerator = {};
  bool profile = false;
  std::string cache_directory = {};  // For compiled code and packed weights. Empty: no cache.
  std::optional<bool> map_model = {};
  bool copy_buffers = false;         // Invoke copies the inputs and the outputs.
  std::string signature = {};        // If empty, selects the first signature.
  bool has_dynamic_outputs = false;  // Set after DynamicOutputsRequired was thrown.
};

// Thrown if Invoke can succeed only after the model is loaded again with
// LoadOptions::has_dynamic_outputs.
struct DynamicOutputsRequired : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Thrown if this device or runtime build does not support the request. Another device or build
// might support it.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The part of the graph that the accelerator runs. Fields that the runtime does not report are
// absent.
struct Delegation {
  std::string accelerator;
  std::optional<int64_t> nodes = {};
  std::optional<int64_t> delegated_nodes = {};
  std::optional<int64_t> partitions = {};
  std::optional<bool> complete = {};
  std::string precision = {};
  std::string adapter = {};           // The GPU or NPU, as its driver names it.
  std::optional<bool> software = {};  // The adapter runs on the CPU.
  bool is_share_unknown = false;      // This build of the runtime cannot report a fallback.
};

// The precision of an accelerator that computes in the model's own types.
inline constexpr const char* kModelPrecision = "as the model";

// `total_ns` is self time: it excludes nested operators.
struct OperatorCost {
  std::string name;
  std::string type;
  std::string ran_on;
  int64_t executions = 0;
  int64_t total_ns = 0;
  std::optional<int64_t> cycles = {};
};

// One model in one inference runtime. Call Load once, Prepare once, then the other methods in any
// order, all from one thread. Failures throw std::runtime_error with a user-facing message. After a
// failure in Load or Prepare, the object can only be destroyed.
class Runtime {
 public:
  // The span is a packed tensor, and is valid only during the call.
  using Writer = std::function<void(std::span<std::byte>)>;
  using Reader = std::function<void(std::span<const std::byte>)>;

  Runtime() = default;
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  virtual ~Runtime() = default;

  virtual RuntimeIdentity GetIdentity() const = 0;

  // Reads the model and returns its declared inputs.
  virtual std::vector<TensorSpec> Load(const LoadOptions& options) = 0;

  // Compiles the model and allocates tensors. `inputs` is Load's result with every dimension fixed.
  virtual void Prepare(const std::vector<TensorSpec>& inputs) = 0;

  virtual void WriteInput(size_t index, const Writer& write) = 0;

  // Runs one inference; this is the timed call. Returns only when the outputs are readable.
  virtual void Invoke() = 0;

  // Before the first Invoke, a dimension may still be dynamic.
  virtual std::vector<TensorSpec> GetOutputSpecs() = 0;

  // Requires a previous Invoke.
  virtual void ReadOutput(size_t index, const Reader& read) = 0;

  // These two methods replace WriteInput and ReadOutput for string tensors and containers.
  virtual void WriteValue(size_t /*index*/, const Value& value) {
    throw Unsupported("input '" + value.spec.name + "' is of type " + value.spec.type +
                      ", which this runtime does not support");
  }
  virtual Value ReadValue(size_t index) {
    throw Unsupported("output " + std::to_string(index) +
                      " is not a numeric tensor, so this runtime cannot read it");
  }

  // Requires a previous Prepare with an accelerator requested.
  virtual Delegation GetDelegation() { return {}; }

  // These three methods require LoadOptions::profile. Call BeginProfile once, then CollectProfile
  // (untimed) after each Invoke, then EndProfile. Inferences before BeginProfile are excluded.
  virtual void BeginProfile() {}
  virtual void CollectProfile() {}
  virtual std::vector<OperatorCost> EndProfile() { return {}; }
};

struct RuntimeLibrary {
  std::string path;
  std::string version;  // Used if the library does not report its version.
};

}  // namespace paddock::runner
