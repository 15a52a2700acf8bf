#include "host/artifacts/s3_client.h"

#include <absl/strings/strip.h>
#include <curl/curl.h>
#include <fmt/core.h>

#include <cstdio>

#include "common/base/text.h"

namespace paddock {
namespace {

constexpr uintmax_t kMaxObjectBytes = uintmax_t{5} << 30;  // S3's limit for one request
constexpr size_t kMaxErrorBodyBytes = 400;

std::string ReadAwsEnvironmentVariable(const char* name, const std::string& default_value = "") {
  const char* value = std::getenv(name);
  return value == nullptr || *value == '\0' ? default_value : value;
}

}  // namespace

class S3Client::Request {
 public:
  Request(const S3Client& client, const std::string& key, const std::string& body_sha256)
      : url_(client.base_url_ + "/" + key) {
    AddHeader("x-amz-content-sha256: " + body_sha256);
    if (!client.session_token_.empty()) AddHeader("x-amz-security-token: " + client.session_token_);
    SetOption(CURLOPT_URL, url_.c_str());
    SetOption(CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:s3", client.region_).c_str());
    SetOption(CURLOPT_USERNAME, client.access_key_.c_str());
    SetOption(CURLOPT_PASSWORD, client.secret_key_.c_str());
    SetOption(CURLOPT_HTTPHEADER, headers_);
    SetOption(CURLOPT_NOSIGNAL, 1L);
    SetOption(CURLOPT_CONNECTTIMEOUT, 10L);
    SetOption(CURLOPT_LOW_SPEED_LIMIT, 1000L);
    SetOption(CURLOPT_LOW_SPEED_TIME, 30L);
    SetOption(CURLOPT_WRITEFUNCTION, HandleResponseData);
    SetOption(CURLOPT_WRITEDATA, this);
  }
  Request(const Request&) = delete;
  ~Request() {
    curl_easy_cleanup(handle_);
    curl_slist_free_all(headers_);
  }

  template <typename Value>
  void SetOption(CURLoption option, Value value) {
    curl_easy_setopt(handle_, option, value);
  }

  absl::Status Perform(BlobWriter* target = nullptr) {
    target_ = target;
    const CURLcode code = curl_easy_perform(handle_);
    RETURN_IF_ERROR(write_status_);
    if (code == CURLE_OK && HasSuccessStatus()) return absl::OkStatus();
    return absl::InternalError(fmt::format(
        "the S3 request for {} failed: {}; check the bucket and the daemon's AWS_* variables", url_,
        code == CURLE_OK ? SanitizeUtf8(error_body_) : curl_easy_strerror(code)));
  }

 private:
  void AddHeader(const std::string& line) { headers_ = curl_slist_append(headers_, line.c_str()); }

  bool HasSuccessStatus() const {
    long status = 0;
    curl_easy_getinfo(handle_, CURLINFO_RESPONSE_CODE, &status);
    return status / 100 == 2;
  }

  static size_t HandleResponseData(char* data, size_t /*element_size*/, size_t size,
                                   void* context) {
    auto* self = static_cast<Request*>(context);
    if (self->target_ != nullptr && self->HasSuccessStatus()) {
      self->write_status_ = self->target_->Append({data, size});
    } else {
      self->error_body_.append(data, std::min(size, kMaxErrorBodyBytes - self->error_body_.size()));
    }
    return self->write_status_.ok() ? size : 0;
  }

  const std::string url_;
  CURL* const handle_ = curl_easy_init();
  curl_slist* headers_ = nullptr;
  BlobWriter* target_ = nullptr;
  absl::Status write_status_;
  std::string error_body_;
};

absl::StatusOr<S3Client> S3Client::Open(const std::string& url) {
  curl_global_init(CURL_GLOBAL_DEFAULT);
  S3Client client;
  client.region_ = ReadAwsEnvironmentVariable(
      "AWS_REGION", ReadAwsEnvironmentVariable("AWS_DEFAULT_REGION", "us-east-1"));
  client.access_key_ = ReadAwsEnvironmentVariable("AWS_ACCESS_KEY_ID");
  client.secret_key_ = ReadAwsEnvironmentVariable("AWS_SECRET_ACCESS_KEY");
  client.session_token_ = ReadAwsEnvironmentVariable("AWS_SESSION_TOKEN");
  if (client.access_key_.empty() || client.secret_key_.empty()) {
    return absl::InvalidArgumentError(url + " needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  }
  const std::string endpoint = ReadAwsEnvironmentVariable(
      "AWS_ENDPOINT_URL_S3",
      ReadAwsEnvironmentVariable("AWS_ENDPOINT_URL",
                                 fmt::format("https://s3.{}.amazonaws.com", client.region_)));
  client.base_url_ = std::string(absl::StripSuffix(endpoint, "/")) + "/" +
                     std::string(absl::StripSuffix(absl::StripPrefix(url, "s3://"), "/"));
  return client;
}

absl::Status S3Client::Put(const std::string& key, const std::filesystem::path& source,
                           const std::string& sha256) const {
  std::error_code error;
  const uintmax_t size_bytes = file_size(source, error);
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(source.c_str(), "re"), std::fclose);
  if (error || !file) return SystemError("cannot read " + source.string());
  if (size_bytes > kMaxObjectBytes) {
    return absl::ResourceExhaustedError(fmt::format(
        "the file has {} bytes; the limit for S3 is 5 GiB: set artifacts to a shared directory",
        size_bytes));
  }
  Request request(*this, key, sha256);
  request.SetOption(CURLOPT_UPLOAD, 1L);
  request.SetOption(CURLOPT_READDATA, file.get());
  request.SetOption(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(size_bytes));
  return request.Perform();
}

absl::Status S3Client::Get(const std::string& key, BlobWriter* target) const {
  return Request(*this, key, ComputeSha256("")).Perform(target);
}

absl::Status S3Client::Remove(const std::string& key) const {
  Request request(*this, key, ComputeSha256(""));
  request.SetOption(CURLOPT_CUSTOMREQUEST, "DELETE");
  return request.Perform();
}

}  // namespace paddock
