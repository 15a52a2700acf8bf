#include "host/model/case_resolution.h"

#include <absl/strings/str_join.h>
#include <gmock/gmock.h>

#include "host/domain/case_key.h"
#include "host/model/model_reader.h"
#include "tests/support/model_builders.h"
#include "tests/support/text_proto.h"

namespace paddock::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr auto kFloat = onnx::TensorProto::FLOAT;
constexpr auto kInt64 = onnx::TensorProto::INT64;

// A file named "(2, 3).npy" is an .npy of that shape; any other file is raw.
absl::StatusOr<std::string> ReadFakeHead(const FileRef& file) {
  if (!file.name().ends_with(".npy")) return "raw";
  const std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': " +
                             file.name().substr(0, file.name().size() - 4) + "}";
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(header.size()) + '\0' + header;
}

// Returns the problems, one on each line, or else the resolved shapes and ranges.
std::string ResolveToText(const ModelOrError& model, const std::string& case_fields) {
  auto spec = ParseTextProto<Case>(case_fields);
  const std::vector<std::string> problems = ResolveModelCase(model, ReadFakeHead, &spec);
  if (!problems.empty()) return "error: " + absl::StrJoin(problems, "\n");
  Case resolved_again = spec;
  EXPECT_THAT(ResolveModelCase(model, ReadFakeHead, &resolved_again), ::testing::IsEmpty());
  EXPECT_EQ(resolved_again.DebugString(), spec.DebugString());
  std::vector<std::string> parts;
  for (const Shape& shape : spec.shapes())
    parts.push_back(shape.tensor() + "=" + FormatShape(shape));
  for (const InputRange& range : spec.input_ranges()) {
    parts.push_back(fmt::format("{}:{}..{}", range.tensor(), range.low(), range.high()));
  }
  return absl::StrJoin(parts, " ");
}

std::string ResolveOnnx(const std::string& graph, const std::string& case_fields = "",
                        const std::string& model_fields = "") {
  return ResolveToText(
      AnalyzeModel(ParseModel(BuildOnnxModel(graph, model_fields).SerializeAsString())),
      case_fields);
}

TEST(CaseResolution, SharesNamedDimensionsFromEverySource) {
  const std::string graph =
      FormatOnnxInput("a", kFloat, "batch,length") + FormatOnnxInput("b", kFloat, "batch,length,2");
  for (const char* request :
       {"dims { name: 'length' size: 3 }", "shapes { dims: [1, 3] }",
        "shapes { tensor: 'b' dims: [1, 3, 2] }", "inputs { file { name: '(1, 3).npy' } }",
        "inputs { file { name: '(3,).npy' } }", "inputs { file { name: 'a.f32' size_bytes: 12 } }",
        "values { tensor: 'a' elements: ['1', '2', '3'] }"}) {
    EXPECT_EQ(ResolveOnnx(graph, request), "a=1x3 b=1x3x2") << request;
  }
  EXPECT_EQ(ResolveOnnx(graph, "shapes { dims: [8, 0] }"), "a=8x0 b=8x0x2");
}

TEST(CaseResolution, DoesNotInferADimensionFromAnEncodedFile) {
  const std::string request = "inputs { file { name: 'speech.WAV' size_bytes: 48 } }";
  EXPECT_THAT(ResolveOnnx(FormatOnnxInput("x", kFloat, "1,length"), request),
              HasSubstr("speech.WAV is not a raw float32 tensor"));
  EXPECT_EQ(ResolveOnnx(FormatOnnxInput("x", onnx::TensorProto::UINT8, "1,length"), request),
            "x=1x48");
}

TEST(CaseResolution, DefaultsOnlyBatchDimensions) {
  for (const char* dims : {"batch_size,4", "batch size,4", "N,4", "?,4", "unk__7,4", "None,4"}) {
    EXPECT_EQ(ResolveOnnx(FormatOnnxInput("x", kFloat, dims)), "x=1x4") << dims;
  }
  EXPECT_EQ(ResolveOnnx(FormatOnnxInput("x", kFloat, "2,batch")), "x=2x1");
  for (const char* dims : {"?", "N", "frames,4", "1,?", "?,batch,4"}) {
    EXPECT_THAT(ResolveOnnx(FormatOnnxInput("x", kFloat, dims)), HasSubstr("--shape")) << dims;
  }
}

TEST(CaseResolution, SetsUnnamedDimensions) {
  const std::string graph =
      FormatOnnxInput("a", kFloat, "?,?") + FormatOnnxInput("b", kFloat, "?,4");
  EXPECT_EQ(ResolveOnnx(graph, "shapes { dims: [8, 5] }"), "a=8x5 b=8x4");
  EXPECT_EQ(ResolveOnnx(graph, "dims { name: 'batch' size: 2 } dims { name: 'a[1]' size: 5 }"),
            "a=2x5 b=2x4");
}

TEST(CaseResolution, AssignsUnnamedFilesToInputsWithoutAValue) {
  EXPECT_EQ(
      ResolveOnnx(FormatOnnxInput("a", kFloat, "1") + FormatOnnxInput("b", kFloat, "1,length"),
                  "values { tensor: 'a' elements: '1' } inputs { file { name: '(1, 3).npy' } }"),
      "b=1x3");
}

TEST(CaseResolution, EvaluatesDimensionExpressions) {
  const std::string graph = FormatOnnxInput("x", kFloat, "1,length,past") +
                            FormatOnnxInput("y", kFloat, "1,past + 2*length - 1");
  EXPECT_EQ(ResolveOnnx(graph, "dims { name: 'past' size: 10 } dims { name: 'length' size: 3 }"),
            "x=1x3x10 y=1x15");
  EXPECT_THAT(ResolveOnnx(graph), AllOf(HasSubstr("--dim past=N"), Not(HasSubstr("2*length"))));
}

TEST(CaseResolution, ListsEveryProblem) {
  const std::string graph =
      FormatOnnxInput("a", kFloat, "1,length") + FormatOnnxInput("b", kFloat, "1,width") +
      FormatOnnxInput("c", onnx::TensorProto::INT8, "2") + FormatOnnxInput("d", kFloat, "2,3") +
      FormatOnnxInput("e", kFloat, "4") + FormatOnnxInput("size", kInt64, "2") +
      "input { name: 'any' type { tensor_type { elem_type: 1 } } }" +
      FormatOnnxNode("ConstantOfShape", "size", "y");
  const std::string problems =
      ResolveOnnx(graph,
                  "dims { name: 'length' size: 4 } dims { name: 'typo' size: 1 } "
                  "shapes { tensor: 'a' dims: [1, 5] } shapes { tensor: 'absent' } shapes { "
                  "tensor: 'e' dims: 5 }"
                  "values { tensor: 'c' elements: ['1', '128', '3'] } "
                  "inputs { tensor: 'd' file { name: '(3, 2).npy' } }");
  for (const char* expected :
       {"length is 4 in --dim length=4, but 5 in --shape a=1x5",
        "no input has a dimension \"typo\"", "no input 'absent'", "--dim width=N",
        "\"128\" must be an integer from -128 to 127", "--value c has 3 elements",
        "has shape 3x2, but input 'd' has shape 2x3", "--shape e=5 does not fit",
        "'any' has no declared rank", "--value size="}) {
    EXPECT_THAT(problems, HasSubstr(expected));
  }
}

TEST(CaseResolution, ChecksUpperBounds) {
  ModelInfo info;
  info.tensors = {{.type = "float32", .has_rank = true, .shape = {-1, -1}, .upper_bounds = {4, 8}}};
  info.signatures = {{.inputs = {{"x", 0}}}};
  const ModelOrError model = AnalyzeModel(info);
  EXPECT_THAT(ResolveToText(model, ""), HasSubstr("--shape x=4x8, or smaller"));
  EXPECT_THAT(ResolveToText(model, "shapes { dims: [5, 8] }"), HasSubstr("upper bound is 4x8"));
  EXPECT_EQ(ResolveToText(model, "shapes { dims: [4, 2] }"), "x=4x2");
}

TEST(CaseResolution, ChecksExternalFiles) {
  const auto resolve = [](const std::string& path, const std::string& case_fields) {
    ModelInfo info{.signatures = {ModelSignature()}, .external_files = {{path, 8}}};
    return ResolveToText(AnalyzeModel(info), case_fields);
  };
  EXPECT_EQ(resolve("a/w", "model_files { name: 'a/w' size_bytes: 8 }"), "");
  EXPECT_THAT(resolve("a/w", "model_files { name: 'a/w' size_bytes: 7 }"), HasSubstr("needs 8"));
  EXPECT_THAT(resolve("a/w", ""), HasSubstr("a/w is missing"));
  for (const char* path : {"../w", "/w", "a/../../w", ""}) {
    EXPECT_THAT(resolve(path, ""), HasSubstr("escapes")) << path;
  }
}

TEST(CaseResolution, LeavesUnreadableModelsToUserBuilds) {
  const ModelOrError damaged = absl::InvalidArgumentError("damaged");
  EXPECT_EQ(ResolveToText(damaged, ""), "error: damaged");
  EXPECT_EQ(ResolveToText(damaged, "pack {} shapes { dims: 2 }"), "=2");
  EXPECT_EQ(ResolveToText(damaged, "tool {} shapes { dims: 2 }"), "=2");
  EXPECT_THAT(ResolveToText(damaged, "pack {} dims {}"), HasSubstr("use --shape"));
}

TEST(GeneratedInputs, RejectsParametersThatDecideTheWork) {
  const std::string graph =
      FormatOnnxInput("image", kFloat, "1,3,8,8") + FormatOnnxInput("scales", kFloat, "4") +
      FormatOnnxInput("rate", kInt64, "") + FormatOnnxInput("gain", kFloat, "1") +
      FormatOnnxNode("Mul", "image,gain", "scaled") +
      FormatOnnxNode("Equal", "rate,rate", "is_usual") +
      FormatOnnxNode("If", "is_usual", "y",
                     "attribute { name: 'then_branch' g { " +
                         FormatOnnxNode("Resize", "scaled,-,scales", "z") + " } }");
  EXPECT_THAT(ResolveOnnx(graph),
              AllOf(HasSubstr("'scales' (float32 4) decide a shape (Resize)"),
                    HasSubstr("'rate' (int64 scalar) decide a branch (If)"),
                    HasSubstr("--value rate="), Not(HasSubstr("gain")), Not(HasSubstr("image"))));
  EXPECT_EQ(ResolveOnnx(graph,
                        "values { tensor: 'rate' elements: '1' } "
                        "inputs { tensor: 'scales' file { name: '(4,).npy' } }"),
            "");
  EXPECT_EQ(ResolveOnnx(graph, "compile_only: true"), "");
}

TEST(GeneratedInputs, RejectsContainersThatDecideTheWork) {
  const std::string graph =
      "input { name: 'steps' type { optional_type { elem_type { tensor_type { elem_type: 7 "
      "shape {} } } } } }" +
      FormatOnnxNode("OptionalGetElement", "steps", "count");
  EXPECT_THAT(ResolveOnnx(graph), Not(HasSubstr("error")));
  EXPECT_THAT(ResolveOnnx(graph + FormatOnnxNode("Range", "zero,count,one", "y")),
              HasSubstr("'steps' (optional<int64>) decide a length (Range)"));
}

TEST(GeneratedInputs, SeparatesLoopStateFromTheCondition) {
  const std::string body =
      "attribute { name: 'body' g { input { name: 'i' } input { name: 'c' } input { name: 'left' } "
      "input { name: 'sum' } output { name: 'go' } output { name: 'left' } output { name: 'sum' }" +
      FormatOnnxNode("Less", "i,left", "go") + "} }";
  EXPECT_THAT(
      ResolveOnnx(FormatOnnxInput("limit", kInt64, "") + FormatOnnxInput("start", kFloat, "") +
                  FormatOnnxNode("Loop", "-,-,limit,start", "a,b", body)),
      AllOf(HasSubstr("'limit' (int64 scalar) decide a loop count"), Not(HasSubstr("start"))));
}

TEST(GeneratedInputs, AnalyzesEachFunctionCallSeparately) {
  const std::string function =
      "functions { name: 'Twice' input: 'a' output: 'b' " + FormatOnnxNode("Add", "a,a", "b") + "}";
  const std::string graph =
      FormatOnnxInput("x", kFloat, "2") + FormatOnnxInput("size", kInt64, "1") +
      FormatOnnxNode("Twice", "x", "x2") + FormatOnnxNode("Twice", "size", "size2") +
      FormatOnnxNode("Expand", "x2,size2", "y");
  EXPECT_THAT(ResolveOnnx(graph, "", function), AllOf(HasSubstr("'size'"), Not(HasSubstr("'x'"))));
}

TEST(GeneratedInputs, RejectsEmbeddingThatDecidesLength) {
  const std::string nodes = FormatOnnxNode("ReduceSum", "style", "duration") +
                            FormatOnnxNode("Range", "zero,duration,one", "y");
  EXPECT_THAT(ResolveOnnx(FormatOnnxInput("style", kFloat, "1,256") + nodes),
              HasSubstr("decide a length (Range)"));
}

TEST(GeneratedInputs, RejectsRegionsThatDecideTheWork) {
  const auto resolve = [](const std::string& node) {
    return ResolveOnnx(FormatOnnxInput("region", kFloat, "1,4") + node);
  };
  for (const char* operation : {"RoiAlign", "MaxRoiPool", "DynamicSlice"}) {
    EXPECT_THAT(resolve(FormatOnnxNode(operation, "x,region", "y")), HasSubstr(operation));
  }
  EXPECT_THAT(resolve(FormatOnnxNode("CropAndResize", "x,boxes,indices,region", "y")),
              HasSubstr("decide a shape"));
  EXPECT_EQ(resolve(FormatOnnxNode("RoiAlign", "x,region", "y",
                                   "attribute { name: 'sampling_ratio' i: 2 }")),
            "");
}

TEST(GeneratedInputs, AcceptsDetectorsAndShapeArithmetic) {
  EXPECT_EQ(ResolveOnnx(FormatOnnxInput("image", onnx::TensorProto::UINT8, "1,8,8,3") +
                        FormatOnnxInput("image_size", kFloat, "1,2") +
                        FormatOnnxNode("Mul", "image,image_size", "boxes") +
                        FormatOnnxNode("NonMaxSuppression", "boxes,image", "kept") +
                        FormatOnnxNode("NonZero", "image", "found") +
                        FormatOnnxNode("Shape", "image_size", "shape") +
                        FormatOnnxNode("Reshape", "kept,shape", "y")),
            "");
}

TEST(GeneratedInputs, RejectsTokensThatDecideALengthButNotMasks) {
  const auto resolve = [](const std::string& name) {
    return ResolveOnnx(FormatOnnxInput(name, kInt64, "1,50") +
                       FormatOnnxNode("ReduceSum", name, "length") +
                       FormatOnnxNode("Range", "zero,length,one", "y"));
  };
  EXPECT_THAT(resolve("phonemes"), HasSubstr("decide a length (Range)"));
  EXPECT_EQ(resolve("attention_mask"), "attention_mask:1..1");
  EXPECT_THAT(resolve("padding_mask"), HasSubstr("decide a length (Range)"));
  EXPECT_EQ(ResolveOnnx(FormatOnnxInput("padding_mask", kInt64, "1,50")), "padding_mask:0..0");
  EXPECT_THAT(ResolveOnnx(FormatOnnxInput("num_masks", kInt64, "1,1") +
                          FormatOnnxNode("Range", "zero,num_masks,one", "y")),
              HasSubstr("decide a length (Range)"));
}

TEST(GeneratedInputs, RestrictsIndicesDivisorsAndUnnamedMasks) {
  const std::string graph =
      FormatOnnxInput("ids", kInt64, "1,16") + FormatOnnxInput("positions", kInt64, "1,16") +
      FormatOnnxInput("data", kFloat, "2,width") + FormatOnnxInput("column", kInt64, "1") +
      FormatOnnxInput("divisor", kInt64, "1") + FormatOnnxInput("input_2", kInt64, "1,16") +
      "initializer { name: 'packed' dims: [100, 4] data_type: 3 } "
      "initializer { name: 'one' data_type: 7 int64_data: 1 }" +
      FormatOnnxNode("DequantizeLinear", "packed", "table") +
      FormatOnnxNode("Cast", "ids", "ids32") + FormatOnnxNode("Gather", "table,ids32", "a") +
      FormatOnnxNode("Add", "positions,one", "shifted") +
      FormatOnnxNode("Gather", "table,shifted", "b") +
      FormatOnnxNode("Gather", "data,column", "c", "attribute { name: 'axis' i: -1 }") +
      FormatOnnxNode("Div", "a,divisor", "d") + FormatOnnxNode("Sub", "one,input_2", "e");
  EXPECT_EQ(ResolveOnnx(graph, "dims { name: 'width' size: 7 }"),
            "data=2x7 ids:0..99 positions:0..98 column:0..6 divisor:1..2 input_2:1..1");
}

TEST(GeneratedInputs, AnalyzesEachTfliteSignature) {
  const ModelOrError model = AnalyzeModel(ParseModel(BuildTwoSignatureTflite()));
  EXPECT_THAT(
      ResolveToText(model, ""),
      AllOf(HasSubstr("'count' (int32 scalar) decide a loop count"), Not(HasSubstr("data"))));
  EXPECT_EQ(
      ResolveToText(model, "signature: 'lookup' shapes { tensor: 'lookup_ids:0' dims: [1, 9] }"),
      "ids=1x9 ids:0..49");
  EXPECT_THAT(ResolveToText(model, "signature: 'typo'"), HasSubstr("are 'loop', 'lookup'"));
}

}  // namespace
}  // namespace paddock::testing
