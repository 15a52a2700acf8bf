// Tests the conversion of a case to each tool's flags. Unsupported options must be rejected.
#include <absl/strings/str_join.h>

#include "tests/host/tools/support.h"

namespace paddock::testing {
namespace {

using ::testing::HasSubstr;

// Returns the arguments joined by spaces, or the error message.
std::string FormatFlags(const std::string& runtime, const std::string& spec, bool profile = false) {
  const auto arguments =
      FindTool(runtime)->build_arguments(ParseCase("model {name: 'm'} " + spec), profile);
  return arguments.ok() ? absl::StrJoin(*arguments, " ")
                        : "rejected: " + GetMessage(arguments.status());
}

TEST(ToolFlags, RegistryListsEightTools) {
  EXPECT_EQ(ListToolNames(),
            "litert, tflite, paddle-lite, ncnn, mnn, onnxruntime, hexagon-nn, llama-cpp");
  EXPECT_EQ(FindTool("caffe"), nullptr);
}

TEST(ToolFlags, Tflite) {
  EXPECT_EQ(FormatFlags("tflite", "profile: true"), "--graph=./m --num_threads=1");
  EXPECT_EQ(FormatFlags("tflite", "threads: 4 runs: 7 warmup: 0 pause_s: 0.25", true),
            "--graph=./m --num_threads=4 --num_runs=7 --min_secs=0 --max_secs=1e6 --warmup_runs=0 "
            "--warmup_min_secs=0 --run_delay=0.25 --enable_op_profiling=true");
  EXPECT_THAT(
      FormatFlags("tflite", "shapes {dims: [1,8]} shapes {dims: 2} inputs {file {name: 'a'}}"),
      HasSubstr("--input_layer=input0,input1 --input_layer_shape=1,8:2 "
                "--input_layer_value_files=input0:./a"));
  EXPECT_THAT(FormatFlags("tflite",
                          "accelerator: 'nnapi' accelerator_device: 'dsp' "
                          "accelerator_options: 'nnapi_allow_fp16=true'"),
              HasSubstr("--use_nnapi=true --nnapi_accelerator_name=dsp --nnapi_allow_fp16=true"));
  EXPECT_THAT(
      FormatFlags("tflite",
                  "accelerator_library {name: 'd.so'} accelerator_options: ['a=1', 'b=x=y']"),
      HasSubstr("--external_delegate_path=./d.so --external_delegate_options=a:1;b:x=y"));
}

TEST(ToolFlags, DisablesToolCpuPinning) {
  EXPECT_EQ(FormatFlags("ncnn", "threads: 2 runs: 8 shapes {dims: [1,3,240,320]} shapes {dims: 5}"),
            "8 2 -1 -1 0 param=m shape=[320,240,3],[5]");
  EXPECT_EQ(FormatFlags("ncnn", "accelerator: 'gpu' accelerator_device: '1'"),
            "50 1 -1 1 0 param=m");
  EXPECT_EQ(FormatFlags("paddle-lite", "threads: 2 shapes {dims: [1,3,8,8]}"),
            "--optimized_model_file=./m --backend=arm --threads=2 --power_mode=3 --warmup=10 "
            "--repeats=50 --input_shape=1,3,8,8");
}

TEST(ToolFlags, OtherTools) {
  EXPECT_THAT(FormatFlags("paddle-lite", "model_files {name: 'w'} accelerator: 'gpu'"),
              HasSubstr("--model_file=./m --param_file=./w --backend=opencl,arm"));
  EXPECT_EQ(FormatFlags("mnn", "threads: 2 runs: 9 warmup: 3"), "models 9 3 0 2");
  EXPECT_EQ(FindTool("mnn")->model_directory, "models");
  EXPECT_EQ(FormatFlags("mnn", "accelerator: 'vulkan'"), "models 50 10 7 4");
  EXPECT_EQ(FormatFlags("onnxruntime", "threads: 2 runs: 9 seed: 5"),
            "-I -s -m times -r 9 -x 2 -S 5 ./m");
  EXPECT_THAT(FormatFlags("onnxruntime", "accelerator: 'qnn' accelerator_options: 'vtcm_mb=8'"),
              HasSubstr("-e qnn -C session.disable_cpu_ep_fallback|1 "
                        "-i vtcm_mb|8 backend_path|libQnnHtp.so ./m"));
  EXPECT_EQ(FormatFlags("llama-cpp", "threads: 2 runs: 3 warmup: 0"),
            "-m ./m -t 2 -o jsonl -r 3 --no-warmup -ngl 0 -dev none");
  EXPECT_EQ(FormatFlags("llama-cpp", "accelerator: 'gpu' accelerator_device: 'HTP0'"),
            "-m ./m -t 1 -o jsonl -ngl 999 -dev HTP0");
  EXPECT_EQ(FormatFlags("hexagon-nn", "runs: 2 expect_top: 1 shapes {dims: [1,4,5,3]}"),
            "--iters 2 --perfdump 1 --height 4 --width 5 --depth 3 ./m");
}

TEST(ToolFlags, RejectsUnsupportedOptionsByName) {
  const struct {
    const char* runtime;
    const char* spec;
    const char* expected_fragment;
  } rejections[] = {
      {"tflite", "seed: 1", "--seed"},
      {"tflite", "expect_top: 1", "--expect-top"},
      {"tflite", "accelerator: 'gpu' compile_cache: 'cold'", "--compile-cache"},
      {"tflite", "accelerator: 'npu'", "it supports gpu, nnapi"},
      {"tflite", "accelerator: 'gpu' accelerator_device: 'x'", "--accelerator-device"},
      {"tflite", "accelerator_options: 'a=1'", "need --accelerator"},
      {"tflite", "inputs {file {name: 'a'}}", "--shape"},
      {"tflite", "inputs {file {name: 'a.PNG'}} shapes {dims: 1}", "raw tensor"},
      {"tflite", "inputs {file {name: 'a,b'}} shapes {dims: 1}", "comma"},
      {"tflite", "shapes {tensor: 'x' dims: 1}", "names"},
      {"paddle-lite", "inputs {file {name: 'a'}}", "--input"},
      {"paddle-lite", "accelerator: 'gpu'", "--model-file"},
      {"ncnn", "warmup: 3", "--warmup"},
      {"ncnn", "profile: true", "--profile"},
      {"ncnn", "shapes {dims: [2,2,2,2,2]}", "--shape"},
      {"ncnn", "accelerator: 'gpu' accelerator_device: 'mali'", "number"},
      {"mnn", "shapes {dims: 1}", "--shape"},
      {"mnn", "accelerator: 'gpu' threads: 2", "--threads"},
      {"onnxruntime", "pause_s: 1", "--pause"},
      {"onnxruntime", "seed: 3000000000", "--seed"},
      {"onnxruntime", "accelerator: 'xnnpack' accelerator_options: 'a=1'", "--accelerator-option"},
      {"llama-cpp", "warmup: 2", "--warmup"},
      {"hexagon-nn", "threads: 2", "--threads"},
  };
  for (const auto& [runtime, spec, expected_fragment] : rejections) {
    EXPECT_THAT(FormatFlags(runtime, spec),
                ::testing::AllOf(::testing::StartsWith("rejected"), HasSubstr(expected_fragment)))
        << runtime << " " << spec;
  }
}

}  // namespace
}  // namespace paddock::testing
