// llama.cpp's llama-bench.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "host/tools/flags.h"
#include "host/tools/programs.h"

namespace paddock {
namespace {

absl::StatusOr<ToolArguments> BuildLlamaArguments(const Case& spec, bool /*profile*/) {
  RETURN_IF_ERROR(RejectUnsupportedToolOptions(
      spec, "llama-bench", {"--threads", "--runs", "--warmup", "--accelerator-device"}, {"gpu"}));
  if (spec.warmup() > 1) return absl::InvalidArgumentError("llama-bench takes --warmup 0 or 1");
  ToolArguments arguments = {
      "-m", FormatPathArgument(spec.model()), "-t", FormatThreadsArgument(spec), "-o", "jsonl"};
  if (spec.has_runs()) arguments.insert(arguments.end(), {"-r", FormatRunsArgument(spec)});
  if (spec.has_warmup() && spec.warmup() == 0) arguments.emplace_back("--no-warmup");
  if (GetToolAccelerator(spec).empty()) {
    // Even with no offloaded layers, a GPU would run the large matrix products of prefill.
    arguments.insert(arguments.end(), {"-ngl", "0", "-dev", "none"});
  } else {
    arguments.insert(arguments.end(), {"-ngl", "999"});
  }
  if (!spec.accelerator_device().empty()) {
    arguments.insert(arguments.end(), {"-dev", spec.accelerator_device()});
  }
  return arguments;
}

struct LlamaTest {
  std::string kind;  // "prefill", "decode" or "prefill+decode"
  std::string size;  // "512", "128@1024"
  double tokens_per_s = 0;
  bool on_gpu = false;
  std::string build;
};

LlamaTest MakeLlamaTest(uint32_t prompt_tokens, uint32_t generated_tokens, uint32_t depth,
                        double tokens_per_s) {
  LlamaTest test = {generated_tokens == 0 ? "prefill" : "decode",
                    absl::StrCat(prompt_tokens + generated_tokens), tokens_per_s};
  if (prompt_tokens > 0 && generated_tokens > 0) {
    test.kind = "prefill+decode";
    test.size = absl::StrCat(prompt_tokens, "+", generated_tokens);
  }
  if (depth > 0) absl::StrAppend(&test.size, "@", depth);
  return test;
}

std::optional<LlamaTest> ReadLlamaJsonLine(const std::string& line) {
  const auto row = nlohmann::json::parse(line, nullptr, /*allow_exceptions=*/false);
  if (!row.contains("avg_ts")) return std::nullopt;
  try {
    LlamaTest test = MakeLlamaTest(row.at("n_prompt"), row.at("n_gen"), row.value("n_depth", 0U),
                                   row.at("avg_ts"));
    // The `backends` field lists the back ends in the build, not the one that was used.
    test.on_gpu = !row.value("gpu_info", "").empty() && row.value("n_gpu_layers", 0) != 0;
    test.build = row.value("build_commit", "");
    return test;
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

// Parses a row of the default table, which does not report whether a GPU was used.
std::optional<LlamaTest> ReadLlamaTableRow(const std::string& line) {
  static const RE2 row = CompileLogPattern(
      R"(\|\s*(?:pp ?(\d+))?\+?(?:tg ?(\d+))?(?: @ d(\d+))?\s*\|\s*{N} ± [^|]*\|$)");
  std::string prompt_tokens;
  std::string generated_tokens;
  std::string depth;
  double tokens_per_s = 0;
  if (!RE2::PartialMatch(line, row, &prompt_tokens, &generated_tokens, &depth, &tokens_per_s)) {
    return std::nullopt;
  }
  const auto parse_count = [](const std::string& digits) {
    return static_cast<uint32_t>(std::strtoul(digits.c_str(), nullptr, 10));
  };
  return MakeLlamaTest(parse_count(prompt_tokens), parse_count(generated_tokens),
                       parse_count(depth), tokens_per_s);
}

absl::StatusOr<ToolReport> ReadLlamaReport(const Case& spec, std::string_view text) {
  const ToolLog log(text);
  std::vector<LlamaTest> tests;
  for (const std::string& line : log.lines()) {
    const auto test = line.starts_with('{') ? ReadLlamaJsonLine(line) : ReadLlamaTableRow(line);
    if (test) tests.push_back(*test);
  }
  const std::string extra_arguments = " " + absl::StrJoin(spec.tool_arguments(), " ") + " ";
  for (const auto& [kind, disabling_pattern] :
       {std::pair("prefill", " (-p|--n-prompt) 0 "), {"decode", " (-n|--n-gen) 0 "}}) {
    if (!std::ranges::contains(tests, kind, &LlamaTest::kind) &&
        (tests.empty() || !RE2::PartialMatch(extra_arguments, disabling_pattern))) {
      return MakeIncompleteLogError(absl::StrCat("the ", kind, " rate"));
    }
  }
  ToolReport report;
  for (const LlamaTest& test : tests) {
    const bool is_unique = std::ranges::count(tests, test.kind, &LlamaTest::kind) == 1;
    const std::string name = is_unique ? test.kind : test.kind + " " + test.size;
    if (std::ranges::contains(report.metrics, name, &Metric::name)) {
      return absl::InvalidArgumentError("llama-bench ran " + name +
                                        " more than once, as it does for a list or a repeated "
                                        "flag: use a separate case for each setting");
    }
    report.metrics.push_back(MakeToolMetric(name, "tokens/s", test.tokens_per_s, Metric::HIGHER));
  }
  report.runtime.set_build(tests.front().build);
  if (!GetToolAccelerator(spec).empty()) {
    report.delegation = MakeToolDelegation(GetToolAccelerator(spec),
                                           std::ranges::all_of(tests, &LlamaTest::on_gpu));
  }
  return ValidateToolReport(std::move(report));
}

}  // namespace

const Tool kLlamaCppTool = {"llama-cpp", BuildLlamaArguments, ReadLlamaReport};

}  // namespace paddock
