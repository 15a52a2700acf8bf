#pragma once

#include <gtest/gtest.h>

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "common/base/sha256.h"
#include "host/client/farm_client.h"

namespace paddock::cli {

class FakeFarmClient : public FarmClient {
 public:
  struct Stream {
    std::vector<JobUpdate> updates;
    absl::Status end;
  };

  absl::Status InvokeMethod(const std::string& method, const google::protobuf::Message& request,
                            google::protobuf::Message* reply) override {
    if (method == "GetJob") {
      reply->CopyFrom(last_job);
    } else if (method == "FindMissingFiles") {
      ++missing_file_query_count;
      if (reports_files_missing) reply->CopyFrom(request);
    } else {
      return absl::UnimplementedError(method);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<FileRef> Upload(const ChunkSource& next_chunk) override {
    std::string& content = uploads.emplace_back();
    for (bool more = true; more;) {
      ASSIGN_OR_RETURN(const std::string chunk, next_chunk());
      EXPECT_LE(chunk.size(), 2 << 20);
      content += chunk;
      more = !chunk.empty();
    }
    FileRef stored;
    stored.set_sha256(ComputeSha256(content));
    stored.set_size_bytes(static_cast<double>(content.size()));
    return stored;
  }

  absl::Status Download(const FileRef& file, const ChunkSink& write_chunk) override {
    if (!content_by_sha256.contains(file.sha256())) return absl::NotFoundError("file not found");
    for (const char byte : content_by_sha256.at(file.sha256()))
      RETURN_IF_ERROR(write_chunk({byte}));
    return absl::OkStatus();
  }

  absl::Status Watch(const WatchRequest&, const Watcher& watcher) override {
    if (streams.empty()) return absl::UnavailableError("stream closed");
    Stream stream = std::move(streams.front());
    streams.pop_front();
    for (JobUpdate& update : stream.updates) {
      if (!watcher(&update)) return absl::OkStatus();
    }
    return stream.end;
  }

  Job last_job;
  bool reports_files_missing = false;
  int missing_file_query_count = 0;
  std::vector<std::string> uploads;
  std::map<std::string, std::string> content_by_sha256;
  std::deque<Stream> streams;
};

}  // namespace paddock::cli
