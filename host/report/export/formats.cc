#include "host/report/export/formats.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>

#include "host/base/json.h"
#include "host/report/export/entries.h"
#include "host/report/export/quoting.h"
#include "host/report/result_format.h"
#include "host/suite/values.h"

namespace paddock::cli::exports {
namespace {

std::vector<Format> GetAllFormats() {
  using enum Format::RawUse;
  return {{{"json"}, {".json"}, WriteJson, kOnRequest, true},
          {{"jsonl", "ndjson", "json-lines", "jsonlines"},
           {".jsonl", ".ndjson"},
           WriteJsonLines,
           kOnRequest},
          {{"csv"}, {".csv"}, WriteCsv, kOnRequest, false, WriteIterationsCsv},
          {{"markdown", "md"}, {".md", ".markdown"}, WriteMarkdown},
          {{"junit", "junit-xml", "xml"}, {".xml", ".junit"}, WriteJunit},
          {{"html", "htm"}, {".html", ".htm"}, WriteHtml, kIfFewResults},
          {{"trace", "perfetto", "chrome-trace"},
           {".trace", ".trace.json", ".perfetto", ".perfetto.json"},
           WriteTrace,
           kAlways,
           true},
          {{"google-benchmark", "gbench", "googlecpp"}, {}, WriteGoogleBenchmark, kNever, true},
          {{"github-action-benchmark", "github-action", "customsmallerisbetter"},
           {},
           WriteGithubActionBenchmark},
          {{"bencher", "bmf"}, {".bmf", ".bmf.json"}, WriteBencher, kNever, true}};
}

absl::StatusOr<Format> FindFormatByName(const std::string& name) {
  const std::string keyword =
      absl::StrReplaceAll(absl::AsciiStrToLower(name), {{"_", "-"}, {" ", "-"}});
  std::vector<std::string> known_names;
  for (const Format& format : GetAllFormats()) {
    if (std::ranges::contains(format.names, keyword)) return format;
    known_names.push_back(format.names.front());
  }
  return absl::InvalidArgumentError(
      JoinNonEmpty({fmt::format("--format {}: the formats are {}", name, ListFormatNames()),
                    SuggestName(keyword, known_names).value_or("")},
                   "; "));
}

absl::StatusOr<Format> FindFormatBySuffix(const std::string& file) {
  const std::string lowercase_name = absl::AsciiStrToLower(file);
  Format best;
  size_t best_suffix_size = 0;
  for (const Format& format : GetAllFormats()) {
    for (const std::string& suffix : format.suffixes) {
      if (suffix.size() <= best_suffix_size || !lowercase_name.ends_with(suffix)) continue;
      best_suffix_size = suffix.size();
      best = format;
    }
  }
  if (best_suffix_size > 0) return best;
  return absl::InvalidArgumentError(
      fmt::format("cannot infer the format from the file name {}: add --format with one of {}",
                  file, ListFormatNames()));
}

}  // namespace

std::string ListFormatNames() {
  std::vector<std::string> names;
  for (const Format& format : GetAllFormats()) names.push_back(format.names.front());
  return JoinNonEmpty(names);
}

absl::StatusOr<Format> ChooseFormat(const std::string& name, const std::string& file) {
  if (!name.empty()) return FindFormatByName(name);
  return file.empty() ? FindFormatByName("json") : FindFormatBySuffix(file);
}

Document WriteJson(const Job& job) { return {ToJson(job) + "\n", {}}; }

Document WriteJsonLines(const Job& job) {
  const std::string line_prefix = fmt::format(R"({{"job":{},)", EscapeJson(job.job()));
  Document document;
  for (const Entry& entry : BuildEntries(job)) {
    document.text += line_prefix;
    if (entry.comparison != nullptr) {
      document.text += fmt::format(R"("comparison":{},)", ToJson(*entry.comparison));
    }
    // Offset 1 skips the opening brace, so that the fields join the same JSON object.
    document.text.append(ToJson(*entry.result), 1).append("\n");
  }
  return document;
}

}  // namespace paddock::cli::exports
