#include <fcntl.h>
#include <fmt/core.h>

#include "common/base/files.h"
#include "host/cli/command.h"
#include "host/cli/follow_job.h"
#include "host/cli/output.h"
#include "host/report/export/entries.h"
#include "host/report/export/formats.h"
#include "host/report/export/quoting.h"

namespace paddock::cli {
namespace {

using RawUse = exports::Format::RawUse;

// If a job has more results than this, the HTML report includes timelines only with --raw.
constexpr int kMaxResultsWithRawData = 200;

absl::StatusOr<Job> ReadJobForExport(const Arguments& arguments, RawUse raw_use) {
  ASSIGN_OR_RETURN(const auto farm, ConnectToFarm());
  ASSIGN_OR_RETURN(const std::string id, ResolveJob(*farm, arguments.operands.front()));
  WatchRequest request = BuildWatchRequest(id, arguments, false);
  request.set_raw(raw_use == RawUse::kAlways ||
                  (raw_use != RawUse::kNever && arguments.Has("raw")));
  Progress progress;
  ASSIGN_OR_RETURN(Job job, ReadJob(*farm, request, progress));
  if (raw_use != RawUse::kIfFewResults || request.raw() ||
      job.results_size() > kMaxResultsWithRawData) {
    return job;
  }
  request.set_raw(true);
  return ReadJob(*farm, request, progress);
}

// Writes in place, like shell redirection, so that `file` can be a symbolic link or a pipe.
absl::Status WriteExportFile(const std::string& file, const std::string& text) {
  // Without O_NONBLOCK, opening a named pipe that has no reader blocks indefinitely.
  const auto fd = OpenFile(file, O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK, 0666);
  if (!fd.ok()) {
    return absl::InvalidArgumentError(GetMessage(fd.status()) +
                                      ": --output must be a writable file");
  }
  fcntl(fd->get(), F_SETFL, 0);
  const absl::Status status = WriteAll(fd->get(), text);
  return status.ok() ? status : absl::DataLossError(file + ": " + GetMessage(status));
}

absl::Status EmitExport(const exports::Format& format, const std::string& text,
                        const std::string& file, bool json) {
  const std::string& name = format.names.front();
  if (file.empty()) {
    if (!json || format.is_json_object) return Print(text);
    return Print(
        fmt::format("{{\"format\":\"{}\",\"content\":{}}}\n", name, exports::EscapeJson(text)));
  }
  RETURN_IF_ERROR(WriteExportFile(file, text));
  if (!json) return absl::OkStatus();
  return Print(fmt::format("{{\"format\":\"{}\",\"output\":{},\"size_bytes\":{}}}\n", name,
                           exports::EscapeJson(file), text.size()));
}

absl::StatusOr<Exit> ExportJob(const Arguments& arguments) {
  for (const std::string option : {"format", "output"}) {
    if (arguments.Has(option) && arguments.Value(option).empty()) {
      return absl::InvalidArgumentError("--" + option + " is empty");
    }
  }
  const std::string file = arguments.Value("output") == "-" ? "" : arguments.Value("output");
  ASSIGN_OR_RETURN(const exports::Format format,
                   exports::ChooseFormat(arguments.Value("format"), file));
  const bool raw = arguments.Has("raw");
  if (raw && format.raw == RawUse::kNever) {
    PrintNote(format.names.front() + " cannot represent iterations: --raw is ignored");
  }
  ASSIGN_OR_RETURN(const Job job, ReadJobForExport(arguments, format.raw));
  const exports::Document document =
      (raw && format.write_raw != nullptr ? format.write_raw : format.write)(job);
  RETURN_IF_ERROR(EmitExport(format, document.text, file, arguments.Has("json")));
  for (const std::string& note : document.notes) PrintNote(note);
  if (const std::string incomplete_reason = exports::DescribeIncompleteJob(job);
      !incomplete_reason.empty()) {
    PrintNote(incomplete_reason);
  }
  return Exit::kOk;
}

}  // namespace

Command BuildExportCommand() {
  return {.name = "export",
          .summary = "Export a job's results to a report or another tool's format",
          .operands = Command::Operands::kOne,
          .operand_usage = "JOB | last",
          .options = {{"format", "FORMAT",
                       exports::ListFormatNames() + "; default: from the file extension, or json"},
                      {"output", "FILE", "write to FILE instead of standard output"},
                      {"raw", "", "include every iteration (json, jsonl, csv and html)"}},
          .examples = {"paddock export last --output report.html",
                       "paddock export last --format junit > paddock.xml",
                       "paddock export last --format trace --output trace.json"},
          .run = ExportJob};
}

}  // namespace paddock::cli
