// The formats of `paddock export`. docs/exports.md describes them.
#pragma once

#include <string>
#include <vector>

#include "common/base/status.h"
#include "proto/job.pb.h"

namespace paddock::cli::exports {

struct Document {
  std::string text;
  std::vector<std::string> notes;  // omitted data, reported on standard error
};

struct Format {
  // When the format's writer receives raw iterations and sensor samples with the job.
  enum class RawUse { kNever, kOnRequest, kIfFewResults, kAlways };

  std::vector<std::string> names;  // the canonical name, then aliases
  std::vector<std::string> suffixes;
  Document (*write)(const Job&) = nullptr;
  RawUse raw = RawUse::kNever;
  bool is_json_object = false;
  Document (*write_raw)(const Job&) = nullptr;  // replaces `write` with --raw, if set
};

// "json, jsonl, ..."
std::string ListFormatNames();

// Selects the format by `name`, or by the suffix of `file` if `name` is empty. Defaults to JSON.
absl::StatusOr<Format> ChooseFormat(const std::string& name, const std::string& file);

Document WriteJson(const Job& job);
Document WriteJsonLines(const Job& job);
Document WriteCsv(const Job& job);
Document WriteIterationsCsv(const Job& job);
Document WriteMarkdown(const Job& job);
Document WriteJunit(const Job& job);
Document WriteHtml(const Job& job);
Document WriteTrace(const Job& job);
Document WriteGoogleBenchmark(const Job& job);
Document WriteGithubActionBenchmark(const Job& job);
Document WriteBencher(const Job& job);

}  // namespace paddock::cli::exports
