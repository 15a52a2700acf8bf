// Third-party models and device captures are stored outside the checkout, in ../shared.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string>

namespace paddock::testing {

inline std::filesystem::path GetSharedPath(const std::string& relative) {
  return std::filesystem::path(PADDOCK_SOURCE_DIR).parent_path() / "shared" / relative;
}

inline bool IsRunningInCi() {
  const char* value = std::getenv("CI");
  return value != nullptr && std::string(value) == "true";
}

}  // namespace paddock::testing

#define REQUIRE_SHARED_DATA()                                                              \
  if (!std::filesystem::exists(::paddock::testing::GetSharedPath("models"))) {             \
    ASSERT_FALSE(::paddock::testing::IsRunningInCi()) << "CI needs the data in ../shared"; \
    GTEST_SKIP() << "../shared (third-party models and device captures) is missing";       \
  }
