// Linked into every program of a ThreadSanitizer build. Debian's gRPC is not instrumented, so the
// sanitizer sees its copies and frees but not its locks. This hides the accesses of gRPC's own
// threads and core, and adds the one ordering that we rely on: a batch starts before it completes.
// Handlers and the rest of our code are still checked. third_party/cmake/tsan.cmake lists the
// wrapped symbols.
#include <grpc/grpc.h>
#include <grpc/grpc_posix.h>
#include <grpcpp/server.h>
#include <pthread.h>

#include <memory>

namespace paddock::tsan {

// The sanitizer's runtime exports these, but GCC has no header for most of them.
void IgnoreBegin(const char* file, int line) asm("AnnotateIgnoreWritesBegin");  // reads too
void IgnoreEnd(const char* file, int line) asm("AnnotateIgnoreWritesEnd");
void Release(void* address) asm("__tsan_release");
void Acquire(void* address) asm("__tsan_acquire");

namespace {

class ScopedIgnoreAccesses {
 public:
  ScopedIgnoreAccesses() { IgnoreBegin(__FILE__, __LINE__); }
  ScopedIgnoreAccesses(const ScopedIgnoreAccesses&) = delete;
  ~ScopedIgnoreAccesses() { IgnoreEnd(__FILE__, __LINE__); }
};

// A handler is the only Paddock code that runs on gRPC's threads.
class HandlerInstrumentation final : public grpc::Server::GlobalCallbacks {
  void PreSynchronousRequest(grpc::ServerContext* /*context*/) override {
    IgnoreEnd(__FILE__, __LINE__);
  }
  void PostSynchronousRequest(grpc::ServerContext* /*context*/) override {
    IgnoreBegin(__FILE__, __LINE__);
  }
};

[[gnu::constructor]] void InstallGlobalCallbacks() {
  grpc::Server::SetGlobalCallbacks(new HandlerInstrumentation);
}

struct ThreadStart {
  void* (*body)(void*);
  void* argument;
};

void* RunThreadIgnoringAccesses(void* start_pointer) {
  const ScopedIgnoreAccesses ignore_accesses;
  const std::unique_ptr<ThreadStart> start(static_cast<ThreadStart*>(start_pointer));
  return start->body(start->argument);
}

}  // namespace

// Declares Real_NAME, the library's function, and begins the linker's replacement for it.
#define WRAP(name)                                   \
  decltype(::name) Real_##name asm("__real_" #name); \
  decltype(::name) Wrap_##name asm("__wrap_" #name); \
  auto Wrap_##name

// std::thread calls it from the shared libstdc++, which the linker does not wrap.
WRAP(pthread_create)(pthread_t* thread, const pthread_attr_t* attributes, void* (*body)(void*),
                     void* argument) noexcept -> int {
  auto* start = new (std::nothrow) ThreadStart{body, argument};
  if (start == nullptr) return EAGAIN;
  const int error = Real_pthread_create(thread, attributes, RunThreadIgnoringAccesses, start);
  if (error != 0) delete start;
  return error;
}

WRAP(grpc_call_start_batch)(grpc_call* call, const grpc_op* operations, size_t count, void* tag,
                            void* reserved)
    ->grpc_call_error {
  if (tag != nullptr) Release(tag);
  const ScopedIgnoreAccesses ignore_accesses;
  return Real_grpc_call_start_batch(call, operations, count, tag, reserved);
}

WRAP(grpc_completion_queue_next)(grpc_completion_queue* queue, gpr_timespec deadline,
                                 void* reserved)
    ->grpc_event {
  const ScopedIgnoreAccesses ignore_accesses;
  const grpc_event event = Real_grpc_completion_queue_next(queue, deadline, reserved);
  if (event.type == GRPC_OP_COMPLETE && event.tag != nullptr) Acquire(event.tag);
  return event;
}

// grpc_completion_queue_pluck runs on the thread that started the batch.
WRAP(grpc_completion_queue_pluck)(grpc_completion_queue* queue, void* tag, gpr_timespec deadline,
                                  void* reserved)
    ->grpc_event {
  const ScopedIgnoreAccesses ignore_accesses;
  return Real_grpc_completion_queue_pluck(queue, tag, deadline, reserved);
}

WRAP(grpc_call_unref)(grpc_call* call)->void {
  const ScopedIgnoreAccesses ignore_accesses;
  Real_grpc_call_unref(call);
}

WRAP(grpc_call_cancel)(grpc_call* call, void* reserved)->grpc_call_error {
  const ScopedIgnoreAccesses ignore_accesses;
  return Real_grpc_call_cancel(call, reserved);
}

// Messages of different calls can share a slice, whose reference count is not instrumented.
WRAP(grpc_byte_buffer_destroy)(grpc_byte_buffer* buffer)->void {
  const ScopedIgnoreAccesses ignore_accesses;
  Real_grpc_byte_buffer_destroy(buffer);
}

// These two may already read from the socket, and allocate for the first call.
WRAP(grpc_server_add_channel_from_fd)(grpc_server* server, int fd,
                                      grpc_server_credentials* credentials)
    ->void {
  const ScopedIgnoreAccesses ignore_accesses;
  Real_grpc_server_add_channel_from_fd(server, fd, credentials);
}

WRAP(grpc_channel_create_from_fd)(const char* target, int fd, grpc_channel_credentials* credentials,
                                  const grpc_channel_args* arguments)
    ->grpc_channel* {
  const ScopedIgnoreAccesses ignore_accesses;
  return Real_grpc_channel_create_from_fd(target, fd, credentials, arguments);
}

}  // namespace paddock::tsan
