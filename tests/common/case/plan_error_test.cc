#include "common/case/plan_error.h"

#include <gtest/gtest.h>

namespace paddock {
namespace {

TEST(PlanErrorCause, SurvivesContextAndTransmission) {
  const absl::Status sent = WithContext(
      "cannot send", WithPlanErrorCause(PlanError::CASE_REJECTED, SystemError("open", ENOENT)));
  const absl::Status received = DecodePlanStatus(EncodePlanStatus(sent));
  EXPECT_EQ(GetPlanErrorCause(received), PlanError::CASE_REJECTED);
  EXPECT_EQ(received.message(), sent.message());
  EXPECT_TRUE(DecodePlanStatus(EncodePlanStatus(absl::OkStatus())).ok());
}

TEST(PlanErrorCause, FirstCauseIsRetained) {
  const absl::Status error = MakePlanError(PlanError::STOPPED, "cancelled");
  EXPECT_EQ(GetPlanErrorCause(WithPlanErrorCause(PlanError::CASE_REJECTED, error)),
            PlanError::STOPPED);
}

TEST(PlanErrorCause, DoesNotDependOnTheStatusCode) {
  for (const absl::Status& error : {absl::AbortedError(""), absl::CancelledError(""),
                                    absl::UnavailableError(""), absl::InvalidArgumentError("")}) {
    EXPECT_EQ(GetPlanErrorCause(error), PlanError::FARM_FAULT) << error;
  }
}

}  // namespace
}  // namespace paddock
