// A minimal functional external delegate: see README.md.
#include <tensorflow/lite/builtin_ops.h>
#include <tensorflow/lite/c/builtin_op_data.h>
#include <tensorflow/lite/delegates/external/external_delegate_interface.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "agent/runner/tflite/tflite_types.h"

#ifndef TEST_DELEGATE_NAME
#define TEST_DELEGATE_NAME "TestDelegate"
#endif

namespace {

using paddock::runner::tflite::GetElements;

struct Settings {
  TfLiteDelegate delegate;
  size_t max_nodes = std::numeric_limits<size_t>::max();
  float error = 0;
  bool fail_prepare = false;
};

struct Step {
  int code;
  std::vector<int> inputs;
  int output;
  int stride;
};

struct Partition {
  std::vector<Step> steps;
  float error;
};

int GetDimension(const TfLiteTensor& tensor, size_t axis) { return GetElements(tensor.dims)[axis]; }

bool CanCompute(const TfLiteContext& context, const TfLiteNode& node, int code) {
  if (code != kTfLiteBuiltinConv2d && code != kTfLiteBuiltinFullyConnected &&
      code != kTfLiteBuiltinSoftmax && code != kTfLiteBuiltinMean)
    return false;
  const std::span<const int> inputs = GetElements(node.inputs);
  if (std::any_of(inputs.begin(), inputs.end(), [](int index) { return index < 0; })) return false;
  const TfLiteTensor& input = context.tensors[inputs[0]];
  if (input.type != kTfLiteFloat32 || input.dims->size < 2 || GetDimension(input, 0) != 1)
    return false;
  if (code == kTfLiteBuiltinSoftmax)
    return input.dims->size == 2 && static_cast<TfLiteSoftmaxParams*>(node.builtin_data)->beta == 1;
  const TfLiteTensor& second = context.tensors[inputs[1]];
  if (code == kTfLiteBuiltinMean) {
    const int* axes = static_cast<int*>(second.data.data);
    return input.dims->size == 4 && axes != nullptr && second.bytes == 2 * sizeof(int) &&
           axes[0] == 1 && axes[1] == 2;
  }
  if (inputs.size() != 3 || second.type != kTfLiteFloat32) return false;
  if (code == kTfLiteBuiltinFullyConnected)
    return input.dims->size == 2 &&
           static_cast<TfLiteFullyConnectedParams*>(node.builtin_data)->activation ==
               kTfLiteActNone;
  const auto& conv = *static_cast<TfLiteConvParams*>(node.builtin_data);
  return conv.padding == kTfLitePaddingSame && conv.activation == kTfLiteActRelu &&
         conv.stride_width == conv.stride_height && conv.dilation_width_factor == 1 &&
         conv.dilation_height_factor == 1;
}

// A partition's intermediate tensors have shapes, but the interpreter allocates no memory for them.
class Evaluation {
 public:
  explicit Evaluation(TfLiteContext& context)
      : tensors_(context.tensors), values_(context.tensors_size) {}

  std::vector<float>& GetValues(int index) {
    std::vector<float>& value = values_[static_cast<size_t>(index)];
    const auto* data = static_cast<float*>(tensors_[index].data.data);
    const size_t count = tensors_[index].bytes / sizeof(float);
    if (value.empty()) value.assign(data, data + count);
    return value;
  }

  void Run(const Step& step) {
    std::vector<float>& out = values_[static_cast<size_t>(step.output)];
    out.resize(tensors_[step.output].bytes / sizeof(float));
    const std::vector<float>& in = GetValues(step.inputs[0]);
    if (step.code == kTfLiteBuiltinConv2d) {
      Convolve(step, out.data());
    } else if (step.code == kTfLiteBuiltinMean) {
      const float weight = static_cast<float>(out.size()) / static_cast<float>(in.size());
      for (size_t i = 0; i < in.size(); ++i) out[i % out.size()] += in[i] * weight;
    } else if (step.code == kTfLiteBuiltinFullyConnected) {
      const std::vector<float>& weights = GetValues(step.inputs[1]);
      out = GetValues(step.inputs[2]);
      for (size_t i = 0; i < weights.size(); ++i)
        out[i / in.size()] += weights[i] * in[i % in.size()];
    } else {
      const float max_input = *std::max_element(in.begin(), in.end());
      float sum = 0;
      for (size_t i = 0; i < in.size(); ++i) sum += out[i] = std::exp(in[i] - max_input);
      for (float& score : out) score /= sum;
    }
  }

 private:
  void Convolve(const Step& step, float* out) {
    const TfLiteTensor& image = tensors_[step.inputs[0]];
    const TfLiteTensor& kernel = tensors_[step.inputs[1]];
    const TfLiteTensor& result = tensors_[step.output];
    const float* pixels = GetValues(step.inputs[0]).data();
    const float* weights = GetValues(step.inputs[1]).data();
    const float* biases = GetValues(step.inputs[2]).data();
    const auto compute_padding = [&](size_t axis) {
      return std::max((GetDimension(result, axis) - 1) * step.stride + GetDimension(kernel, axis) -
                          GetDimension(image, axis),
                      0) /
             2;
    };
    const int depth = GetDimension(image, 3);
    const int taps = GetDimension(kernel, 1) * GetDimension(kernel, 2);
    for (int pixel_index = 0; pixel_index < GetDimension(result, 1) * GetDimension(result, 2);
         ++pixel_index) {
      for (int filter = 0; filter < GetDimension(result, 3); ++filter) {
        float sum = biases[filter];
        for (int tap = 0; tap < taps; ++tap) {
          const int y = pixel_index / GetDimension(result, 2) * step.stride +
                        tap / GetDimension(kernel, 2) - compute_padding(1);
          const int x = pixel_index % GetDimension(result, 2) * step.stride +
                        tap % GetDimension(kernel, 2) - compute_padding(2);
          if (y < 0 || y >= GetDimension(image, 1) || x < 0 || x >= GetDimension(image, 2))
            continue;
          for (int c = 0; c < depth; ++c) {
            sum += pixels[(y * GetDimension(image, 2) + x) * depth + c] *
                   weights[(filter * taps + tap) * depth + c];
          }
        }
        *out++ = std::max(sum, 0.0F);
      }
    }
  }

  TfLiteTensor* tensors_;
  std::vector<std::vector<float>> values_;
};

void* InitPartition(TfLiteContext* context, const char* buffer, size_t /*length*/) {
  const auto& parameters = *reinterpret_cast<const TfLiteDelegateParams*>(buffer);
  auto* partition = new Partition{{}, static_cast<Settings*>(parameters.delegate->data_)->error};
  for (const int index : GetElements(parameters.nodes_to_replace)) {
    TfLiteNode* node = nullptr;
    TfLiteRegistration* registration = nullptr;
    context->GetNodeAndRegistration(context, index, &node, &registration);
    const int code = registration->builtin_code;
    const std::span<const int> inputs = GetElements(node->inputs);
    partition->steps.push_back(
        {code,
         {inputs.begin(), inputs.end()},
         GetElements(node->outputs)[0],
         code == kTfLiteBuiltinConv2d
             ? static_cast<TfLiteConvParams*>(node->builtin_data)->stride_width
             : 1});
  }
  return partition;
}

TfLiteStatus InvokePartition(TfLiteContext* context, TfLiteNode* node) {
  const auto& partition = *static_cast<Partition*>(node->user_data);
  Evaluation evaluation(*context);
  for (const Step& step : partition.steps) evaluation.Run(step);
  evaluation.GetValues(partition.steps.back().output)[0] += partition.error;
  for (const int output : GetElements(node->outputs)) {
    const std::vector<float>& value = evaluation.GetValues(output);
    std::copy(value.begin(), value.end(), static_cast<float*>(context->tensors[output].data.data));
  }
  return kTfLiteOk;
}

TfLiteStatus ClaimNodes(TfLiteContext* context, TfLiteDelegate* delegate) {
  const auto& settings = *static_cast<Settings*>(delegate->data_);
  TfLiteIntArray* plan = nullptr;
  if (settings.fail_prepare || context->GetExecutionPlan(context, &plan) != kTfLiteOk)
    return kTfLiteError;
  std::vector<int> claimed = {0};  // A TfLiteIntArray: the count, then the items.
  for (const int index : GetElements(plan)) {
    TfLiteNode* node = nullptr;
    TfLiteRegistration* registration = nullptr;
    if (context->GetNodeAndRegistration(context, index, &node, &registration) != kTfLiteOk)
      return kTfLiteError;
    if (claimed.size() <= settings.max_nodes &&
        CanCompute(*context, *node, registration->builtin_code))
      claimed.push_back(index);
  }
  claimed[0] = static_cast<int>(claimed.size()) - 1;
  const TfLiteRegistration kernel = {
      .init = InitPartition,
      .free = [](TfLiteContext*, void* partition) { delete static_cast<Partition*>(partition); },
      .invoke = InvokePartition,
      .custom_name = TEST_DELEGATE_NAME,
      .version = 1};
  return context->ReplaceNodeSubsetsWithDelegateKernels(
      context, kernel, reinterpret_cast<TfLiteIntArray*>(claimed.data()), delegate);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): TensorFlow Lite fixes these names.
extern "C" TfLiteDelegate* tflite_plugin_create_delegate(const char* const* keys,
                                                         const char* const* values, size_t count,
                                                         void (*report)(const char*)) {
  auto settings = std::make_unique<Settings>();
  for (size_t i = 0; i < count; ++i) {
    const std::string key = keys[i];
    if (key == "max_nodes") {
      settings->max_nodes = std::strtoul(values[i], nullptr, 10);
    } else if (key == "error") {
      settings->error = std::strtof(values[i], nullptr);
    } else if (key == "refuse") {
      settings->fail_prepare = true;
    } else {
      if (report != nullptr) report(("unknown option " + key).c_str());
      return nullptr;
    }
  }
  settings->delegate = {.data_ = settings.get(), .Prepare = ClaimNodes};
  return &settings.release()->delegate;
}

extern "C" void tflite_plugin_destroy_delegate(TfLiteDelegate* delegate) {
  delete static_cast<Settings*>(delegate->data_);
}
// NOLINTEND(readability-identifier-naming)
