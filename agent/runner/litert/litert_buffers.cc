#include "agent/runner/litert/litert_buffers.h"

#include <memory>

namespace paddock::runner::litert {
namespace {

// XNNPACK reads past the end of a tensor, by at most this many bytes.
constexpr size_t kOverreadBytes = 128;

}  // namespace

TensorBuffer::TensorBuffer(const Api& api, const TensorType& type, size_t capacity_bytes)
    : api_(&api),
      host_memory_(std::make_unique<AnonymousMapping>(capacity_bytes + kOverreadBytes)),
      buffer_(nullptr, api.destroy_buffer) {
  void (*const no_deallocator)(void*) = nullptr;
  Handle buffer = nullptr;
  CheckStatus(Call(api, "LiteRtCreateTensorBufferFromHostMemory", &type,
                   host_memory_->bytes().data(), capacity_bytes, no_deallocator, &buffer));
  buffer_.reset(buffer);
}

void TensorBuffer::Access(size_t size_bytes, int mode, const Runtime::Writer& access_data) const {
  void* data = nullptr;
  CheckStatus(api_->lock(handle(), &data, mode));
  const std::unique_ptr<void, Status (*)(Handle)> unlock_guard(handle(), api_->unlock);
  access_data({static_cast<std::byte*>(data), size_bytes});
}

}  // namespace paddock::runner::litert
