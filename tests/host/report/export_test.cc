#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <set>

#include "host/report/export/entries.h"
#include "host/report/export/formats.h"
#include "host/report/export/quoting.h"
#include "tests/host/report/parse_message.h"

namespace paddock::cli::exports {
namespace {

using Json = nlohmann::json;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

Job MakeJob(const std::vector<std::string>& results) {
  Job job = Parse<Job>("job: 'j1' state: DONE");
  for (const std::string& text : results) {
    Result& result = *job.add_results() = Parse<Result>(
        "device {id: 'a' serial: 'S' model: 'P'} case {name: 'net' configuration: '1 thread'} "
        "round: 1 status: OK valid: true");
    result.MergeFrom(Parse<Result>(text));
  }
  return job;
}

Job MakeJobWithInvalidFourthRound() {
  return MakeJob({"latency_ms {p50: 2}", "round: 2 latency_ms {p50: 9}",
                  "round: 3 latency_ms {p50: 3}",
                  "round: 4 latency_ms {p50: 777} valid: false findings {code: THROTTLED}"});
}

TEST(Export, ChoosesFormatByNameOrSuffix) {
  const auto choose_format = [](const char* name, const char* file) {
    const auto format = ChooseFormat(name, file);
    return format.ok() ? format->names.front() : GetMessage(format.status());
  };
  EXPECT_EQ(choose_format("Perfetto", "a.json"), "trace");
  EXPECT_EQ(choose_format("GOOGLE_BENCHMARK", ""), "google-benchmark");
  EXPECT_EQ(choose_format("", "a.Trace.JSON"), "trace");
  EXPECT_EQ(choose_format("", "a.ndjson"), "jsonl");
  EXPECT_EQ(choose_format("", ""), "json");
  EXPECT_THAT(choose_format("", "a.txt"), HasSubstr("add --format"));
  EXPECT_THAT(choose_format("junot", ""), HasSubstr("did you mean junit?"));
}

TEST(Export, EscapesNames) {
  EXPECT_EQ(EscapeCsv(" =1+\"a\",\n"), "\"' =1+\"\"a\"\",\n\"");
  EXPECT_EQ(EscapeCsv("\t@x"), "\"'\t@x\"");
  EXPECT_EQ(EscapeCsv("a-b"), "\"a-b\"");
  EXPECT_EQ(EscapeMarkup("<a&\"\x1b\xef\xbf\xbf\n"), "&lt;a&amp;&quot;\\x1b\\uffff&#10;");
  const Job job = MakeJob({R"(case {name: '<i>'} device {model: '<i>'} error: '<i>' stdout: '<i>'
      status: FAILED ops {name: '<i>' type: '<i>'} findings {detail: '<i>' at_ms: 1}
      sensors {name: '<i>' unit: '<i>'}
      raw {launches {start_ms: 0 latency_ms: 2} sensors {name: '<i>' at_ms: 1 values: 1}})"});
  for (const auto write : {WriteHtml, WriteJunit, WriteMarkdown}) {
    EXPECT_THAT(write(job).text, Not(HasSubstr("<i>")));
  }
}

TEST(Export, DisambiguatesPeerDevicesRepeatsAndRounds) {
  const Job job = MakeJob({"", "device {id: 'b'}", "case_index: 1", "round: 2"});
  std::vector<std::string> names;
  for (const Entry& entry : BuildEntries(job)) names.push_back(entry.name);
  EXPECT_THAT(
      names,
      ElementsAre("net (1 thread) on P S a, round 1", "net (1 thread) on P S b, round 1",
                  "net (1 thread) on P S a #2, round 1", "net (1 thread) on P S a, round 2"));
  UniqueNames unique;
  std::set<std::string> unique_names;
  for (const char* name : {"a #2", "a", "a", "a #3"}) unique_names.insert(unique.MakeUnique(name));
  EXPECT_EQ(unique_names.size(), 4);
}

TEST(Export, TrackerFormatsOmitInvalidRounds) {
  const Job job = MakeJobWithInvalidFourthRound();
  for (const auto write : {WriteBencher, WriteGithubActionBenchmark, WriteGoogleBenchmark}) {
    EXPECT_THAT(write(job).text, Not(HasSubstr("777")));
    EXPECT_THAT(write(job).notes, ElementsAre(HasSubstr("round 4: INVALID: THROTTLED")));
  }
  EXPECT_EQ(Json::parse(WriteBencher(job).text), Json::parse(R"json({"net (1 thread) on P S":
      {"latency": {"value": 3e6, "lower_value": 2e6, "upper_value": 9e6}}})json"));
  const Json runs = Json::parse(WriteGoogleBenchmark(job).text)["benchmarks"];
  ASSERT_EQ(runs.size(), 3);
  EXPECT_EQ(runs[1]["name"], runs[0]["name"]);
  EXPECT_EQ(runs[1]["repetition_index"], 1);
  EXPECT_EQ(runs[1]["real_time"], 9e6);
}

TEST(Export, ConvertsRatesToTimesForSmallerIsBetterFormats) {
  const Job job = MakeJob({R"(metrics {name: 'decode' unit: 'tokens/s' value: 20 better: HIGHER}
      metrics {name: 'stalled' unit: 'tokens/s' value: 0 better: HIGHER}
      metrics {name: 'aimless' value: 1})"});
  const Document document = WriteGithubActionBenchmark(job);
  const Json benchmarks = Json::parse(document.text);
  ASSERT_EQ(benchmarks.size(), 1);
  EXPECT_EQ(benchmarks[0]["value"], 50);
  EXPECT_EQ(benchmarks[0]["unit"], "ms/tokens");
  EXPECT_EQ(document.notes.size(), 2);
  EXPECT_EQ(Json::parse(WriteGoogleBenchmark(job).text)["benchmarks"][0]["real_time"], 5e7);
  EXPECT_EQ(Json::parse(WriteBencher(job).text).front()["decode (tokens/s)"]["value"], 20);
}

TEST(Export, TraceDoesNotEscapeUnicode) {
  EXPECT_THAT(WriteTrace(MakeJob({"case {name: '模型😀'}"})).text, HasSubstr("模型😀"));
}

TEST(Export, TruncatesLongNamesForBencher) {
  const std::string name = "latency_ms {p50: 1} case {name: '" + std::string(2000, 'x') + "'}";
  const Json benchmarks = Json::parse(WriteBencher(MakeJob({name, name + " case_index: 1"})).text);
  EXPECT_EQ(benchmarks.size(), 2);
  EXPECT_EQ(benchmarks.begin().key().size(), 1024);
}

TEST(Export, JunitFailsInvalidResultsSlowerComparisonsAndUnfinishedJobs) {
  Job job = MakeJobWithInvalidFourthRound();
  job.MergeFrom(
      Parse<Job>("state: RUNNING comparisons {outcome: SLOWER ratio: 1.2} comparisons {outcome: "
                 "SAME ratio: 1} failures {verdict: REGRESSION comparison_index: 0}"));
  const std::string xml = WriteJunit(job).text;
  EXPECT_THAT(xml, HasSubstr(R"(tests="7" failures="2" errors="1")"));
  EXPECT_THAT(xml, HasSubstr(R"(<failure type="SLOWER" message="SLOWER: +20.0%">)"));
}

TEST(Export, RowsIncludeComparisonAndMetrics) {
  Job job = MakeJob({"case {base {}} metrics {name: '=m' unit: 'u' value: -1}"});
  *job.add_comparisons() =
      Parse<Comparison>("device_id: 'a' case_index: 0 round: 1 ratio: 1.5 outcome: SLOWER");
  EXPECT_THAT(WriteCsv(job).text, HasSubstr(",\"'=m (u)\"\r\n"));
  EXPECT_THAT(WriteCsv(job).text, ::testing::EndsWith(",1.5,,,SLOWER,,,,,,,,,-1\r\n"));
  const Json line = Json::parse(WriteJsonLines(job).text);
  EXPECT_EQ(line["job"], "j1");
  EXPECT_EQ(line["comparison"]["ratio"], 1.5);
  EXPECT_EQ(line["case"]["name"], "net");
}

TEST(Export, TraceHasIterationsOperatorsAndCounters) {
  const Job job = MakeJob({R"(sensors {name: 'heat' unit: 'C'}
      ops {name: 'a' ms_per_inference: 2} ops {name: 'b' ms_per_inference: 1}
      raw {launches {warmup_count: 1 start_ms: [0, 5] latency_ms: [4, 3]}
           sensors {name: 'heat' at_ms: 1 values: 40}})"});
  const Json trace = Json::parse(WriteTrace(job).text);
  std::map<std::string, Json> events;
  for (const Json& event : trace["traceEvents"]) events[event["name"].get<std::string>()] = event;
  EXPECT_EQ(events["warm-up"]["dur"], 4000);
  EXPECT_EQ(events["iteration"]["ts"], 5000);
  EXPECT_EQ(events["b"]["ts"], 2000);
  EXPECT_EQ(events["heat"]["args"]["C"], 40);
  EXPECT_THAT(WriteIterationsCsv(job).text, ::testing::EndsWith(",true,,1,measured,5,3\r\n"));
}

TEST(Export, HtmlSizeIsBoundedForMillionIterations) {
  Job job = MakeJob({""});
  RawLaunch& launch = *job.mutable_results(0)->mutable_raw()->add_launches();
  for (int i = 0; i < 1'000'000; ++i) {
    launch.add_start_ms(i);
    launch.add_latency_ms(1 + i % 97);
  }
  const std::string html = WriteHtml(job).text;
  EXPECT_THAT(html, HasSubstr(R"(class="dots measured")"));
  EXPECT_LT(html.size(), 250'000);
}

TEST(Export, CasesWithSameNameRemainDistinct) {
  Job job = MakeJob({"latency_ms {p50: 1}"});
  for (uint32_t i = 1; i < 20'000; ++i) {
    (*job.add_results() = job.results(0)).set_case_index(i);
  }
  EXPECT_EQ(Json::parse(WriteBencher(job).text).size(), 20'000);
}

}  // namespace
}  // namespace paddock::cli::exports
