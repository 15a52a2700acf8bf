// Tests the options for output checks, accelerators, custom builds and vendor tools.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/host/cli/request_fixture.h"

namespace paddock::cli {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

StringList GetFileNames(const google::protobuf::RepeatedPtrField<FileRef>& files) {
  StringList names;
  for (const FileRef& file : files) names.push_back(file.name());
  return names;
}

TEST_F(RequestTest, AddsModelCompanionFilesOnce) {
  for (const char* name :
       {"b.v2.onnx.data", "c.onnx", "c.onnx_data", "n.param", "n.bin", "a.bin"}) {
    directory_.Write(name, "data");
  }
  const JobRequest request = BuildRequest({"run", "a.tflite", "b.v2.onnx", "c.onnx", "n.param"});
  ASSERT_EQ(request.cases_size(), 4);
  EXPECT_THAT(GetFileNames(request.cases(0).model_files()), IsEmpty());
  EXPECT_THAT(GetFileNames(request.cases(1).model_files()), ElementsAre("b.v2.onnx.data"));
  EXPECT_THAT(GetFileNames(request.cases(2).model_files()), ElementsAre("c.onnx_data"));
  EXPECT_THAT(GetFileNames(request.cases(3).model_files()), ElementsAre("n.bin"));
  EXPECT_THAT(GetFileNames(BuildRequest({"run", "n.param", "--model-file", "n.bin", "--model-file",
                                         "in.bin"})
                               .cases(0)
                               .model_files()),
              ElementsAre("n.bin", "in.bin"));
}

TEST_F(RequestTest, SuiteAndCommandLineParseChecksIdentically) {
  const Case spec =
      BuildRequest({"run", "lab/m.tflite", "--expect-top", "934, 948", "--reference",
                    "out=lab/m.tflite", "--atol", "1e-3", "--no-check-cpu", "--profile"})
          .cases(0);
  EXPECT_THAT(spec.expect_top(), ElementsAre(934, 948));
  EXPECT_EQ(spec.references(0).tensor(), "out");
  EXPECT_EQ(spec.atol(), 0.001);
  EXPECT_TRUE(spec.profile() && spec.has_check_cpu() && !spec.check_cpu());
  const std::string suite =
      "model = 'm.tflite'\nexpect_top = [934, 948]\nreference = 'out=m.tflite'\natol = 0.001\n"
      "check_cpu = false\nprofile = true\nsave_outputs = false\n";
  Case from_suite = BuildRequest(WriteSuite(suite)).cases(0);
  EXPECT_TRUE(from_suite.model().origin().is_root());  // The model is in the suite's directory.
  *from_suite.mutable_model()->mutable_origin() = spec.model().origin();
  EXPECT_EQ(from_suite.DebugString(), spec.DebugString());
  EXPECT_TRUE(BuildRequest(WriteSuite(suite, {"--check-cpu"})).cases(0).check_cpu());
}

TEST_F(RequestTest, CpuCaseInSweepOmitsAcceleratorOptions) {
  directory_.Write("libMine.so", "data");
  const JobRequest request = BuildRequest({"run", "a.tflite", "--accelerator",
                                           "CPU,Gpu, libMine.so", "--accelerator-option", "k=a,b",
                                           "--accelerator-device", "d", "--min-delegated", "80"});
  ASSERT_EQ(request.cases_size(), 3);
  EXPECT_EQ(request.cases(0).DebugString(),
            BuildRequest({"run", "a.tflite"}).cases(0).DebugString());
  EXPECT_EQ(request.cases(1).accelerator(), "gpu");
  EXPECT_THAT(request.cases(1).accelerator_options(), ElementsAre("k=a,b"));
  EXPECT_EQ(request.cases(1).min_delegated(), 0.8);
  EXPECT_EQ(request.cases(2).accelerator(), "");
  EXPECT_EQ(request.cases(2).accelerator_library().name(), "libMine.so");
  EXPECT_EQ(request.cases(2).accelerator_device(), "d");
}

TEST_F(RequestTest, SweepsCompileCacheAndModelMemory) {
  StringList configurations;
  const JobRequest request =
      BuildRequest({"run", "a.tflite", "--accelerator", "gpu", "--compile-cache", "none,Cold",
                    "--model-memory", "mapped,copied"});
  for (const Case& spec : request.cases()) {
    configurations.push_back(spec.compile_cache() + "/" + spec.model_memory());
  }
  EXPECT_THAT(configurations, ElementsAre("/mapped", "/copied", "cold/mapped", "cold/copied"));
}

TEST_F(RequestTest, LoadsPackManifestAndFiles) {
  directory_.Write(
      "p/pack.json",
      "\xef\xbb\xbf"
      R"({"runtime": "litert", "arch": "arm64", "command": ["./r", "x"], "env": {"A": "1"}})"
      "\r\n");
  for (const char* name : {"p/r", "p/lib.so", "p/notes/readme"}) directory_.Write(name, "data");
  const LocalCase local_case = BuildJob({"run", "a.tflite", "--pack", "p/"}).cases.at(0);
  const Pack& pack = local_case.spec().pack();
  EXPECT_EQ(pack.runtime() + " " + pack.abi(), "litert arm64");
  EXPECT_THAT(pack.command(), ElementsAre("./r", "x"));
  EXPECT_THAT(pack.environment(), ElementsAre("A=1"));
  EXPECT_THAT(GetFileNames(pack.files()), ElementsAre("lib.so", "r"));
  EXPECT_EQ(local_case.GetPath(pack.files(1)), "p/r");
}

TEST_F(RequestTest, ToolArgumentsAreNotParsedAsOptions) {
  StringList arguments = {"run", "a.tflite", "--runtime", "tflite", "--tool", "in.bin"};
  const StringList tool_arguments = {"--help",  "--json", "--",         "-t",
                                     "--a=b,c", "[1,2]",  "--tool-arg", "--version"};
  for (const std::string& argument : tool_arguments)
    arguments.insert(arguments.end(), {"--tool-arg", argument});
  EXPECT_THAT(BuildRequest(arguments).cases(0).tool_arguments(),
              ::testing::ElementsAreArray(tool_arguments));
  EXPECT_FALSE(HasJsonFlag(arguments));
}

TEST_F(RequestTest, SuiteParsesDeviceConditionAndPull) {
  const LocalJob job = BuildJob(
      WriteSuite("[[case]]\nmodel = 'm.tflite'\nwhen = 'soc=SM8550,sdk>=33'\nlibrary = 'm.tflite'\n"
                 "dsp_path = ['/a', '/b']\n[[case]]\ncommand = 'x'\npull = ['a.txt', 'b.txt']"));
  const JobRequest request = ConvertToRequest(job);
  ASSERT_EQ(request.cases_size(), 2);
  EXPECT_EQ(request.cases(0).when(), "soc=SM8550,sdk>=33");
  EXPECT_EQ(job.cases[0].GetPath(job.cases[0].spec().libraries(0)), "lab/m.tflite");
  EXPECT_THAT(request.cases(0).dsp_paths(), ElementsAre("/a", "/b"));
  EXPECT_THAT(request.cases(1).pull(), ElementsAre("a.txt", "b.txt"));
}

TEST_F(RequestTest, InvalidModelOptionsReportCause) {
  directory_.Write("cut/pack.json", "{");
  directory_.Write("bare/pack.json", R"({"command": ["r"]})");
  const std::vector<std::pair<StringList, std::string>> cases = {
      {{"--expect-top", "cat"}, "--expect-top: \"cat\""},
      {{"--check-cpu", "--no-check-cpu"}, "specify only one of them"},
      {{"--accelerator", "./gone.so"}, "gone.so: No such file"},
      {{"--accelerator", "gpu", "--min-delegated", "1"}, "write 1% or 100%"},
      {{"--dataset", "in.bin"}, "in.bin is a file"},
      {{"--pack", "gone"}, "cannot open gone"},
      {{"--pack", "lab"}, "has no pack.json"},
      {{"--pack", "cut"}, "cut/pack.json is invalid"},
      {{"--pack", "bare"}, "must define \"runtime\""},
      {{"--pull", "x"}, "--pull: this is for a command"},
      {{"--tool-arg"}, "--tool-arg needs a value"}};
  for (auto [arguments, cause] : cases) {
    arguments.insert(arguments.begin(), {"run", "a.tflite"});
    EXPECT_THAT(GetRejectionMessage(arguments), HasSubstr(cause));
  }
  EXPECT_THAT(GetRejectionMessage(WriteSuite("model = 'm.tflite'\nprofile = 'yes'")),
              HasSubstr("true or false"));
}

TEST_F(RequestTest, HelpShowsOnlyApplicableOptionGroups) {
  EXPECT_THAT(ParseCommandLine(commands_, {"run", "-h"})->help,
              HasSubstr("\nAccelerators:\n  --accelerator NAME "));
  EXPECT_THAT(ParseCommandLine(commands_, {"exec", "-h"})->help,
              AllOf(HasSubstr("--pull NAME"), ::testing::Not(HasSubstr("Accelerators"))));
}

}  // namespace
}  // namespace paddock::cli
