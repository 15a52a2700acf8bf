#include "agent/executor/result_status.h"

#include <gtest/gtest.h>

#include "agent/process/error_cause.h"

namespace paddock {
namespace {

TEST(ResultStatus, SystemErrorIsFailedForEveryErrno) {
  Case spec;
  spec.set_skip_unsupported(true);
  for (int error_number = 1; error_number <= EHWPOISON; ++error_number) {
    EXPECT_EQ(GetResultStatus(spec, SystemError("cannot read", error_number)), Result::FAILED)
        << "errno " << error_number;
  }
}

TEST(ResultStatus, CauseDeterminesStatusThroughAddedContext) {
  for (const auto& [cause, expected] : {std::pair(ErrorCause::kPlanTimeout, Result::TIMEOUT),
                                        std::pair(ErrorCause::kCancellation, Result::CANCELLED),
                                        std::pair(ErrorCause::kSafetyLimit, Result::CANCELLED),
                                        std::pair(ErrorCause::kAgentShutdown, Result::LOST),
                                        std::pair(ErrorCause::kRejected, Result::FAILED),
                                        std::pair(ErrorCause::kProgramTimeout, Result::FAILED)}) {
    const absl::Status error =
        WithContext("NEW", WithContext("profiling", MakeTypedError(cause, "detail")));
    EXPECT_EQ(GetResultStatus(Case(), error), expected);
    EXPECT_EQ(GetMessage(error), "NEW: profiling: detail");
  }
}

TEST(ResultStatus, UnsupportedIsSkippedOnlyIfEitherSideAllowsIt) {
  Case skipping_spec;
  skipping_spec.set_skip_unsupported(true);
  Case comparison_spec;
  *comparison_spec.mutable_base() = skipping_spec;
  for (const ErrorCause cause : {ErrorCause::kUnsupported, ErrorCause::kCpuFallback}) {
    const absl::Status error = MakeTypedError(cause, "");
    EXPECT_EQ(GetResultStatus(Case(), error), Result::FAILED);
    EXPECT_EQ(GetResultStatus(skipping_spec, error), Result::SKIPPED);
    EXPECT_EQ(GetResultStatus(comparison_spec, error), Result::SKIPPED);
  }
}

}  // namespace
}  // namespace paddock
