// Prints a command's output as JSON or text.
#pragma once

#include <google/protobuf/message.h>

#include <functional>
#include <string>

#include "host/cli/command.h"
#include "host/client/progress.h"
#include "host/report/job_report.h"

namespace paddock::cli {

std::string FormatJson(const google::protobuf::Message& message);

// Returns the JSON object {"`key`": "`text`"}.
std::string FormatJson(const std::string& key, const std::string& text);

// Writes `text` to standard output.
absl::Status Print(const std::string& text);

// With --json, prints `message` as JSON. Otherwise prints the string that `text` returns.
absl::Status PrintReply(const Arguments& arguments, const google::protobuf::Message& message,
                        const std::function<std::string()>& text);
absl::Status PrintJob(const Arguments& arguments, const Job& job, Detail detail);

// The terminal width in columns, or SIZE_MAX if standard output is not a terminal.
size_t GetOutputWidth();

}  // namespace paddock::cli
