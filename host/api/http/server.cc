#include "host/api/http/server.h"

#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <microhttpd.h>
#include <netdb.h>

#include <array>

#include "common/base/files.h"
#include "host/base/address.h"

namespace paddock {
namespace {

constexpr unsigned kMaxConnections = 1000;
constexpr unsigned kConnectionIdleTimeoutS = 30;
constexpr size_t kConnectionBufferBytes = 128 << 10;  // per connection; also limits the header size

struct OpenStream {
  HttpReply::Stream read_chunk;
  std::string chunk;
  size_t sent_bytes = 0;
};

ssize_t ReadStream(void* context, uint64_t /*position*/, char* buffer, size_t capacity) {
  auto* stream = static_cast<OpenStream*>(context);
  if (stream->sent_bytes == stream->chunk.size()) {
    stream->chunk = stream->read_chunk();
    stream->sent_bytes = 0;
  }
  if (stream->chunk.empty()) return MHD_CONTENT_READER_END_OF_STREAM;
  const size_t size = stream->chunk.copy(buffer, capacity, stream->sent_bytes);
  stream->sent_bytes += size;
  return static_cast<ssize_t>(size);
}

MHD_Response* CreateResponse(HttpReply& reply) {
  if (reply.stream) {
    return MHD_create_response_from_callback(
        MHD_SIZE_UNKNOWN, kConnectionBufferBytes / 4, ReadStream,
        new OpenStream{std::move(reply.stream)},
        [](void* stream) { delete static_cast<OpenStream*>(stream); });
  }
  if (reply.file.empty()) {
    return MHD_create_response_from_buffer(reply.body.size(), reply.body.data(),
                                           MHD_RESPMEM_MUST_COPY);
  }
  absl::StatusOr<UniqueFd> file = OpenFile(reply.file, O_RDONLY);
  struct stat info{};
  if (!file.ok() || fstat(file->get(), &info) != 0) return nullptr;
  return MHD_create_response_from_fd64(info.st_size, file->Release());
}

MHD_Result SendReply(MHD_Connection* connection, HttpReply reply) {
  MHD_Response* response = CreateResponse(reply);
  if (response == nullptr) return MHD_NO;
  MHD_add_response_header(response, "Content-Type", reply.media_type.c_str());
  MHD_add_response_header(response, "Cache-Control", "no-store");
  MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
  MHD_add_response_header(response, "Referrer-Policy", "no-referrer");
  MHD_add_response_header(
      response, "Content-Security-Policy",
      "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'");
  if (reply.status == MHD_HTTP_UNAUTHORIZED)
    MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
  const MHD_Result queue_result = MHD_queue_response(connection, reply.status, response);
  MHD_destroy_response(response);
  return queue_result;
}

MHD_Result AddHeaderOrQueryParameter(void* context, MHD_ValueKind kind, const char* name,
                                     const char* value) {
  auto* request = static_cast<HttpRequest*>(context);
  if (value == nullptr) value = "";
  if (kind == MHD_HEADER_KIND) {
    request->headers[absl::AsciiStrToLower(name)] = value;
  } else if (*name != '\0') {
    request->query.emplace(name, value);
  }
  return MHD_YES;
}

// Called once after the headers, once for each chunk of the body, and once at the end of the body.
MHD_Result HandleRequest(void* server_context, MHD_Connection* connection, const char* path,
                         const char* method, const char* /*version*/, const char* data,
                         size_t* size, void** state) {
  auto* handler = static_cast<HttpRequestHandler*>(*state);
  if (handler == nullptr) {
    HttpRequest request{method, path};
    MHD_get_connection_values(connection, MHD_HEADER_KIND, AddHeaderOrQueryParameter, &request);
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, AddHeaderOrQueryParameter,
                              &request);
    *state = handler = new HttpRequestHandler(*static_cast<HttpServerContext*>(server_context),
                                              std::move(request));
    std::optional<HttpReply> rejection = handler->GetRejection();
    return rejection ? SendReply(connection, *std::move(rejection)) : MHD_YES;
  }
  if (*size == 0) return SendReply(connection, handler->BuildReply());
  // A reply cannot be sent in the middle of a body, so an oversized body closes the connection.
  return handler->AppendBody({data, std::exchange(*size, 0)}) ? MHD_YES : MHD_NO;
}

void DestroyRequestHandler(void* /*server_context*/, MHD_Connection* /*connection*/, void** state,
                           MHD_RequestTerminationCode /*reason*/) {
  delete static_cast<HttpRequestHandler*>(std::exchange(*state, nullptr));
}

}  // namespace

absl::StatusOr<std::string> StartHttpServer(const Config& config,
                                            HttpServerContext* server_context) {
  ASSIGN_OR_RETURN(Address address,
                   Address::Parse(config.http.empty() ? "127.0.0.1:0" : config.http));
  server_context->is_plaintext = config.http.empty() || config.tls_cert.empty();
  addrinfo* resolved = nullptr;
  if (getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), nullptr, &resolved) !=
      0) {
    return absl::InvalidArgumentError("http: cannot resolve the address " + address.host);
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> address_info(resolved, freeaddrinfo);
  unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD;
  if (address_info->ai_family == AF_INET6) flags |= MHD_USE_DUAL_STACK;

  static std::string key;
  static std::string certificate;
  std::array<MHD_OptionItem, 3> tls_options{};
  if (!server_context->is_plaintext) {
    ASSIGN_OR_RETURN(key, ReadFile(config.tls_key));
    ASSIGN_OR_RETURN(certificate, ReadFile(config.tls_cert));
    tls_options = {{{MHD_OPTION_HTTPS_MEM_KEY, 0, key.data()},
                    {MHD_OPTION_HTTPS_MEM_CERT, 0, certificate.data()}}};
    flags |= MHD_USE_TLS;
  }
  static MHD_Daemon* daemon = nullptr;
  daemon = MHD_start_daemon(
      flags, address.port, nullptr, nullptr, HandleRequest, server_context, MHD_OPTION_SOCK_ADDR,
      address_info->ai_addr, MHD_OPTION_NOTIFY_COMPLETED, DestroyRequestHandler, nullptr,
      MHD_OPTION_CONNECTION_LIMIT, kMaxConnections, MHD_OPTION_CONNECTION_TIMEOUT,
      kConnectionIdleTimeoutS, MHD_OPTION_CONNECTION_MEMORY_LIMIT, kConnectionBufferBytes,
      MHD_OPTION_ARRAY, tls_options.data(), MHD_OPTION_END);
  if (daemon == nullptr) {
    return absl::FailedPreconditionError(
        "cannot serve HTTP on " + config.http +
        ": check that the port is available and that tls-cert and tls-key are PEM files");
  }
  if (address.host == "0.0.0.0" || address.host == "::") address.host = GetMachineName();
  const bool needs_brackets = address.host.contains(':');
  return fmt::format("{}://{}:{}/", server_context->is_plaintext ? "http" : "https",
                     needs_brackets ? "[" + address.host + "]" : address.host,
                     MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
}

}  // namespace paddock
