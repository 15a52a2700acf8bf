#include "host/domain/android_build.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "common/case/validation.h"
#include "tests/support/text_proto.h"

namespace paddock::android_build_test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Case MakeAndroidCase(const std::string& archive, const std::string& library,
                     const std::string& runtime = "") {
  auto spec = testing::ParseTextProto<Case>("name: 'net' model { name: 'net.tflite' }");
  spec.set_runtime(runtime);
  spec.mutable_runtime_library()->set_name(archive);
  Pack* build = spec.add_android_builds();
  build->set_abi("arm64");
  build->add_files()->set_name(library);
  return spec;
}

absl::StatusOr<Pack> SelectForDevice(const Case& spec, const std::string& device) {
  return SelectAndroidBuild(spec, testing::ParseTextProto<Device>(device));
}

constexpr const char* kArm64Phone = "os: 'Android 7' sdk: 24 abi: 'arm64'";

TEST(AndroidBuild, RuntimeIsInferredFromTheLibraries) {
  const auto choose = [](const std::string& library, const std::string& requested) {
    const absl::StatusOr<std::string> runtime = ChooseAndroidRuntime(
        MakeAndroidCase("a.aar", library, requested), requested.empty() ? "litert" : requested);
    return runtime.value_or(GetMessage(runtime.status()));
  };
  EXPECT_EQ(choose("libLiteRt.so", ""), "litert");
  EXPECT_EQ(choose("libLiteRt.so", "tflite"), "tflite");
  EXPECT_EQ(choose("libtensorflowlite_jni.so", ""), "tflite");
  EXPECT_THAT(choose("libtensorflowlite_jni.so", "litert"), HasSubstr("use --runtime tflite"));
  EXPECT_THAT(choose("libonnxruntime.so", ""),
              HasSubstr("a.aar has no runtime for this model: specify a build of litert"));
}

TEST(AndroidBuild, SelectsLibrariesVersionAndEnvironment) {
  Case spec = MakeAndroidCase("onnxruntime-android-1.24.2.aar", "libonnxruntime.so", "onnxruntime");
  *spec.add_android_builds() = testing::ParseTextProto<Pack>(
      "abi: 'x86_64' files { name: 'libonnxruntime.so' sha256: 'intel' }");
  const Pack pack = SelectForDevice(spec, "os: 'Android 14' sdk: 34 abi: 'x86_64'").value();
  EXPECT_THAT(pack.command(), ElementsAre("onnxruntime", "./libonnxruntime.so", "1.24.2"));
  EXPECT_THAT(pack.environment(), ::testing::Contains("ORT_DISABLE_TELEMETRY=1"));
  ASSERT_EQ(pack.files_size(), 1);
  EXPECT_EQ(pack.files(0).sha256(), "intel");
}

TEST(AndroidBuild, CustomLibraryIsTheRuntime) {
  const Case spec = MakeAndroidCase("libmine.so", "libmine.so", "tflite");
  EXPECT_THAT(SelectForDevice(spec, kArm64Phone).value().command(),
              ElementsAre("tflite", "./libmine.so", "unknown"));
}

TEST(AndroidBuild, IncompatibleDeviceIsRejected) {
  const Case spec = MakeAndroidCase("litert.aar", "libLiteRt.so", "litert");
  const auto get_error = [&](const std::string& device) {
    return GetMessage(SelectForDevice(spec, device).status());
  };
  EXPECT_EQ(get_error(kArm64Phone), "");
  EXPECT_THAT(get_error("os: 'Debian 12' abi: 'arm64'"),
              HasSubstr("litert.aar is an Android build, and this device runs Debian 12"));
  EXPECT_THAT(get_error("os: 'Android 6' sdk: 23 abi: 'arm64'"),
              HasSubstr("API level 23; the minimum is 24"));
  EXPECT_THAT(get_error("os: 'Android 9' sdk: 28 abi: 'armv7'"), HasSubstr("./dev android-pack"));
  EXPECT_THAT(get_error("os: 'Android 9' sdk: 28 abi: 'x86_64'"),
              HasSubstr("litert.aar has litert only for arm64, and this device is x86_64"));
}

TEST(AndroidBuild, CaseValidationChecksTheLibraries) {
  EXPECT_EQ(CheckCase(MakeAndroidCase("a.aar", "libLiteRt.so")), absl::OkStatus());
  EXPECT_THAT(GetMessage(CheckCase(MakeAndroidCase("a.aar", "lib/libLiteRt.so"))),
              HasSubstr("is not a valid file name"));
  Case spec = MakeAndroidCase("a.aar", "libLiteRt.so");
  spec.add_libraries()->set_name("libLiteRt.so");
  EXPECT_THAT(GetMessage(CheckCase(spec)), HasSubstr("two files are named libLiteRt.so"));
  spec.clear_runtime_library();
  EXPECT_THAT(GetMessage(CheckCase(spec)), HasSubstr("android_builds requires runtime_library"));
}

}  // namespace
}  // namespace paddock::android_build_test
