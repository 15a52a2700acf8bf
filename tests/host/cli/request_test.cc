// Tests the conversion of command-line arguments and suite files to a JobRequest.
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "host/cli/command_line.h"
#include "host/cli/job_request.h"
#include "host/suite/values.h"
#include "tests/host/cli/request_fixture.h"

namespace paddock::cli {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

TEST_F(RequestTest, OmittedOptionsRemainUnset) {
  const JobRequest request = BuildRequest({"run", "lab/m.tflite"});
  ASSERT_EQ(request.cases_size(), 1);
  const Case& spec = request.cases(0);
  EXPECT_EQ(spec.name(), "m");
  EXPECT_EQ(spec.model().name(), "m.tflite");
  EXPECT_EQ(spec.threads(), 1);
  EXPECT_FALSE(spec.has_runs() || spec.has_warmup() || spec.has_timeout_s() || spec.has_seed());
  EXPECT_FALSE(request.has_rounds());
  EXPECT_THAT(request.on(), IsEmpty());
}

TEST_F(RequestTest, SweepsExpandWithoutSplittingCpuLists) {
  EXPECT_THAT(ExpandSweep({"run", "--threads", "1,2", "a.tflite", "--cpus", "0,2", "b.v2.onnx"}),
              ElementsAre("a/0,2/1", "a/0,2/2", "b.v2/0,2/1", "b.v2/0,2/2"));
  EXPECT_THAT(ExpandSweep({"run", "a.tflite", "--cpus", "BIG", "--cpus=little"}),
              ElementsAre("a/big/1", "a/little/1"));
  EXPECT_THAT(ExpandSweep({"run", "a.tflite", "--mask", "f0", "--mask", "0x5"}),
              ElementsAre("a/4-7/1", "a/0,2/1"));
}

TEST_F(RequestTest, InputsAndShapesBindByNameOrPosition) {
  const JobRequest request =
      BuildRequest({"run", "a.tflite", "--input", "x:0=in.bin", "--input", "k=v.bin", "--shape",
                    "1x3x8", "--shape", "ids=1,16", "--warmup", "0", "--seed", "0"});
  ASSERT_EQ(request.cases_size(), 1);
  const Case& spec = request.cases(0);
  EXPECT_EQ(spec.inputs(0).tensor(), "x:0");
  EXPECT_EQ(spec.inputs(0).file().name(), "in.bin");
  EXPECT_EQ(spec.inputs(1).tensor(), "");
  EXPECT_EQ(spec.inputs(1).file().name(), "k=v.bin");
  EXPECT_THAT(spec.shapes(0).dims(), ElementsAre(1, 3, 8));
  EXPECT_EQ(spec.shapes(1).tensor(), "ids");
  EXPECT_THAT(spec.shapes(1).dims(), ElementsAre(1, 16));
  EXPECT_TRUE(spec.has_warmup() && spec.has_seed());
}

TEST_F(RequestTest, CommandArgumentsArePassedVerbatim) {
  const StringList arguments = {"exec",   "--push", "empty", "--", "t",
                                "--json", "[a,b]",  "",      "--", "-h"};
  const JobRequest request = BuildRequest(arguments);
  ASSERT_EQ(request.cases_size(), 1);
  EXPECT_THAT(request.cases(0).command(), ElementsAre("t", "--json", "[a,b]", "", "--", "-h"));
  EXPECT_EQ(request.cases(0).push(0).name(), "empty");
  EXPECT_FALSE(HasJsonFlag(arguments));
  EXPECT_TRUE(HasJsonFlag({"exec", "--nonsense", "--json"}));
}

TEST_F(RequestTest, LongCommandNameIsTruncatedAtCharacterBoundary) {
  std::string argument;
  for (int i = 0; i < 40; ++i) argument += "é";
  EXPECT_THAT(
      ExpandSweep({"exec", argument}),
      ElementsAre(::testing::MatchesRegex(argument.substr(0, 50) + R"(\.\.\.[0-9a-f]{6}//1)")));
}

TEST_F(RequestTest, DevicePrecedenceIsOptionSuiteEnvironment) {
  setenv("ANDROID_SERIAL", "env", 1);
  EXPECT_THAT(BuildRequest({"exec", "true"}).on(), ElementsAre("env"));
  const std::string text = "on = 'suite'\ncommand = 'true'";
  EXPECT_THAT(BuildRequest(WriteSuite(text)).on(), ElementsAre("suite"));
  EXPECT_THAT(BuildRequest(WriteSuite(text, {"--on", "model=A,sdk>=33", "--on", "local"})).on(),
              ElementsAre("model=A,sdk>=33", "local"));
}

TEST_F(RequestTest, InvalidCommandLinesReportCause) {
  ASSERT_EQ(mkfifo("pipe", 0600), 0);
  const std::vector<std::pair<StringList, std::string>> cases = {
      {{}, "a command is needed"},
      {{"rnu"}, "unknown command"},
      {{"exce"}, "did you mean exec?"},
      {{"run"}, "run needs MODEL"},
      {{"show", "a", "b"}, "unexpected \"b\""},
      {{"jobs", "a"}, "unexpected \"a\""},
      {{"exec", "ls", "-l"}, "put -- before the command"},
      {{"exec", "--", "echo", "\xff"}, "not UTF-8"},
      {{"exec", "--push", "in.bin", "--push", "./in.bin", "true"}, "files are named in.bin"},
      {{"run", "gone.tflite"}, "gone.tflite: No such file"},
      {{"run", "empty"}, "empty is empty"},
      {{"run", "lab"}, "lab is a directory"},
      {{"run", "pipe"}, "pipe is not a regular file"},
      {{"run", "a.tflite", "s.toml"}, "run it alone"},
      {{"run", "a.tflite", "--thread", "2"}, "did you mean --threads?"},
      {{"run", "a.tflite", "--threads"}, "--threads needs a value"},
      {{"run", "a.tflite", "--threads="}, "--threads needs a value"},
      {{"run", "a.tflite", "--profile=no"}, "--profile takes no value, but has \"no\""},
      {{"run", "a.tflite", "--threads", "0"}, "--threads: \"0\""},
      {{"run", "a.tflite", "--threads", "1,,2"}, "--threads: a value is empty"},
      {{"run", "a.tflite", "--threads", "5000"}, "from 1 to 1024"},
      {{"run", "a.tflite", "--runs", "-1"}, "--runs: \"-1\""},
      {{"run", "a.tflite", "--runs", "1", "--runs", "2"}, "specify it once"},
      {{"run", "a.tflite", "--on", ""}, "--on: a value is empty"},
      {{"run", "a.tflite", "--cpus", "huge"}, "unknown CPUs \"huge\""},
      {{"run", "a.tflite", "--mask", "0"}, "--mask"},
      {{"run", "a.tflite", "--mask", "f", "--cpus", "big"}, "specify only one of them"},
      {{"run", "a.tflite", "--timeout", "0"}, "timeout"},
      {{"run", "a.tflite", "--shape", "1x-1"}, "not a shape"},
      {{"run", "a.tflite", "--input", "x=empty"}, "empty is empty"},
      {{"run", "a.tflite", "--push", "in.bin"}, "--push: this is for a command"},
  };
  for (const auto& [arguments, cause] : cases)
    EXPECT_THAT(GetRejectionMessage(arguments), HasSubstr(cause));
}

TEST_F(RequestTest, ProbeIsSingleCaseWithoutCounts) {
  EXPECT_THAT(ExpandSweep({"probe"}), ElementsAre("probe//1"));
  EXPECT_THAT(ExpandSweep({"probe", "--mask", "f1"}), ElementsAre("probe/0,4-7/1"));
  const Case spec = BuildRequest({"probe", "--lock-clocks", "--cool-to", "40"}).cases(0);
  EXPECT_TRUE(spec.probe() && spec.lock_clocks() && spec.cool_to_c() == 40);
  EXPECT_THAT(GetRejectionMessage({"probe", "--threads", "2"}), HasSubstr("--threads"));
  EXPECT_THAT(GetRejectionMessage({"probe", "--cpus", "0", "--cpus", "1"}), HasSubstr("--cpus"));
}

TEST_F(RequestTest, SuiteProbeInheritsOnlyApplicableOptions) {
  EXPECT_THAT(
      ExpandSweep(WriteSuite("model = 'm.tflite'\nthreads = [1, 2]\nruns = 3\ncpus = 'big'\n"
                             "[[case]]\nprobe = true\n[[case]]\nprobe = false")),
      ElementsAre("probe/big/1", "m/big/1", "m/big/2"));
  EXPECT_THAT(GetRejectionMessage(WriteSuite("probe = true\nruns = 2")),
              HasSubstr("for a model or a command"));
  EXPECT_THAT(GetRejectionMessage(WriteSuite("probe = 'yes'")), HasSubstr("true or false"));
  EXPECT_THAT(GetRejectionMessage(WriteSuite("probe = true\ncommand = 'x'")), HasSubstr("either"));
}

TEST_F(RequestTest, HelpExamplesUseTheirCommand) {
  for (const Command& command : commands_) {
    const absl::StatusOr<Invocation> invocation = ParseCommandLine(commands_, {command.name, "-h"});
    ASSERT_TRUE(invocation.ok());
    EXPECT_THAT(invocation->help, HasSubstr("Examples:\n  paddock " + command.name));
  }
}

TEST(ParseSecondsTest, ParsesUnitsAndUnitlessSeconds) {
  for (const auto& [text, seconds] : std::map<std::string, double>{
           {"500ms", 0.5}, {"30s", 30}, {"10m", 600}, {"1H", 3600}, {"1.5", 1.5}, {"1m 30s", 90}}) {
    EXPECT_EQ(ParseSeconds(text).value_or(-1), seconds) << text;
  }
  for (const char* text : {"", "soon", "inf", "nan", "3 days", "1,5", "1 5"}) {
    EXPECT_FALSE(ParseSeconds(text).ok()) << text;
  }
}

constexpr const char* kNightly = R"(name = "nightly"
threads = 4
cpus = "all"
runtime = "litert"
[[case]]
model = "m.tflite"
threads = [1, 2]
mask = 0xf0
[[case]]
name = "noop"
command = ["true"]
)";

TEST_F(RequestTest, OptionPrecedenceIsCommandLineCaseTopLevel) {
  EXPECT_THAT(ExpandSweep(WriteSuite(kNightly)), ElementsAre("m/4-7/1", "m/4-7/2", "noop/all/4"));
  EXPECT_THAT(ExpandSweep(WriteSuite(kNightly, {"--threads", "3", "--cpus", "big"})),
              ElementsAre("m/big/3", "noop/big/3"));
  EXPECT_EQ(BuildRequest(WriteSuite(kNightly)).name(), "nightly");
  EXPECT_EQ(BuildRequest(WriteSuite(kNightly, {"--name", "mine"})).name(), "mine");
}

TEST_F(RequestTest, CaseInheritsOnlyApplicableOptions) {
  const LocalJob job = BuildJob(WriteSuite(kNightly, {"--input", "in.bin"}));
  const JobRequest request = ConvertToRequest(job);
  ASSERT_EQ(request.cases_size(), 3);
  EXPECT_EQ(request.cases(0).runtime(), "litert");
  EXPECT_EQ(job.cases[0].GetPath(job.cases[0].spec().model()), "lab/m.tflite");
  EXPECT_EQ(job.cases[0].GetPath(job.cases[0].spec().inputs(0).file()), "in.bin");
  EXPECT_EQ(request.cases(2).runtime(), "");
  EXPECT_THAT(request.cases(2).inputs(), IsEmpty());
}

TEST_F(RequestTest, SuiteSyntaxVariantsAreEquivalent) {
  const std::string clean = BuildRequest(WriteSuite(kNightly)).DebugString();
  for (const std::string& text :
       {"\xef\xbb\xbf" + absl::StrReplaceAll(kNightly, {{"\n", " \r\n\r\n"}}),
        absl::StrReplaceAll(kNightly,
                            {{"threads", "THREADS"}, {"[[case]]\nname", "[[Case]]\nName"}}),
        absl::StrReplaceAll(kNightly, {{"[1, 2]", "'1, 2'"}, {"[\"true\"]", "'true'"}}),
        absl::StrReplaceAll(kNightly, {{"0xf0", "'F0'"}, {"\"all\"", "['All']"}})}) {
    EXPECT_EQ(BuildRequest(WriteSuite(text)).DebugString(), clean) << text;
  }
}

TEST_F(RequestTest, NumberListIsOneShapeOrCpuSet) {
  const JobRequest request = BuildRequest(
      WriteSuite("model = 'm.tflite'\nshape = [1, 3]\ncpus = [[4, 5], 6]\ntimeout = 1.5"));
  ASSERT_EQ(request.cases_size(), 2);
  EXPECT_EQ(request.name(), "s");
  EXPECT_THAT(request.cases(0).shapes(0).dims(), ElementsAre(1, 3));
  EXPECT_EQ(request.cases(0).cpus(), "4,5");
  EXPECT_EQ(request.cases(1).cpus(), "6");
  EXPECT_EQ(request.cases(1).timeout_s(), 1.5);
}

TEST_F(RequestTest, InvalidSuitesReportLineNumber) {
  const std::map<std::string, std::string> cases = {
      {"", "lab/s.toml has no case"},
      {std::string("\xff\xfen\0", 4), "save it as UTF-8"},
      {"\nmodel = m.tflite", "s.toml:2: not valid TOML"},
      {"[[case]]\n\nthraeds = 2", "s.toml:3: unknown key \"thraeds\": did you mean threads?"},
      {"[[cases]]\nmodel = 'm.tflite'", "did you mean case?"},
      {"[[case]]\nrounds = 2", "s.toml:2: unknown key \"rounds\": it is for the whole job"},
      {"json = true", "pass --json"},
      {"case = 1", "s.toml:1: start each case"},
      {"\n[[case]]\nruns = 2", "s.toml:2: a case needs either a model or a command"},
      {"[[case]]\nmodel = 'm.tflite'\ncommand = 'x'", "s.toml:1: a case needs either"},
      {"[[case]]\nmodel = 'a.tflite'", "s.toml:2: model: cannot open lab/a.tflite"},
      {"command = 'x'\nruns = [1, 2]", "s.toml:2: runs: this takes one value"},
      {"command = 'x'\nruns = 1.5", "s.toml:2: runs: \"1.5\""},
      {"command = 'x'\nthreads = []", "s.toml:2: threads: a value is empty"},
      {"command = 'x'\ncpus = {a = 1}", "s.toml:2: cpus: the value must be"},
      {"command = 'x'\nruns = 1\nRuns = 2", "given twice"},
      {"command = 'x'\nseed = 1", "s.toml:2: seed: this is for a model"},
      {"command = 'x'\ncpus = 'big'\nmask = 'f'", "s.toml:3: mask: cpus is given too"},
  };
  for (const auto& [text, cause] : cases)
    EXPECT_THAT(GetRejectionMessage(WriteSuite(text)), HasSubstr(cause));
}

TEST_F(RequestTest, RejectsOversizedSweepBeforeExpansion) {
  const std::string list = "[" + absl::StrJoin(StringList(3000, "'1'"), ",") + "]";
  EXPECT_THAT(
      GetRejectionMessage(WriteSuite(fmt::format("model = {0}\ncpus = {0}\nthreads = {0}", list))),
      HasSubstr("27000000000 cases, and a job takes at most 100000"));
}

}  // namespace
}  // namespace paddock::cli
