#pragma once

#include <atomic>
#include <memory>

#include "host/api/http/routes.h"

namespace paddock {

// State shared by all requests of one HTTP server.
struct HttpServerContext {
  const FarmApi* api = nullptr;
  std::filesystem::path web_directory;
  bool is_plaintext = true;  // no TLS, which implies a loopback address
  mutable std::atomic<int> open_stream_count = 0;
};

struct HttpRequest {
  std::string method;
  std::string path;
  Parameters query;
  std::map<std::string, std::string> headers;  // keyed by lowercase name
};

struct HttpReply {
  // Returns the next chunk, or an empty string at the end of the stream. May block.
  using Stream = std::function<std::string()>;

  unsigned status = 200;
  std::string media_type = "application/json";
  // Only one of these three fields is set.
  std::string body;
  std::filesystem::path file;
  Stream stream;
};

// Handles one request from its headers to its reply, independently of the HTTP library.
class HttpRequestHandler {
 public:
  HttpRequestHandler(const HttpServerContext& server_context, HttpRequest request);

  // Returns an error reply if the request was rejected. The body must then not be read.
  std::optional<HttpReply> GetRejection() const;
  // Appends `data` to the request body. After an error, discards up to kMaxBodyBytes so that the
  // error response can be sent. Returns false if the connection must be closed.
  bool AppendBody(std::string_view data);
  HttpReply BuildReply();

 private:
  absl::Status ProcessHeaders();
  absl::StatusOr<HttpReply> ServePage() const;
  absl::StatusOr<HttpReply> CallRoute();
  absl::StatusOr<HttpReply> StartEventStream(WatchRequest watch);

  const HttpServerContext& server_context_;
  HttpRequest request_;
  const Route* route_ = nullptr;
  Caller caller_;
  std::string body_;
  size_t discarded_bytes_ = 0;
  std::unique_ptr<BlobWriter> upload_;
  absl::Status status_;
};

}  // namespace paddock
