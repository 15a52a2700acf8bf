// Tests the real ExecuTorch pack through the runner protocol.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <iterator>
#include <string>
#include <vector>

#include "tests/agent/runner/executorch_cases.h"
#include "tests/agent/runner/runner_process.h"

namespace paddock::testing::executorch_test {
namespace {

using Json = nlohmann::json;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

// `fields` is the JSON text of the message's other members.
Json BuildPteLoad(const std::string& model, const std::string& fields = "") {
  Json message = Json::parse("{" + fields + "}");
  message["op"] = "load";
  message["model"] = model.starts_with('/') ? model : GetPtePath(model);
  return message;
}

Json LoadPte(const std::string& model, const std::string& fields = "") {
  return RunnerProcess("executorch").SendRequest(BuildPteLoad(model, fields));
}

std::string GetError(const Json& reply) { return reply.value("error", "no error"); }

// Returns the path of a copy of `model` in which each `original` is `replacement`.
std::string WritePatchedPte(const TempDirectory& directory, const std::string& model,
                            const std::string& original, const std::string& replacement) {
  std::string bytes = ReadBytes(GetPtePath(model));
  while (bytes.contains(original))
    bytes.replace(bytes.find(original), original.size(), replacement);
  return directory.Write("patched.pte", bytes);
}

void ExpectPyTorchOutputs(const Json& expected, const std::string& fields) {
  SCOPED_TRACE(expected.at("model").dump() + expected.at("method").dump() + fields);
  const TempDirectory directory;
  const Json& shape = expected.at("input_shape");
  Json load = BuildPteLoad(expected.at("model"), fields);
  load["signature"] = expected.at("method");
  load["shapes"] = Json::array({{{"dims", shape}}});
  load["inputs"] = Json::array({{{"path", directory.Write("input", EncodePyTorchInput(shape))}}});
  RunnerProcess runner("executorch");
  ASSERT_EQ(GetError(runner.SendRequest(load)), "no error");
  // Several runs, because one may overwrite the inputs in the memory plan.
  ASSERT_EQ(GetError(runner.SendRequest({{"op", "run"}, {"count", 3}})), "no error");
  Json request = {{"op", "outputs"}};
  const Json& outputs = expected.at("outputs");
  for (size_t i = 0; i < outputs.size(); ++i) {
    request["references"].push_back(
        {{"path", directory.Write(std::to_string(i), EncodePyTorchOutput(outputs[i]))}});
  }
  const Json reply = runner.SendRequest(request);
  ASSERT_EQ(GetError(reply), "no error");
  ASSERT_EQ(reply.at("agreements").size(), outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    EXPECT_EQ(reply["outputs"][i]["shape"], outputs[i]["shape"]);
    EXPECT_LT(reply["agreements"][i]["max_error"].get<double>(), 1e-5);
    EXPECT_EQ(reply["agreements"][i]["mismatches"], 0);
  }
}

TEST(ExecuTorch, OutputsMatchPyTorch) {
  const Json cases = ReadPyTorchCases();
  ASSERT_EQ(cases.size(), 9);
  for (const Json& expected : cases) {
    ExpectPyTorchOutputs(expected, "");
    ExpectPyTorchOutputs(expected, R"("threads":2,"buffers":"copied","model_memory":"mapped")");
  }
}

TEST(ExecuTorch, UsesExactThreadCount) {
  for (const int thread_count : {1, 2, 5}) {
    RunnerProcess runner("executorch");
    runner.SendRequest(
        BuildPteLoad("tiny-xnnpack.pte", "\"threads\":" + std::to_string(thread_count)));
    ASSERT_EQ(GetError(runner.SendRequest({{"op", "run"}, {"count", 20}})), "no error");
    const std::filesystem::directory_iterator tasks("/proc/" + std::to_string(runner.pid()) +
                                                    "/task");
    EXPECT_EQ(std::distance(tasks, {}), thread_count);
  }
}

TEST(ExecuTorch, DefaultMethodIsForwardAndConstantMethodsAreOmitted) {
  const Json runtime = LoadPte("methods.pte").at("runtime");
  EXPECT_EQ(runtime.at("signature"), "forward");
  EXPECT_EQ(runtime.at("other_signatures"), Json({"channels_last", "constants"}));
  EXPECT_THAT(GetError(LoadPte("methods.pte", R"("signature":"decode")")),
              AllOf(HasSubstr("'decode'"), HasSubstr("'forward', 'channels_last', 'constants'")));
}

TEST(ExecuTorch, NamesXnnpackOnlyIfItRuns) {
  const Json delegated = LoadPte("tiny-xnnpack.pte").at("runtime");
  EXPECT_THAT(delegated.value("build", ""), HasSubstr("XNNPACK"));
  EXPECT_EQ(delegated.value("kernel_note", ""), "");
  const Json portable = LoadPte("tiny-portable.pte").at("runtime");
  EXPECT_THAT(portable.value("build", ""), Not(HasSubstr("XNNPACK")));
  EXPECT_EQ(portable.value("kernel_note", ""), "no XNNPACK");

  const std::string xnnpack = R"("accelerator":{"name":"xnnpack"})";
  EXPECT_EQ(LoadPte("methods.pte", xnnpack).at("delegation").at("complete"), true);
  const Json partial =
      LoadPte("dynamic.pte", xnnpack + R"(,"shapes":[{"dims":[1,4,8]}])").at("delegation");
  EXPECT_EQ(partial.at("complete"), false);
  EXPECT_EQ(partial.at("partitions"), 2);
}

TEST(ExecuTorch, OtherBackendsAndOptionsAreUnsupported) {
  const TempDirectory directory;
  const std::string other_backend =
      WritePatchedPte(directory, "tiny-xnnpack.pte", "XnnpackBackend", "AnotherBackend");
  for (const auto& [reply, cause] : std::vector<std::pair<Json, std::string>>{
           {LoadPte(other_backend), "exported for AnotherBackend"},
           {LoadPte("tiny-portable.pte", R"("accelerator":{"name":"xnnpack"})"), "without XNNPACK"},
           {LoadPte("tiny-xnnpack.pte", R"("accelerator":{"name":"gpu"})"), "accelerator gpu"},
           {LoadPte("tiny-xnnpack.pte", R"("cache":"cache")"), "--compile-cache"}}) {
    EXPECT_THAT(GetError(reply), HasSubstr(cause));
    EXPECT_TRUE(reply.value("unsupported", false)) << cause;
  }
}

TEST(ExecuTorch, DynamicInputRequiresShapeWithinBounds) {
  EXPECT_THAT(GetError(LoadPte("dynamic.pte")), HasSubstr("--shape input_0="));
  EXPECT_THAT(GetError(LoadPte("dynamic.pte", R"("shapes":[{"dims":[1,33,8]}])")),
              AllOf(HasSubstr("1x33x8"), HasSubstr("1x32x8")));
}

TEST(ExecuTorch, LoadErrorsNameTheCause) {
  const TempDirectory directory;
  EXPECT_THAT(GetError(LoadPte(
                  WritePatchedPte(directory, "tiny-portable.pte", "aten::relu", "mine::relu"))),
              HasSubstr("mine::relu"));
  EXPECT_THAT(GetError(LoadPte(directory.Write("a.pte", ReadBytes(GetPtePath("external.pte"))))),
              HasSubstr("--model-file"));
  const std::string bytes = ReadBytes(GetPtePath("tiny-xnnpack.pte"));
  for (const size_t size_bytes : {size_t{8}, size_t{500}, bytes.size() - 100}) {
    EXPECT_THAT(GetError(LoadPte(directory.Write("a.pte", bytes.substr(0, size_bytes)))),
                HasSubstr("complete"));
  }
}

TEST(ExecuTorch, ProfileListsKernelsAndOperatorsInsideXnnpack) {
  RunnerProcess runner("executorch");
  runner.SendRequest(BuildPteLoad("dynamic.pte", R"("profile":true,"shapes":[{"dims":[1,32,8]}])"));
  runner.SendRequest({{"op", "run"}, {"count", 2}});
  const Json profile = runner.SendRequest({{"op", "profile"}, {"count", 5}});
  ASSERT_EQ(GetError(profile), "no error");
  std::vector<std::string> rows;
  int64_t total_ns = 0;
  for (const Json& op : profile.at("ops")) {
    rows.push_back(op.value("name", "") + ": " + op.value("ran_on", "") + " " +
                   op.value("type", ""));
    EXPECT_EQ(op.at("executions"), 5);
    total_ns += op.at("total_ns").get<int64_t>();
  }
  EXPECT_THAT(rows,
              ElementsAre("instruction 0: xnnpack DELEGATE_CALL",
                          HasSubstr("instruction 0, operator 0: xnnpack Fully Connected"),
                          "instruction 1: cpu cumsum.out", "instruction 2: xnnpack DELEGATE_CALL",
                          HasSubstr("instruction 2, operator 0: xnnpack Fully Connected")));
  EXPECT_GT(total_ns, 0);
  EXPECT_LE(total_ns, profile.at("inference_ns").get<int64_t>());
}

}  // namespace
}  // namespace paddock::testing::executorch_test
