#include "host/cli/output.h"

#include <sys/ioctl.h>

#include <nlohmann/json.hpp>

#include "common/base/files.h"
#include "common/base/text.h"
#include "host/base/json.h"
#include "host/cli/interrupts.h"

namespace paddock::cli {

std::string FormatJson(const google::protobuf::Message& message) {
  const std::string json = ToJson(message);
  if (isatty(STDOUT_FILENO) == 0) return json + "\n";
  return nlohmann::ordered_json::parse(json).dump(1, ' ', /*ensure_ascii=*/true) + "\n";
}

std::string FormatJson(const std::string& key, const std::string& text) {
  return FormatJsonObject(key, text) + "\n";
}

absl::Status Print(const std::string& text) {
  MarkReplyStarted();
  const absl::Status status = WriteAll(STDOUT_FILENO, text);
  return status.ok() ? status : absl::DataLossError("standard output: " + GetMessage(status));
}

absl::Status PrintReply(const Arguments& arguments, const google::protobuf::Message& message,
                        const std::function<std::string()>& text) {
  return Print(arguments.Has("json") ? FormatJson(message) : text());
}

absl::Status PrintJob(const Arguments& arguments, const Job& job, Detail detail) {
  return PrintReply(arguments, job, [&] { return FormatJobReport(job, detail, GetOutputWidth()); });
}

size_t GetOutputWidth() {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return SIZE_MAX;
  return size.ws_col;
}

}  // namespace paddock::cli
