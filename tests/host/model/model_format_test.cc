#include "host/model/model_format.h"

#include <gmock/gmock.h>

#include "common/base/status.h"

namespace paddock {
namespace {

using ::testing::HasSubstr;

TEST(ModelFormat, DetectsFormatAndCommonErrorsFromContent) {
  EXPECT_EQ(*ChooseRuntime("....TFL3", ""), "litert");
  EXPECT_EQ(*ChooseRuntime("....ET12", ""), "executorch");
  EXPECT_EQ(*ChooseRuntime("\x08\x07\x12", "OnnxRuntime"), "onnxruntime");
  EXPECT_THAT(GetMessage(ChooseRuntime("....TFL3", "onnxruntime").status()), HasSubstr("litert"));
  EXPECT_THAT(GetMessage(ChooseRuntime("version https://git-lfs.", "").status()), HasSubstr("LFS"));
  EXPECT_THAT(GetMessage(ChooseRuntime("\n<!DOCTYPE html>", "").status()), HasSubstr("HTML"));
}

}  // namespace
}  // namespace paddock
