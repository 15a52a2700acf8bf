// Input files, checks of outputs, data sets and the example runner. All fixtures made here are
// synthetic.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdio>
#include <cstring>

#include "agent/runner/core/input_file.h"
#include "agent/runner/core/npy.h"
#include "agent/runner/core/tensor_comparison.h"
#include "tests/agent/runner/runner_process.h"
#include "tests/support/shared_data.h"

#define STB_IMAGE_WRITE_STATIC
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb/stb_image_write.h>

namespace paddock::runner::data_test {
namespace {

using Json = nlohmann::json;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::ReadBytes;
using testing::RunnerProcess;
using testing::TempDirectory;

template <typename Element>
std::string EncodeRaw(const std::vector<Element>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Element)};
}

std::string EncodeNpy(const std::string& descr, const std::string& shape, const std::string& data,
                      char version = 1, const std::string& fortran = "False") {
  const std::string header =
      "{'descr': '" + descr + "', 'fortran_order': " + fortran + ", 'shape': (" + shape + "), }\n";
  return "\x93NUMPY" + std::string{version, 0, static_cast<char>(header.size())} +
         std::string(version == 1 ? 1 : 3, '\0') + header + data;
}

void AppendImageBytes(void* text, void* data, int size) {
  static_cast<std::string*>(text)->append(static_cast<char*>(data), static_cast<size_t>(size));
}

std::string EncodePng(int width, int height, const std::vector<uint8_t>& pixels) {
  std::string file;
  const int channels = static_cast<int>(pixels.size()) / width / height;
  stbi_write_png_to_func(AppendImageBytes, &file, width, height, channels, pixels.data(), 0);
  return file;
}

std::string EncodeTar(const std::vector<std::pair<std::string, std::string>>& entries) {
  std::string archive;
  for (const auto& [name, bytes] : entries) {
    std::string header = name;
    header.resize(512);
    (void)std::snprintf(&header[124], 12, "%011o", static_cast<unsigned>(bytes.size()));
    archive += header.replace(257, 5, "ustar") + bytes;
    archive.resize((archive.size() + 511) / 512 * 512);
  }
  return archive + std::string(1024, '\0');
}

std::vector<double> DecodeValues(const TensorSpec& spec, const std::string& file,
                                 const std::string& preprocess = "") {
  std::vector<std::byte> data(ComputeByteSize(spec));
  DecodeInput(spec, "mine", file, ParsePreprocess(preprocess), data);
  const TensorView stored({"", spec.type, spec.shape}, data);
  std::vector<double> values(stored.size());
  for (size_t i = 0; i < values.size(); ++i) values[i] = stored[i];
  return values;
}

std::string GetDecodeError(const TensorSpec& spec, const std::string& file,
                           const std::string& preprocess = "") try {
  DecodeValues(spec, file, preprocess);
  return "no error";
} catch (const std::runtime_error& error) {
  return error.what();
}

TEST(NpyInput, ConvertsOrRejectsWithRemedy) {
  const std::string floats = EncodeRaw<float>({-1, 0.5, 900});
  const TensorSpec quantized{"x", "int8", {1, 3}, Quantization{{0.25}, {10}}};
  for (const char version : {'\1', '\2', '\3'}) {
    EXPECT_THAT(
        DecodeValues(quantized, EncodeNpy("<f4", "3,", EncodeRaw<float>({-1, 0.5, 29.5}), version)),
        ElementsAre(6, 12, 127));
  }
  EXPECT_THAT(GetDecodeError(quantized, EncodeNpy("<f4", "3,", floats)),
              HasSubstr("contains 900.000000, which is outside the range -34.500000 to 29.250000"));
  EXPECT_THAT(DecodeValues(quantized, EncodeNpy("|i1", "1, 3", "\1\2\xff")), ElementsAre(1, 2, -1));
  EXPECT_THAT(DecodeValues({"x", "float16", {3}}, EncodeNpy("<f4", "3,", floats)),
              ElementsAre(-1, 0.5, 900));
  EXPECT_THAT(GetDecodeError(quantized, EncodeNpy("<f4", "3,", EncodeRaw<float>({0, NAN, 0}))),
              HasSubstr("nan"));
  EXPECT_THAT(GetDecodeError(quantized, EncodeNpy("|u1", "3,", "abc")), HasSubstr("convert it"));
  EXPECT_THAT(GetDecodeError(quantized, EncodeNpy(">f4", "3,", floats)),
              HasSubstr("little-endian"));
  EXPECT_THAT(GetDecodeError(quantized, EncodeNpy("<f4", "3,", floats, 1, "True")),
              HasSubstr("Fortran"));
  EXPECT_THAT(GetDecodeError({"x", "int8", {2, 3}}, EncodeNpy("|i1", "3, 2", "abcdef")),
              HasSubstr("transpose"));
  EXPECT_THAT(GetDecodeError({"x", "int8", {1}}, EncodeNpy("<i8", "1,", EncodeRaw<int64_t>({128}))),
              HasSubstr("contains 128"));
  const std::string complete_file = EncodeNpy("<f4", "3,", floats);
  for (size_t size = 6; size < complete_file.size(); ++size) {
    EXPECT_THAT(GetDecodeError(quantized, complete_file.substr(0, size)), HasSubstr("numpy.save"));
  }
}

TEST(ImageInput, AppliesPreprocessing) {
  const std::string png = EncodePng(2, 1, {0, 51, 255, 10, 20, 30});
  const TensorSpec floats{"x", "float32", {1, 1, 2, 3}};
  EXPECT_THAT(GetDecodeError(floats, png, "0..1"), HasSubstr("nchw or nhwc"));
  EXPECT_THAT(GetDecodeError(floats, png, "nhwc"), HasSubstr("-1..1, 0..255, imagenet"));
  EXPECT_THAT(DecodeValues(floats, png, "NHWC, bgr, mean=10,std=2"),
              ElementsAre(122.5, 20.5, -5, 10, 5, 0));
  EXPECT_NEAR(DecodeValues(floats, png, "nhwc,imagenet,bgr")[0], (1 - 0.406) / 0.225, 1e-6);
  EXPECT_NEAR(DecodeValues(floats, png, "nhwc,-1..1")[1], -0.6, 1e-6);
  EXPECT_THAT(DecodeValues({"x", "int8", {1, 3, 1, 2}}, png),
              ElementsAre(-128, -118, -77, -108, 127, -98));
  EXPECT_THAT(GetDecodeError({"x", "uint8", {1, 3, 1, 2}}, png, "0..1"), HasSubstr("does not fit"));
  for (const char* bad : {"0..1,0..255", "mean=0.5,std=0.5", "std=0", "crop=2", "mean=1:2", "x"}) {
    EXPECT_THAT(GetDecodeError(floats, png, std::string("nhwc,") + bad), HasSubstr("--preprocess"))
        << bad;
  }
}

TEST(ImageInput, ResizesCropsAndRejectsCorruptFiles) {
  const TensorSpec wide{"x", "uint8", {1, 1, 4, 1}};
  EXPECT_THAT(DecodeValues(wide, EncodePng(2, 1, {0, 100}), "nhwc"), ElementsAre(0, 25, 75, 100));
  const TensorSpec square{"x", "uint8", {2, 2}};
  const std::string png = EncodePng(4, 2, {9, 1, 2, 9, 9, 3, 4, 9});
  EXPECT_THAT(DecodeValues(square, png, "crop=1"), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(GetDecodeError(square, png.substr(0, 50)), HasSubstr("cannot decode mine"));
  std::string huge = png;
  huge[18] = huge[22] = 0x30;
  EXPECT_THAT(GetDecodeError(square, huge), HasSubstr("64 million pixels"));
  EXPECT_THAT(DecodeValues(square, "\x89PNG"), ElementsAre(0x89, 'P', 'N', 'G'));

  std::string jpeg;
  const std::vector<uint8_t> grey(16 * 16 * 3, 200);
  stbi_write_jpg_to_func(AppendImageBytes, &jpeg, 16, 16, 3, grey.data(), 90);
  EXPECT_THAT(DecodeValues(square, jpeg), ::testing::Each(DoubleNear(200, 1)));
  EXPECT_THAT(GetDecodeError(square, jpeg.substr(0, jpeg.size() - 4)), HasSubstr("cannot decode"));
}

Agreement CompareFloats(const std::vector<float>& actual, const std::vector<float>& expected,
                        const Tolerance& tolerance = {}) {
  const TensorSpec spec{"y", "float32", {static_cast<int64_t>(actual.size())}};
  return CompareTensors({spec, std::as_bytes(std::span(actual))},
                        {spec, std::as_bytes(std::span(expected))}, tolerance);
}

TEST(Agreement, HandlesScaleNanAndQuantizationSteps) {
  const Agreement doubled = CompareFloats({6e-9F, 8e-9F}, {3e-9F, 4e-9F});
  EXPECT_NEAR(doubled.cosine.value_or(0), 1, 1e-6);
  EXPECT_NEAR(doubled.relative_error, 1, 1e-6);
  EXPECT_EQ(doubled.mismatches, 2U);
  EXPECT_EQ(CompareFloats({NAN, INFINITY, -INFINITY}, {NAN, 1, -INFINITY}, {1e30, 1}).mismatches,
            1U);
  EXPECT_EQ(CompareFloats({1, 2}, {1.25, 3}, {0.5, 0}).mismatches, 1U);
  EXPECT_FALSE(CompareFloats({0, 0}, {1, 2}).cosine.has_value());
  const TensorSpec spec{"y", "uint8", {2}, Quantization{{0.1F}, {0}}};
  EXPECT_EQ(
      CompareTensors(ViewTensorFile(spec, "", "ae"), ViewTensorFile(spec, "", "da"), {}).mismatches,
      1U);
}

Json MakeLoadRequest(const std::string& model, const std::string& input = "",
                     const std::string& preprocess = "") {
  Json load = {{"op", "load"}, {"model", model}, {"preprocess", preprocess}};
  if (!input.empty()) load["inputs"].push_back({{"path", input}});
  return load;
}

const char* GetPackName(const std::string& model) {
  return model.ends_with(".onnx") ? "onnxruntime" : "litert";
}

// Returns the reply to `last` after one inference, or the load error.
Json SendAfterInference(const Json& load, const Json& last = {{"op", "outputs"}}) {
  RunnerProcess runner(GetPackName(load.at("model")), HOST_RUNNER);
  Json loaded = runner.SendRequest(load);
  if (loaded.contains("error")) return loaded;
  runner.SendRequest({{"op", "run"}, {"count", 1}});
  return runner.SendRequest(last);
}

std::string GetBuiltModelPath(const std::string& name) {
  return PADDOCK_BUILD_DIR "/models/" + name;
}
std::string GetRealModelPath(const std::string& name) {
  return testing::GetSharedPath("models/" + name);
}

TEST(Outputs, AreSavedAndComparedAcrossRuntimes) {
  const TempDirectory directory;
  Json load = MakeLoadRequest(GetBuiltModelPath("tiny-two-inputs.tflite"));
  const Json saved = SendAfterInference(
      load, {{"op", "outputs"}, {"save", directory.path()}, {"classes", {3, 10}}});
  EXPECT_EQ(saved.at("saved"), Json({"output-0.npy", "output-1.npy"}));
  EXPECT_EQ(saved.at("classes").size(), 1U);
  EXPECT_LT(saved.at("lowest_score"), saved.at("top").at(0).at("score"));

  load["model"] = GetBuiltModelPath("tiny-two-inputs.onnx");
  Json check = {{"op", "outputs"}, {"compare", directory.path()}};
  check["references"].push_back({{"name", "logits"}, {"path", directory.path() / "output-1.npy"}});
  const Json same = SendAfterInference(load, check).at("agreements");
  EXPECT_EQ(same.size(), 3U);
  for (const Json& agreement : same) EXPECT_EQ(agreement.at("mismatches"), 0) << agreement;
  load["seed"] = 7;
  EXPECT_GT(SendAfterInference(load, check).at("agreements").at(1).at("mismatches"), 0);
  check["references"][0]["name"] = "logs";
  EXPECT_THAT(SendAfterInference(load, check).value("error", ""), HasSubstr("no output 'logs'"));
}

TEST(NpyInput, ResolvesDynamicShape) {
  TempDirectory directory;
  const std::string file =
      directory.Write("x", EncodeNpy("<f4", "2, 8, 9, 3", std::string(1728, '\0')));
  EXPECT_EQ(SendAfterInference(MakeLoadRequest(GetBuiltModelPath("tiny-dynamic.onnx"), file))
                .at("outputs")
                .at(0)
                .at("shape"),
            Json({2, 10}));
}

TEST(ImageInput, RealModelsProduceExpectedOutputs) {
  REQUIRE_SHARED_DATA();
  const auto get_top_class = [](const std::string& model, const std::string& preprocess) {
    return SendAfterInference(MakeLoadRequest(GetRealModelPath(model),
                                              GetRealModelPath("burger-224.png"), preprocess))
        .at("top")
        .at(0);
  };
  const Json floats = get_top_class("mobilenet_v1_0.25_224_float.tflite", "-1..1");
  EXPECT_EQ(floats.at("index"), 934);
  EXPECT_NEAR(floats.at("score").get<double>(), 0.98839, 1e-4);
  EXPECT_EQ(get_top_class("mobilenet_v1_0.25_224_quant.tflite", "").at("index"), 934);
  EXPECT_EQ(get_top_class("mobilenet_v1_0.25_224_quant.tflite", "-1..1").at("index"), 934);
  EXPECT_EQ(get_top_class("vww_96_int8.tflite", "").at("index"), 0);

  const TensorSpec small{"x", "int8", {1, 96, 96, 3}};
  EXPECT_THAT(DecodeValues(small, ReadBytes(GetRealModelPath("burger-224.png"))),
              ::testing::Pointwise(
                  DoubleNear(1),
                  DecodeValues(small, ReadBytes(GetRealModelPath("inputs/burger_96x96x3.i8")))));
}

TEST(Score, ClassifiesAllDigitsIncludingStatefulModel) {
  REQUIRE_SHARED_DATA();
  std::vector<std::pair<std::string, std::string>> entries;
  for (int i = 0; i < 30; ++i) {
    const std::string digit = std::to_string(i * 7 % 10);
    entries.emplace_back(digit + "/a.png",
                         ReadBytes(GetRealModelPath("mnist/sample" + digit + ".png")));
  }
  TempDirectory directory;
  const Json score = {{"op", "score"}, {"dataset", directory.Write("set", EncodeTar(entries))}};
  for (const char* model : {"mnist.onnx", "mnist_lstm.tflite"}) {
    EXPECT_EQ(SendAfterInference(MakeLoadRequest(GetRealModelPath(model), "", "0..1"), score),
              Json({{"count", 30}, {"top1", 30}, {"top5", 30}, {"done", true}}))
        << model;
  }
}

TEST(Score, ResumesAcrossMessagesAndReportsInvalidEntry) {
  const Json load = MakeLoadRequest(GetBuiltModelPath("tiny-plain.tflite"), "", "0..1");
  const std::string png = EncodePng(1, 1, {1, 99, 200});
  std::vector<std::pair<std::string, std::string>> entries(10);
  for (size_t i = 0; i < entries.size(); ++i) entries[i] = {std::to_string(i) + "/a.png", png};
  TempDirectory directory;
  RunnerProcess runner("litert", HOST_RUNNER);
  runner.SendRequest(load);
  const Json step = {
      {"op", "score"}, {"dataset", directory.Write("set", EncodeTar(entries))}, {"budget_ns", 1}};
  for (int count = 1; count <= 10; ++count)
    EXPECT_EQ(runner.SendRequest(step).value("count", 0), count);
  EXPECT_EQ(runner.SendRequest(step),
            Json({{"count", 10}, {"top1", 1}, {"top5", 5}, {"done", true}}));

  const auto get_error = [&](const std::string& archive) {
    return SendAfterInference(load, {{"op", "score"}, {"dataset", directory.Write("bad", archive)}})
        .value("error", "");
  };
  EXPECT_THAT(get_error(EncodeTar({{"10/a.png", png}})),
              HasSubstr("10/a.png in the data set is of class"));
  EXPECT_THAT(get_error(EncodeTar({{"1/b.png", "text"}})),
              HasSubstr("cannot decode the data set's 1/b.png"));
  EXPECT_THAT(get_error(EncodeTar({{"cat/a.png", png}})), HasSubstr("CLASS_INDEX/NAME"));
  EXPECT_THAT(get_error(EncodeTar(entries).substr(0, 2048)), HasSubstr("not a complete ustar"));
  EXPECT_THAT(get_error(EncodeTar({})), HasSubstr("empty"));
}

TEST(ExampleRunner, CountsModelBytes) {
  TempDirectory directory;
  RunnerProcess runner(PADDOCK_BUILD_DIR "/tests/example-pack");
  EXPECT_EQ(
      runner.SendRequest(MakeLoadRequest(directory.Write("model", "abac"))).value("protocol", 0),
      1);
  EXPECT_EQ(runner.SendRequest({{"op", "run"}, {"count", 3}}).at("duration_ns").size(), 3U);
  const Json outputs = runner.SendRequest({{"op", "outputs"}});
  EXPECT_EQ(outputs.at("top").at(0), Json({{"index", int{'a'}}, {"score", 0.5}}));
  EXPECT_EQ(outputs.at("metrics").at(0).at("value"), 3);
  EXPECT_EQ(runner.Finish(), 0);
}

}  // namespace
}  // namespace paddock::runner::data_test
