// Replays the seed corpus and the regression inputs in findings/PARSER-DESCRIPTION.
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "agent/workload/runner_messages.h"
#include "common/base/files.h"
#include "tests/fuzz/parsers.h"

namespace paddock::testing {
namespace {

TEST(Fuzzing, ParsersAcceptAllSamples) {
  for (const FuzzedParser& parser : GetFuzzedParsers()) {
    for (const std::string& sample : parser.samples) {
      EXPECT_TRUE(parser.parse(sample)) << parser.name << ": " << sample;
    }
  }
}

TEST(Fuzzing, RegressionInputsDoNotThrow) {
  const std::filesystem::path directory = PADDOCK_SOURCE_DIR "/tests/fuzz/findings";
  size_t replayed = 0;
  for (const std::string& name : ListDirectory(directory)) {
    for (const FuzzedParser& parser : GetFuzzedParsers()) {
      if (!name.starts_with(parser.name + "-")) continue;
      EXPECT_NO_THROW(parser.parse(ReadFile(directory / name).value())) << name;
      ++replayed;
    }
  }
  EXPECT_GT(replayed, 0);
  EXPECT_EQ(replayed, ListDirectory(directory).size());
}

TEST(Fuzzing, RejectsOutOfRangeRunnerNumber) {
  for (const std::string count : {"1e308", "-1", "4294967296"}) {
    AccuracyProgress score;
    const auto reply =
        nlohmann::json::parse(R"({"top1":1,"top5":1,"done":true,"count":)" + count + "}");
    EXPECT_THROW(ReadReply(reply, &score), nlohmann::json::exception) << count;
  }
}

}  // namespace
}  // namespace paddock::testing
