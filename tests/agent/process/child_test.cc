#include "agent/process/child.h"

#include <gmock/gmock.h>

#include "agent/process/error_cause.h"
#include "common/base/clock.h"
#include "common/base/status.h"

namespace paddock {
namespace {

using ::testing::HasSubstr;

TEST(Child, RunToolReturnsOutputOrError) {
  EXPECT_EQ(*RunTool({"echo", "a b"}, 60 * kNsPerS), "a b\n");
  EXPECT_THAT(
      GetMessage(RunTool({"sh", "-c", "echo why >&2; kill -SEGV $$"}, 60 * kNsPerS).status()),
      HasSubstr("SIGSEGV (Segmentation fault): why"));
  EXPECT_EQ(GetErrorCause(RunTool({"no-such-tool"}, kNsPerS).status()),
            ErrorCause::kProgramNotFound);
  EXPECT_TRUE(absl::IsDeadlineExceeded(RunTool({"sleep", "100"}, kNsPerMs).status()));
}

}  // namespace
}  // namespace paddock
