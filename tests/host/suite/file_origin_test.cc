#include "host/suite/file_origin.h"

#include <gtest/gtest.h>

#include "tests/support/temp_directory.h"

namespace paddock::cli {
namespace {

// Returns "." for the root of a checkout.
std::string FormatOrigin(const std::filesystem::path& base, const std::filesystem::path& path,
                         FileRole role = FileRole::kModel) {
  const FileOrigin origin = FindFileOrigin(base, path, role);
  return origin.is_root() ? "." : origin.directory();
}

TEST(FileOrigin, OmitsCheckoutAndVersionDirectories) {
  EXPECT_EQ(FormatOrigin("/a/b", "net.onnx"), ".");
  EXPECT_EQ(FormatOrigin("/a/b", "models/int8/net.onnx"), "models/int8");
  EXPECT_EQ(FormatOrigin("/a/b", "build-12/models/v2/net.onnx"), "models");
  EXPECT_EQ(FormatOrigin("/a/b", "mobilenet/v2/net.onnx"), "mobilenet/v2");
  EXPECT_EQ(FormatOrigin("/a/b", "/ci/xyz/encoder/net.onnx"), "encoder");
  EXPECT_EQ(FormatOrigin("/a/b", "/ci/checkout-b/net.onnx"), ".");
  EXPECT_EQ(FormatOrigin("/a/b", "../c/net.onnx"), "c");
}

TEST(FileOrigin, GenericModelNameAlwaysHasADistinctiveDirectory) {
  EXPECT_EQ(FormatOrigin("/a/encoder", "model.onnx"), "encoder");
  EXPECT_EQ(FormatOrigin("/a/bert", "onnx/model_quantized.onnx"), "bert/onnx");
  EXPECT_EQ(FormatOrigin("/", "/hub/bert/snapshots/0123456789abcdef/onnx/model.onnx"),
            "bert/snapshots/onnx");
  EXPECT_EQ(FormatOrigin("/a", "layers/12/model.onnx"), "layers/12");
  EXPECT_EQ(FormatOrigin("/a", "mobilenet/v2/model.onnx"), "mobilenet/v2");
  EXPECT_EQ(FormatOrigin("/a", "/m/encoder/int8/model.onnx"), "encoder/int8");
  EXPECT_EQ(FormatOrigin("/a", "/triton/bert/1/model.onnx"), "bert/1");
  EXPECT_EQ(FormatOrigin("/a", "/runs/detect/train/weights/best.onnx"), "detect/train/weights");
}

TEST(FileOrigin, BuildsKeepTheirVersionDirectories) {
  EXPECT_EQ(FormatOrigin("/a", "v2/libx.so", FileRole::kBuild), "v2");
  EXPECT_EQ(FormatOrigin("/a", "/opt/ort-1.22/lib/libx.so", FileRole::kBuild), "ort-1.22/lib");
  EXPECT_EQ(FormatOrigin("/a", "build-2/", FileRole::kPack), "build-2");
}

TEST(FileOrigin, StartsAtTheGitCheckout) {
  const testing::TempDirectory directory;
  directory.Write("any/.git", "");
  EXPECT_EQ(FormatOrigin("/", directory.path() / "any/en/encoder/net.onnx"), "en/encoder");
  EXPECT_EQ(FormatOrigin(directory.path() / "any/en", "net.onnx"), "en");
  EXPECT_EQ(FormatOrigin("/", directory.path() / "any/net.onnx"), ".");
}

}  // namespace
}  // namespace paddock::cli
