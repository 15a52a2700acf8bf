#pragma once

#include <cstddef>
#include <memory>

#include "agent/runner/core/runtime.h"
#include "agent/runner/litert/litert_api.h"
#include "agent/runner/tflite/tflite_file.h"

namespace paddock::runner::litert {

// Owns one of LiteRT's tensor buffers.
class TensorBuffer {
 public:
  // Takes ownership of a buffer that LiteRT allocated.
  TensorBuffer(const Api& api, Handle buffer) : api_(&api), buffer_(buffer, api.destroy_buffer) {}

  // Creates a buffer in host memory. Only the pages that are written use physical memory.
  TensorBuffer(const Api& api, const TensorType& type, size_t capacity_bytes);

  Handle handle() const { return buffer_.get(); }

  // Locks the buffer with `mode` while `access_data` runs on its first `size_bytes`.
  void Access(size_t size_bytes, int mode, const Runtime::Writer& access_data) const;

 private:
  const Api* api_;
  std::unique_ptr<AnonymousMapping> host_memory_;
  OwnedHandle buffer_;
};

}  // namespace paddock::runner::litert
