#include "host/api/http/request_handler.h"

#include <absl/strings/numbers.h>
#include <fmt/core.h>
#include <google/protobuf/util/json_util.h>

#include <thread>

#include "common/base/files.h"
#include "host/base/address.h"
#include "host/base/json.h"

namespace paddock {
namespace {

constexpr size_t kMaxBodyBytes = 16 << 20;
constexpr int kMaxBodyObjects = 400'000;
constexpr int kMaxOpenStreams = 500;
// Without this limit, every stream would query the store whenever a case of any job finished.
constexpr std::chrono::milliseconds kMinReadInterval(100);
constexpr int64_t kKeepAliveIntervalNs = 2 * kNsPerS;

HttpReply BuildErrorReply(const absl::Status& status) {
  using enum absl::StatusCode;
  static const std::map<absl::StatusCode, unsigned> http_status_codes = {
      {kInvalidArgument, 400},   {kUnauthenticated, 401},    {kPermissionDenied, 403},
      {kNotFound, 404},          {kFailedPrecondition, 409}, {kOutOfRange, 413},
      {kResourceExhausted, 507}, {kUnavailable, 503}};
  return {.status =
              http_status_codes.contains(status.code()) ? http_status_codes.at(status.code()) : 500,
          .body = FormatJsonObject("error", GetMessage(status))};
}

absl::Status MakeBodyTooLargeError() {
  return absl::OutOfRangeError(
      "the request body exceeds 16 MiB or 400,000 JSON objects: split the job, or upload files "
      "separately");
}

// Rejects DNS rebinding and cross-site requests. This is defense in depth: such requests also lack
// a token.
absl::Status CheckHostAndOrigin(const HttpServerContext& server_context, const std::string& host,
                                const std::string& origin) {
  absl::StatusOr<Address> address = Address::Parse(host);
  if (!address.ok()) address = Address::Parse(host + ":80");
  if (server_context.is_plaintext && !(address.ok() && address->IsLoopback())) {
    return absl::PermissionDeniedError(
        "without TLS, the Host header must be a loopback address, such as localhost or 127.0.0.1");
  }
  if (origin.empty() || origin == (server_context.is_plaintext ? "http://" : "https://") + host) {
    return absl::OkStatus();
  }
  return absl::PermissionDeniedError(
      "cross-origin requests are not allowed: Origin must match Host");
}

class EventStream {
 public:
  EventStream(JobReader reader, std::atomic<int>* open_count)
      : reader_(std::move(reader)), open_count_(open_count) {
    ++*open_count_;
  }
  EventStream(const EventStream&) = delete;
  ~EventStream() { --*open_count_; }

  std::string ReadNextEvent() {
    for (const int64_t start_ns = NowNs(); !has_ended_;) {
      std::this_thread::sleep_until(next_read_time_);
      const absl::StatusOr<std::optional<JobUpdate>> update = reader_.ReadNextUpdate();
      has_ended_ = !update.ok() || !update->has_value();
      if (!update.ok())
        return fmt::format("event: error\ndata: {}\n\n", BuildErrorReply(update.status()).body);
      if (has_ended_) return "event: end\ndata: {}\n\n";
      const Job& job = (*update)->job();
      if (job.finished_at().empty() && reader_.position() >= job.result_count()) {
        next_read_time_ = std::chrono::steady_clock::now() + kMinReadInterval;
      }
      std::string json = ToJson(**update);
      if (json != last_json_) {
        last_json_ = std::move(json);
        return fmt::format("id: {}\ndata: {}\n\n", reader_.position(), last_json_);
      }
      // Send a keep-alive comment, because only a write detects a disconnected client.
      if (NowNs() - start_ns > kKeepAliveIntervalNs) return ":\n\n";
    }
    return "";
  }

 private:
  JobReader reader_;
  std::atomic<int>* const open_count_;
  std::string last_json_;
  std::chrono::steady_clock::time_point next_read_time_;
  bool has_ended_ = false;
};

}  // namespace

HttpRequestHandler::HttpRequestHandler(const HttpServerContext& server_context, HttpRequest request)
    : server_context_(server_context), request_(std::move(request)) {
  status_ = ProcessHeaders();
}

absl::Status HttpRequestHandler::ProcessHeaders() {
  auto& headers = request_.headers;
  RETURN_IF_ERROR(CheckHostAndOrigin(server_context_, headers["host"], headers["origin"]));
  const std::string& path = request_.path;
  if (path.starts_with(kApiPrefix)) {
    route_ = FindRoute(request_.method, path.substr(kApiPrefix.size()), &request_.query);
  }
  // The static pages and the OpenAPI document contain no private data, so they need no token.
  const bool is_public =
      !path.starts_with("/api/") || path == std::string(kApiPrefix) + "/openapi.json";
  if (route_ == nullptr && !(is_public && request_.method == "GET")) {
    return absl::NotFoundError(
        fmt::format("there is no {} {}: see {}/openapi.json", request_.method, path, kApiPrefix));
  }
  if (route_ == nullptr && path != "/metrics") return absl::OkStatus();

  Credentials credentials{.authorization = headers["authorization"]};
  if (const auto project = request_.query.extract("project"))
    credentials.project = project.mapped();
  ASSIGN_OR_RETURN(caller_, server_context_.api->Authenticate(
                                credentials, route_ == nullptr ? Token::VIEW : route_->role));
  if (route_ != nullptr && route_->name == "Upload") {
    ASSIGN_OR_RETURN(upload_, server_context_.api->BeginUpload(caller_));
  } else if (size_t content_length = 0;
             absl::SimpleAtoi(headers["content-length"], &content_length) &&
             content_length > kMaxBodyBytes) {
    return MakeBodyTooLargeError();
  }
  return absl::OkStatus();
}

std::optional<HttpReply> HttpRequestHandler::GetRejection() const {
  return status_.ok() ? std::nullopt : std::optional(BuildErrorReply(status_));
}

bool HttpRequestHandler::AppendBody(std::string_view data) {
  if (upload_)
    status_.Update(server_context_.api->CheckTransfer(caller_, /*check_free_space=*/true));
  if (!status_.ok()) {
    discarded_bytes_ += data.size();
  } else if (upload_) {
    status_.Update(WithContext("the daemon cannot store the file", upload_->Append(data)));
  } else if (route_ == nullptr || body_.size() + data.size() > kMaxBodyBytes) {
    status_.Update(MakeBodyTooLargeError());
  } else {
    body_ += data;
  }
  return discarded_bytes_ <= kMaxBodyBytes;
}

HttpReply HttpRequestHandler::BuildReply() {
  if (!status_.ok()) return BuildErrorReply(status_);
  absl::StatusOr<HttpReply> reply = route_ == nullptr ? ServePage() : CallRoute();
  return reply.ok() ? *std::move(reply) : BuildErrorReply(reply.status());
}

absl::StatusOr<HttpReply> HttpRequestHandler::ServePage() const {
  if (request_.path.starts_with(kApiPrefix)) return HttpReply{.body = BuildOpenApiDocument()};
  if (request_.path == "/metrics") {
    ASSIGN_OR_RETURN(std::string text, server_context_.api->ReadMetrics(caller_));
    return HttpReply{.media_type = "text/plain; version=0.0.4; charset=utf-8",
                     .body = std::move(text)};
  }
  static const std::map<std::string, std::string> media_types = {
      {".html", "text/html; charset=utf-8"},
      {".js", "text/javascript; charset=utf-8"},
      {".css", "text/css; charset=utf-8"},
      {".svg", "image/svg+xml"}};
  const std::string name = request_.path.size() <= 1 ? "index.html" : request_.path.substr(1);
  const std::filesystem::path file = server_context_.web_directory / name;
  std::error_code error;
  if (!IsFileName(name) || !media_types.contains(file.extension()) ||
      !is_regular_file(file, error)) {
    return absl::NotFoundError("there is no such page");
  }
  return HttpReply{.media_type = media_types.at(file.extension()), .file = file};
}

absl::StatusOr<HttpReply> HttpRequestHandler::CallRoute() {
  if (upload_) {
    ASSIGN_OR_RETURN(FileRef file, server_context_.api->FinishUpload(caller_, upload_.get()));
    // If the request gives a file name, the client can use the reply unchanged as a FileRef in a
    // case.
    if (const auto name = request_.query.extract("name")) file.set_name(name.mapped());
    return HttpReply{.body = ToJson(file)};
  }
  // An empty object occupies two bytes in JSON, but hundreds of bytes after parsing.
  if (std::ranges::count(body_, '{') > kMaxBodyObjects) return MakeBodyTooLargeError();
  const std::unique_ptr<google::protobuf::Message> request(route_->request->New());
  if (!body_.empty()) {
    google::protobuf::util::JsonParseOptions options;
    options.case_insensitive_enum_parsing = true;
    const auto parse_status =
        google::protobuf::util::JsonStringToMessage(body_, request.get(), options);
    if (!parse_status.ok()) {
      return absl::InvalidArgumentError(
          fmt::format("the body is not a valid {}: {}", request->GetDescriptor()->name(),
                      parse_status.message().substr(0, 500).ToString()));
    }
  }
  RETURN_IF_ERROR(SetParameters(request_.query, request.get()));
  if (route_->name == "Watch") return StartEventStream(static_cast<const WatchRequest&>(*request));
  if (route_->name == "Download") {
    ASSIGN_OR_RETURN(auto file, server_context_.api->FindDownload(
                                    caller_, static_cast<const FileRef&>(*request)));
    return HttpReply{.media_type = "application/octet-stream", .file = std::move(file)};
  }
  const std::unique_ptr<google::protobuf::Message> reply(route_->reply->New());
  RETURN_IF_ERROR(route_->call(*server_context_.api, caller_.credentials, *request, reply.get()));
  return HttpReply{.body = ToJson(*reply)};
}

absl::StatusOr<HttpReply> HttpRequestHandler::StartEventStream(WatchRequest watch_request) {
  if (server_context_.open_stream_count >= kMaxOpenStreams) {
    return absl::UnavailableError(fmt::format(
        "{} streams are open, which is the limit: close some, or poll", kMaxOpenStreams));
  }
  if (!request_.query.contains("follow")) watch_request.set_follow(true);
  if (uint32_t last_event_id = 0;
      absl::SimpleAtoi(request_.headers["last-event-id"], &last_event_id))
    watch_request.set_after(last_event_id);
  ASSIGN_OR_RETURN(JobReader reader, server_context_.api->Watch(caller_, watch_request));
  const auto events =
      std::make_shared<EventStream>(std::move(reader), &server_context_.open_stream_count);
  return HttpReply{.media_type = "text/event-stream",
                   .stream = [events] { return events->ReadNextEvent(); }};
}

}  // namespace paddock
