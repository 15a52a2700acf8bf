#include "host/client/farm_client.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>
#include <google/protobuf/descriptor.pb.h>
#include <grpc/grpc.h>
#include <grpc/support/log.h>
#include <grpcpp/completion_queue.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/create_channel_posix.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/support/channel_arguments.h>

#include <chrono>

#include "common/base/files.h"
#include "common/base/grpc_status.h"
#include "host/base/address.h"
#include "host/client/daemon_start.h"
#include "proto/farm.grpc.pb.h"

namespace paddock::cli {
namespace {

using std::chrono::seconds;

constexpr seconds kRpcTimeout{20};
// For calls that wait for devices to be discovered, or for a large file to reach the disk.
constexpr seconds kLongRpcTimeout{90};
constexpr std::chrono::milliseconds kTickInterval{25};

// One asynchronous RPC, with at most one pending operation.
class Call {
 public:
  Call(const std::string& token, const std::string& project) {
    if (!token.empty()) context.AddMetadata("authorization", "Bearer " + token);
    if (!project.empty()) context.AddMetadata("paddock-project", project);
  }
  Call(const Call&) = delete;
  ~Call() {
    queue.Shutdown();
    void* tag = nullptr;
    for (bool ok = false; queue.Next(&tag, &ok);) {
    }
  }

  // Waits for the pending operation and returns whether it succeeded. Cancels the RPC after
  // `timeout`, or when `tick` returns false. The timeout is measured in polling intervals instead
  // of elapsed time, so that a suspended CLI does not report the daemon as unresponsive.
  bool AwaitOperation(seconds timeout, const std::function<bool()>& tick = nullptr) {
    void* tag = nullptr;
    bool ok = false;
    auto remaining_ticks = timeout / kTickInterval;
    while (queue.AsyncNext(&tag, &ok, std::chrono::system_clock::now() + kTickInterval) ==
           grpc::CompletionQueue::TIMEOUT) {
      if (--remaining_ticks == 0) expired_timeout = timeout;
      if (remaining_ticks == 0 || (tick && !tick())) context.TryCancel();
    }
    return ok;
  }

  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  grpc::Status status;
  seconds expired_timeout{0};  // 0 unless an operation timed out
};

std::string GetEnvironmentSetting(const char* variable) {
  const char* value = std::getenv(variable);
  return std::string(absl::StripAsciiWhitespace(value == nullptr ? "" : value));
}

// Uses TLS for every non-loopback address, so that a token is never sent over a network in
// plaintext.
absl::StatusOr<std::shared_ptr<grpc::Channel>> CreateRemoteChannel(
    const std::string& server, grpc::ChannelArguments arguments) {
  absl::string_view target = server;
  const bool has_https_scheme = absl::ConsumePrefix(&target, "https://");
  const std::string host_and_port(absl::StripSuffix(target, "/"));
  const absl::StatusOr<Address> address = Address::Parse(host_and_port);
  RETURN_IF_ERROR(WithContext("--server", address.status()));
  std::shared_ptr<grpc::ChannelCredentials> credentials = grpc::InsecureChannelCredentials();
  const std::string ca_path = GetEnvironmentSetting("PADDOCK_CA");
  if (has_https_scheme || !ca_path.empty() || !address->IsLoopback()) {
    grpc::SslCredentialsOptions options;
    if (!ca_path.empty()) {
      ASSIGN_OR_RETURN(options.pem_root_certs, ReadFile(ca_path));
    }
    credentials = grpc::SslCredentials(options);
  }
  if (address->IsLoopback()) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  return grpc::CreateCustomChannel("dns:///" + host_and_port, credentials, arguments);
}

class GrpcFarmClient final : public FarmClient {
 public:
  explicit GrpcFarmClient(StateDirectory home) : home_(std::move(home)) {}

  absl::Status Connect() {
    if (stub_) return absl::OkStatus();
    for (const std::string* value : {&token_, &project_}) {
      if (std::ranges::all_of(*value, absl::ascii_isgraph)) continue;
      return absl::InvalidArgumentError(
          "PADDOCK_TOKEN and the project name must contain only ASCII characters and no spaces");
    }
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(-1);
    if (server_.empty()) {
      ASSIGN_OR_RETURN(UniqueFd socket,
                       ConnectToDaemon(home_, GetExecutablePath().parent_path() / "paddockd"));
      grpc_init();  // No matching grpc_shutdown: it would only delay the exit.
      channel_ = grpc::CreateCustomInsecureChannelFromFd("paddockd", socket.Release(), arguments);
    } else {
      // Discard gRPC's log, because the RPC status reports the same errors.
      gpr_set_log_function([](gpr_log_func_args*) {});
      grpc_init();
      ASSIGN_OR_RETURN(channel_, CreateRemoteChannel(server_, arguments));
    }
    stub_ = Farm::NewStub(channel_);
    return absl::OkStatus();
  }

  absl::StatusOr<FileRef> Upload(const ChunkSource& next_chunk) override {
    RETURN_IF_ERROR(Connect());
    Call call(token_, project_);
    FileRef stored;
    const auto stream = stub_->AsyncUpload(&call.context, &stored, &call.queue, &call);
    absl::Status read_status;
    for (bool has_more_data = true; call.AwaitOperation(kRpcTimeout) && has_more_data;) {
      absl::StatusOr<std::string> data = next_chunk();
      if (!data.ok()) {
        read_status = data.status();
        call.context.TryCancel();
        break;
      }
      has_more_data = !data->empty();
      UploadChunk chunk;
      chunk.set_data(*std::move(data));
      has_more_data ? stream->Write(chunk, &call) : stream->WritesDone(&call);
    }
    stream->Finish(&call.status, &call);
    call.AwaitOperation(kLongRpcTimeout);
    RETURN_IF_ERROR(read_status);
    RETURN_IF_ERROR(GetCallStatus(call));
    return stored;
  }

  absl::Status Download(const FileRef& file, const ChunkSink& write_chunk) override {
    RETURN_IF_ERROR(Connect());
    Call call(token_, project_);
    const auto stream = stub_->AsyncDownload(&call.context, file, &call.queue, &call);
    absl::Status write_status;
    for (bool is_stream_open = call.AwaitOperation(kRpcTimeout);
         is_stream_open && write_status.ok();) {
      UploadChunk chunk;
      stream->Read(&chunk, &call);
      is_stream_open = call.AwaitOperation(kRpcTimeout);
      if (is_stream_open) write_status = write_chunk(chunk.data());
    }
    if (!write_status.ok()) call.context.TryCancel();
    stream->Finish(&call.status, &call);
    call.AwaitOperation(kRpcTimeout);
    RETURN_IF_ERROR(write_status);
    return GetCallStatus(call);
  }

  absl::Status Watch(const WatchRequest& request, const Watcher& watcher) override {
    RETURN_IF_ERROR(Connect());
    Call call(token_, project_);
    bool should_continue = true;
    const auto poll_watcher = [&] { return should_continue = should_continue && watcher(nullptr); };
    const auto stream = stub_->AsyncWatch(&call.context, request, &call.queue, &call);
    for (bool is_stream_open = call.AwaitOperation(kRpcTimeout, poll_watcher);
         is_stream_open && should_continue;) {
      JobUpdate update;
      stream->Read(&update, &call);
      is_stream_open = call.AwaitOperation(kRpcTimeout, poll_watcher);
      if (is_stream_open && should_continue) should_continue = watcher(&update);
    }
    if (!should_continue) call.context.TryCancel();
    stream->Finish(&call.status, &call);
    call.AwaitOperation(kRpcTimeout);
    return should_continue ? GetCallStatus(call) : absl::OkStatus();
  }

 private:
  using Message = google::protobuf::Message;

  // Retries an idempotent method once, because the daemon may have been shutting down.
  absl::Status InvokeMethod(const std::string& method, const Message& request,
                            Message* reply) override {
    absl::Status status = InvokeMethodOnce(method, request, reply);
    if (!absl::IsUnavailable(status)) return status;
    const auto* descriptor =
        WatchRequest::descriptor()->file()->service(0)->FindMethodByName(method);
    if (!descriptor->options().has_idempotency_level()) return status;
    return InvokeMethodOnce(method, request, reply);
  }

  absl::Status InvokeMethodOnce(const std::string& method, const Message& request, Message* reply) {
    RETURN_IF_ERROR(Connect());
    Call call(token_, project_);
    const std::string path = fmt::format("/{}/{}", Farm::service_full_name(), method);
    const auto reader = grpc::TemplatedGenericStub<Message, Message>(channel_).PrepareUnaryCall(
        &call.context, path, request, &call.queue);
    reader->StartCall();
    reader->Finish(reply, &call.status, &call);
    call.AwaitOperation(kLongRpcTimeout);
    return GetCallStatus(call);
  }

  absl::Status GetCallStatus(const Call& call) {
    absl::Status status = FromGrpc(call.status);
    if (status.ok()) return absl::OkStatus();
    const bool is_disconnected = absl::IsUnavailable(status) || absl::IsCancelled(status);
    if (!server_.empty() && is_disconnected) {
      stub_.reset();
      return absl::UnavailableError(fmt::format(
          "cannot reach the daemon at {} ({}): check the address. For TLS, prefix it with "
          "https://, and set PADDOCK_CA to the certificate file of a private CA",
          server_, call.expired_timeout.count() != 0 ? "no response" : GetMessage(status)));
    }
    if (call.expired_timeout.count() != 0) {
      return absl::DeadlineExceededError(fmt::format(
          "the daemon has not responded for {} s: see {}, and kill the process whose id "
          "is in {}",
          call.expired_timeout.count(), home_.GetLogPath().string(), home_.GetLockPath().string()));
    }
    if (!is_disconnected) return status;
    stub_.reset();
    return absl::UnavailableError(fmt::format("lost the connection to the daemon ({}): see {}",
                                              GetMessage(status), home_.GetLogPath().string()));
  }

  StateDirectory home_;
  const std::string server_ = GetEnvironmentSetting("PADDOCK_SERVER");
  const std::string token_ = GetEnvironmentSetting("PADDOCK_TOKEN");
  const std::string project_ = GetEnvironmentSetting("PADDOCK_PROJECT");
  std::shared_ptr<grpc::Channel> channel_;
  std::unique_ptr<Farm::Stub> stub_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<FarmClient>> ConnectToFarm() {
  absl::StatusOr<StateDirectory> home = StateDirectory::Open();
  if (!home.ok()) return absl::InternalError(GetMessage(home.status()));
  auto client = std::make_unique<GrpcFarmClient>(*std::move(home));
  RETURN_IF_ERROR(client->Connect());
  return client;
}

}  // namespace paddock::cli
