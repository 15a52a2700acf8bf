#include "common/case/validation.h"

#include <gmock/gmock.h>

#include <string>
#include <utility>
#include <vector>

#include "common/base/status.h"
#include "tests/support/text_proto.h"

namespace paddock {
namespace {

using ::testing::HasSubstr;
using testing::ParseTextProto;

TEST(CaseLimits, RejectsPushedNamesOutsideDirectory) {
  for (const char* name : {"../x", "/x", "..", ""}) {
    Case spec;
    spec.add_command("true");
    spec.add_push()->set_name(name);
    EXPECT_FALSE(CheckCase(spec).ok()) << name;
  }
}

TEST(CaseLimits, BoundsProductOfCounts) {
  Case spec;
  spec.add_command("true");
  spec.set_runs(100'000);
  EXPECT_TRUE(CheckCase(spec).ok());
  spec.set_launches(100'000);
  EXPECT_THAT(GetMessage(CheckCase(spec)), HasSubstr("launches"));
}

TEST(ModelOptions, RejectsInapplicableOrInvalidOptions) {
  const std::vector<std::pair<std::string, std::string>> rejections = {
      {"command: 'true' profile: true", "profile is for a model"},
      {"model { name: 'm' } tool { name: 't' } save_outputs: true", "save-outputs needs"},
      {"model {} compile_only: true runs: 3", "runs needs an inference"},
      {"model {} accelerator: 'gpu' accelerator_options: 'x'", "KEY=VALUE"},
      {"model {} buffers: 'lent'", "shared or copied"},
      {"model {} libraries { name: '../x' }", "is not a valid file name"},
      {"command: 'true' pull: ['a/x', 'b/x']", "two files are named x"}};
  for (const auto& [spec, message] : rejections) {
    EXPECT_THAT(GetMessage(CheckCase(ParseTextProto<Case>(spec))), HasSubstr(message)) << spec;
  }
}

}  // namespace
}  // namespace paddock
