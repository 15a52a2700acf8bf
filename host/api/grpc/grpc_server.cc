#include "host/api/grpc/grpc_server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_posix.h>
#include <spdlog/spdlog.h>

#include "common/base/files.h"
#include "common/base/grpc_status.h"
#include "proto/farm.grpc.pb.h"

namespace paddock {

// StreamedUnaryService lets a handler authenticate before it reads the request, so an
// unauthenticated request is never parsed: a parsed message can be hundreds of times larger than
// its encoding.
class GrpcServer::Service final : public Farm::StreamedUnaryService {
 public:
  using Context = grpc::ServerContext;

  Service(const FarmApi* api, bool is_owner_service)
      : api_(api), is_owner_service_(is_owner_service) {
    builder.RegisterService(this);
    builder.SetMaxReceiveMessageSize(64 << 20);  // enough for the largest job request
    builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 4);
    builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMaxConcurrentCalls));
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  }
  ~Service() override {
    if (server) server->Shutdown(std::chrono::system_clock::now());
  }

#define PADDOCK_GRPC_CALL(name, Request, Reply, role)                                              \
  grpc::Status Streamed##name(Context* context, grpc::ServerUnaryStreamer<Request, Reply>* stream) \
      override {                                                                                   \
    return ServeUnaryCall(&FarmApi::name, #name, Token::role, *context, stream);                   \
  }
  PADDOCK_UNARY_CALLS(PADDOCK_GRPC_CALL)
#undef PADDOCK_GRPC_CALL

  grpc::Status Upload(Context* context, grpc::ServerReader<UploadChunk>* reader,
                      FileRef* reply) override {
    return RunAuthenticated(*context, Token::SUBMIT, [&](const Caller& caller) -> absl::Status {
      ASSIGN_OR_RETURN(const std::unique_ptr<BlobWriter> blob_writer, api_->BeginUpload(caller));
      for (UploadChunk chunk; reader->Read(&chunk);) {
        RETURN_IF_ERROR(api_->CheckTransfer(caller, /*check_free_space=*/true));
        RETURN_IF_ERROR(
            WithContext("the daemon cannot store the file", blob_writer->Append(chunk.data())));
      }
      if (context->IsCancelled()) return absl::CancelledError("the upload was interrupted");
      ASSIGN_OR_RETURN(*reply, api_->FinishUpload(caller, blob_writer.get()));
      return absl::OkStatus();
    });
  }

  grpc::Status Download(Context* context, const FileRef* file,
                        grpc::ServerWriter<UploadChunk>* writer) override {
    return RunAuthenticated(*context, Token::VIEW, [&](const Caller& caller) -> absl::Status {
      ASSIGN_OR_RETURN(const std::filesystem::path path, api_->FindDownload(caller, *file));
      absl::Status transfer_status;
      RETURN_IF_ERROR(ForEachChunk(path, [&](std::string data) {
        UploadChunk chunk;
        chunk.set_data(std::move(data));
        transfer_status = api_->CheckTransfer(caller, /*check_free_space=*/false);
        return transfer_status.ok() && writer->Write(chunk);
      }));
      return transfer_status;
    });
  }

  grpc::Status Watch(Context* context, const WatchRequest* request,
                     grpc::ServerWriter<JobUpdate>* writer) override {
    return RunAuthenticated(*context, Token::VIEW, [&](const Caller& caller) -> absl::Status {
      ASSIGN_OR_RETURN(JobReader reader, api_->Watch(caller, *request));
      while (true) {
        ASSIGN_OR_RETURN(const std::optional<JobUpdate> update, reader.ReadNextUpdate());
        if (!update || !writer->Write(*update)) return absl::OkStatus();
      }
    });
  }

  grpc::ServerBuilder builder;
  std::unique_ptr<grpc::Server> server;

 private:
  static constexpr int kMaxConcurrentCalls = 1000;

  template <typename Request, typename Reply>
  grpc::Status ServeUnaryCall(absl::StatusOr<Reply> (FarmApi::*method)(const Caller&,
                                                                       const Request&) const,
                              const char* name, Token::Role role, const Context& context,
                              grpc::ServerUnaryStreamer<Request, Reply>* stream) const {
    return RunAuthenticated(context, role, [&](const Caller& caller) -> absl::Status {
      Request request;
      Reply reply;
      if (!stream->Read(&request))
        return absl::InvalidArgumentError("cannot read the request message");
      RETURN_IF_ERROR(
          api_->HandleUnaryCall(method, name, role, caller.credentials, request, &reply));
      stream->WriteLast(reply, {});
      return absl::OkStatus();
    });
  }

  Credentials GetCredentials(const Context& context) const {
    const auto get_metadata = [&](const char* key) {
      const auto found = context.client_metadata().find(key);
      if (found == context.client_metadata().end()) return std::string();
      return std::string(found->second.data(), found->second.size());
    };
    return {is_owner_service_, get_metadata("authorization"), get_metadata("paddock-project")};
  }

  grpc::Status RunAuthenticated(const Context& context, Token::Role role,
                                const std::function<absl::Status(const Caller&)>& call) const {
    const absl::StatusOr<Caller> caller = api_->Authenticate(GetCredentials(context), role);
    return ToGrpc(caller.ok() ? call(*caller) : caller.status());
  }

  const FarmApi* const api_;
  const bool is_owner_service_;
};

GrpcServer::GrpcServer(const FarmApi* api) : api_(api) {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  owner_service_ = std::make_unique<Service>(api, /*is_owner_service=*/true);
  owner_service_->server = owner_service_->builder.BuildAndStart();
}

GrpcServer::~GrpcServer() = default;

void GrpcServer::Serve(UniqueFd connection) {
  grpc::AddInsecureChannelFromFd(owner_service_->server.get(), connection.Release());
}

absl::Status GrpcServer::Listen(const Config& config) {
  std::shared_ptr<grpc::ServerCredentials> credentials = grpc::InsecureServerCredentials();
  if (!config.tls_cert.empty()) {
    grpc::SslServerCredentialsOptions options;
    auto& pair = options.pem_key_cert_pairs.emplace_back();
    ASSIGN_OR_RETURN(pair.private_key, ReadFile(config.tls_key));
    ASSIGN_OR_RETURN(pair.cert_chain, ReadFile(config.tls_cert));
    credentials = grpc::SslServerCredentials(options);
  }
  network_service_ = std::make_unique<Service>(api_, /*is_owner_service=*/false);
  int port = 0;
  network_service_->builder.AddListeningPort(config.listen, credentials, &port);
  network_service_->server = network_service_->builder.BuildAndStart();
  if (!network_service_->server || port == 0) {
    return absl::FailedPreconditionError(
        "cannot listen on " + config.listen +
        ": check that the port is available and that tls-cert and tls-key are PEM files");
  }
  spdlog::info("gRPC listens on port {}", port);
  return absl::OkStatus();
}

}  // namespace paddock
