#include "host/domain/runtimes.h"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace paddock {
namespace {

bool HasTfliteHeader(std::string_view header) {
  return header.size() >= 8 && header.substr(4, 4) == "TFL3";
}

// The identifier is "ET" and the schema's version.
bool HasPteHeader(std::string_view header) {
  return header.size() >= 8 && header.substr(4, 2) == "ET" && absl::ascii_isdigit(header[6]) &&
         absl::ascii_isdigit(header[7]);
}

// ONNX has no magic number, but a file starts with field 1, the IR version, which is a small
// integer.
bool HasOnnxHeader(std::string_view header) {
  return header.size() > 2 && header[0] == 0x08 && header[1] > 0 && header[1] < 64;
}

std::string JoinWithOr(const std::vector<std::string>& names) {
  std::string text;
  for (size_t i = 0; i < names.size(); ++i) {
    if (i > 0) text += i + 1 == names.size() ? " or " : ", ";
    text += names[i];
  }
  return text;
}

}  // namespace

const std::vector<RuntimeDescriptor>& GetRuntimes() {
  static const ModelFileFormat tflite_format = {".tflite", HasTfliteHeader, {}};
  static const ModelFileFormat onnx_format = {".onnx", HasOnnxHeader, {".data", "_data"}};
  static const ModelFileFormat pte_format = {".pte", HasPteHeader, {}};
  static const std::vector<RuntimeDescriptor> runtimes = {
      {"litert", &tflite_format, {"xnnpack", "gpu", "npu"}, "convnet.tflite"},
      {"tflite", &tflite_format, {"xnnpack", "gpu", "nnapi", "hexagon", "qnn"}, ""},
      {"onnxruntime",
       &onnx_format,
       {"xnnpack", "gpu", "npu", "nnapi", "hexagon", "qnn"},
       "convnet.onnx"},
      {"executorch", &pte_format, {"xnnpack"}, "convnet.pte"},
  };
  return runtimes;
}

const RuntimeDescriptor* FindRuntime(std::string_view name) {
  for (const RuntimeDescriptor& runtime : GetRuntimes()) {
    if (runtime.name == name) return &runtime;
  }
  return nullptr;
}

std::vector<const ModelFileFormat*> ListModelFormats() {
  std::vector<const ModelFileFormat*> formats;
  for (const RuntimeDescriptor& runtime : GetRuntimes()) {
    if (!std::ranges::contains(formats, runtime.format)) formats.push_back(runtime.format);
  }
  return formats;
}

std::vector<std::string> ListAcceleratorNames() {
  std::vector<std::string> names;
  for (const RuntimeDescriptor& runtime : GetRuntimes()) {
    for (const std::string& name : runtime.accelerators) {
      if (!std::ranges::contains(names, name)) names.push_back(name);
    }
  }
  return names;
}

std::string FormatRuntimeNames(const ModelFileFormat* format) {
  std::vector<std::string> names;
  for (const RuntimeDescriptor& runtime : GetRuntimes()) {
    if (format == nullptr || runtime.format == format) names.push_back(runtime.name);
  }
  return JoinWithOr(names);
}

std::string FormatModelExtensions() {
  std::vector<std::string> extensions;
  for (const ModelFileFormat* format : ListModelFormats()) extensions.push_back(format->extension);
  return JoinWithOr(extensions);
}

}  // namespace paddock
