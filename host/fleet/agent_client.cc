#include "host/fleet/agent_client.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <grpcpp/create_channel_posix.h>

#include <asio/post.hpp>
#include <set>
#include <thread>

#include "common/base/blob_writer.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/case/plan_error.h"
#include "host/fleet/paced_sender.h"
#include "proto/agent.grpc.pb.h"

namespace paddock {
namespace {

using std::chrono::seconds;

constexpr size_t kMaxHelloBytes = 64 << 10;
// Added to the case's timeout, which the agent enforces.
constexpr seconds kDeadlineMargin(60);

// Assumes a throughput of at least 100 kB/s.
seconds ComputeTransferTimeout(const FileRef& file) {
  return kDeadlineMargin + seconds(static_cast<int64_t>(file.size_bytes() / 100e3));
}

// The completion queue tag for one outstanding gRPC operation.
class Operation {
 public:
  void Complete(bool ok) {
    result_ = ok;
    done_.NotifyAll();
  }
  Task<bool> Wait() {
    while (!result_) co_await done_.WaitUntil(Clock::time_point::max());
    co_return *std::exchange(result_, std::nullopt);
  }

 private:
  std::optional<bool> result_;
  Notifier done_;
};

}  // namespace

struct CallQueue::Impl {
  Loop* loop = nullptr;
  grpc::CompletionQueue queue;
  std::thread thread;
};

CallQueue::CallQueue(Loop* loop) : impl_(std::make_unique<Impl>()) {
  impl_->loop = loop;
  impl_->thread = std::thread([loop, queue = &impl_->queue] {
    void* tag = nullptr;
    for (bool ok = false; queue->Next(&tag, &ok);) {
      asio::post(loop->context(), [tag, ok] { static_cast<Operation*>(tag)->Complete(ok); });
    }
  });
}

CallQueue::~CallQueue() {
  impl_->queue.Shutdown();
  impl_->thread.join();
}

struct AgentClient::Impl {
  CallQueue::Impl* call_queue = nullptr;
  std::unique_ptr<Agent::Stub> stub;
  SocketConnector connector;
  std::set<grpc::ClientContext*> calls;
  std::function<void()> on_close;
  Clock::time_point last_activity_time = Clock::now();
  bool closed = false;
};

// One gRPC call, which AgentClient::Close can cancel.
class AgentClient::Call {
 public:
  Call(AgentClient* client, Clock::duration timeout) : client_(client) {
    context.set_deadline(std::chrono::system_clock::now() + timeout);
    client_->impl_->calls.insert(&context);
    if (client_->closed()) context.TryCancel();
  }
  Call(const Call&) = delete;
  ~Call() { client_->impl_->calls.erase(&context); }

  grpc::CompletionQueue* queue() const { return &client_->impl_->call_queue->queue; }
  void RecordActivity() const { client_->RecordActivity(); }

  absl::Status GetStatus() {
    if (status.ok()) RecordActivity();
    if (status.error_code() == grpc::UNAVAILABLE) client_->Close();
    if (!status.ok() && client_->closed()) {
      return WithPlanErrorCause(PlanError::CONNECTION_LOST,
                                absl::UnavailableError("the connection to the agent was lost"));
    }
    // gRPC cancels the calls of a server that shuts down.
    const absl::Status decoded = DecodePlanStatus(status);
    return absl::IsCancelled(decoded) ? WithPlanErrorCause(PlanError::STOPPED, decoded) : decoded;
  }

  grpc::ClientContext context;
  grpc::Status status;
  Operation operation;

 private:
  AgentClient* const client_;
};

AgentClient::AgentClient() : impl_(std::make_unique<Impl>()) {}

AgentClient::AgentClient(CallQueue* queue, UniqueFd stream, SocketConnector connector)
    : AgentClient() {
  impl_->connector = std::move(connector);
  grpc::ChannelArguments arguments;
  // Bandwidth-delay probes would wake the device during a measurement.
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  arguments.SetInt(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 1 << 20);
  impl_->call_queue = queue->impl_.get();
  impl_->stub =
      Agent::NewStub(grpc::CreateCustomInsecureChannelFromFd("agent", stream.Release(), arguments));
}

AgentClient::~AgentClient() = default;

void AgentClient::Close() {
  if (std::exchange(impl_->closed, true)) return;
  for (grpc::ClientContext* context : impl_->calls) context->TryCancel();
  if (impl_->on_close) impl_->on_close();
}

bool AgentClient::closed() const { return impl_->closed; }
void AgentClient::OnClose(std::function<void()> listener) { impl_->on_close = std::move(listener); }
void AgentClient::RecordActivity() { impl_->last_activity_time = Clock::now(); }
Clock::time_point AgentClient::last_activity_time() const { return impl_->last_activity_time; }

template <typename Reply, typename Request, typename Method>
Task<absl::StatusOr<Reply>> AgentClient::CallUnary(Method method, const Request& request,
                                                   Clock::duration timeout) {
  Call call(this, timeout);
  Reply reply;
  const auto reader = (*impl_->stub.*method)(&call.context, request, call.queue());
  reader->Finish(&reply, &call.status, &call.operation);
  co_await call.operation.Wait();
  CO_RETURN_IF_ERROR(call.GetStatus());
  co_return reply;
}

Task<absl::StatusOr<HelloReply>> AgentClient::Hello() {
  absl::StatusOr<HelloReply> hello = co_await CallUnary<HelloReply>(
      &Agent::Stub::AsyncHello, HelloRequest::default_instance(), kRpcTimeout);
  CO_RETURN_IF_ERROR(hello.status());
  const std::string& id = hello->device().id();
  if (hello->ByteSizeLong() > kMaxHelloBytes || id.size() != 12 ||
      id.find_first_not_of("0123456789abcdef") != std::string::npos) {
    co_return absl::DataLossError(fmt::format(
        "invalid Hello reply: device id \"{}\" must be 12 hexadecimal digits, and size "
        "{} must be at most {} bytes; restart the device",
        EscapeControlCharacters(id.substr(0, 64)), hello->ByteSizeLong(), kMaxHelloBytes));
  }
  co_return hello;
}

Task<absl::StatusOr<DeviceCapture>> AgentClient::Capture() {
  return CallUnary<DeviceCapture>(&Agent::Stub::AsyncCapture, HelloRequest::default_instance(),
                                  seconds(30));
}

Task<absl::StatusOr<DeviceVitals>> AgentClient::Ping(const PingRequest& request) {
  co_return co_await CallUnary<DeviceVitals>(&Agent::Stub::AsyncPing, request, kRpcTimeout);
}

Task<absl::Status> AgentClient::Cancel(std::string plan_id) {
  CancelPlanRequest request;
  request.set_plan_id(plan_id);
  const auto reply = co_await CallUnary<AgentAck>(&Agent::Stub::AsyncCancel, request, seconds(2));
  co_return reply.status();
}

Task<absl::Status> AgentClient::Quit() {
  const QuitRequest request;
  const auto reply = co_await CallUnary<AgentAck>(&Agent::Stub::AsyncQuit, request, kRpcTimeout);
  co_return reply.status();
}

Task<absl::Status> AgentClient::Put(const FileRef& file, std::filesystem::path source,
                                    const ProgressCallback& progress) {
  CO_ASSIGN_OR_RETURN(const UniqueFd fd, OpenFile(source, O_RDONLY));
  PutRequest request;
  *request.mutable_file() = file;
  request.set_socket("paddock-file-" + GenerateRandomHex(8));
  Call call(this, ComputeTransferTimeout(file));
  const auto reader = impl_->stub->AsyncPut(&call.context, request, call.queue(), &call.operation);
  bool is_stream_open = co_await call.operation.Wait();

  std::optional<PacedSender> sender;
  PutProgress put_progress;
  const auto send_window = [&] {
    return sender->SendAvailableWindow(put_progress.received_bytes());
  };
  absl::Status stop_status;
  while (is_stream_open && stop_status.ok()) {
    reader->Read(&put_progress, &call.operation);
    is_stream_open = co_await call.operation.Wait();
    if (!is_stream_open) break;
    call.RecordActivity();
    if (!sender) {
      absl::StatusOr<UniqueFd> stream = co_await impl_->connector(request.socket());
      if (!stream.ok()) {
        stop_status = MakePlanError(PlanError::CONNECTION_LOST, GetMessage(stream.status()));
        break;
      }
      sender.emplace(fd.get(), static_cast<uint64_t>(file.size_bytes()), *std::move(stream));
    }
    stop_status = co_await impl_->call_queue->loop->Offload(send_window);
    if (!progress(put_progress.received_bytes()))
      stop_status = MakePlanError(PlanError::STOPPED, "cancelled");
  }
  if (!stop_status.ok()) call.context.TryCancel();
  reader->Finish(&call.status, &call.operation);
  co_await call.operation.Wait();
  co_return stop_status.ok() ? call.GetStatus() : stop_status;
}

Task<absl::Status> AgentClient::Get(const FileRef& file, BlobWriter* target,
                                    const ProgressCallback& progress) {
  Call call(this, ComputeTransferTimeout(file));
  const auto reader = impl_->stub->AsyncGet(&call.context, file, call.queue(), &call.operation);
  bool is_stream_open = co_await call.operation.Wait();
  absl::Status stop_status;
  FileChunk chunk;
  const auto append_chunk = [&] { return target->Append(chunk.data()); };
  while (is_stream_open && stop_status.ok()) {
    reader->Read(&chunk, &call.operation);
    is_stream_open = co_await call.operation.Wait();
    if (!is_stream_open) break;
    call.RecordActivity();
    stop_status = co_await impl_->call_queue->loop->Offload(append_chunk);
    if (static_cast<double>(target->size_bytes()) > file.size_bytes()) {
      stop_status = MakePlanError(
          PlanError::CASE_REJECTED,
          fmt::format("the device sent more than the file's size of {} bytes", file.size_bytes()));
    }
    if (!progress(target->size_bytes()))
      stop_status = MakePlanError(PlanError::STOPPED, "cancelled");
  }
  if (!stop_status.ok()) call.context.TryCancel();
  reader->Finish(&call.status, &call.operation);
  co_await call.operation.Wait();
  co_return stop_status.ok() ? call.GetStatus() : stop_status;
}

Task<absl::Status> AgentClient::Run(const RunRequest& request, const BatchHandler& handle_batch) {
  Call call(this,
            kDeadlineMargin + seconds(static_cast<int64_t>(request.plan().case_().timeout_s())));
  const auto reader = impl_->stub->AsyncRun(&call.context, request, call.queue(), &call.operation);
  bool is_stream_open = co_await call.operation.Wait();
  absl::Status stop_status;
  while (is_stream_open && stop_status.ok()) {
    EventBatch batch;
    reader->Read(&batch, &call.operation);
    is_stream_open = co_await call.operation.Wait();
    if (!is_stream_open) break;
    call.RecordActivity();
    stop_status = co_await handle_batch(batch);
    // The status arrives with the last batch, so skip the final read and its thread switch.
    is_stream_open = batch.events().empty() || !batch.events().rbegin()->has_ended();
  }
  if (!stop_status.ok()) call.context.TryCancel();
  reader->Finish(&call.status, &call.operation);
  co_await call.operation.Wait();
  co_return stop_status.ok() ? call.GetStatus() : stop_status;
}

}  // namespace paddock
