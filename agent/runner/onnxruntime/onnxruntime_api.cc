#include "agent/runner/onnxruntime/onnxruntime_api.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <stdexcept>
#include <string_view>

namespace paddock::runner::ort {
namespace {

// Indexed by ONNXTensorElementDataType. That enum's last three values are not in the order of
// onnx.proto.
constexpr std::array kElementTypeNames = {
    "untyped",         "float32",     "uint8",           "int8",       "uint16",   "int16",
    "int32",           "int64",       "string",          "bool",       "float16",  "float64",
    "uint32",          "uint64",      "complex64",       "complex128", "bfloat16", "float8_e4m3fn",
    "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "uint4",      "int4",     "float4_e2m1fn",
    "uint2",           "int2",        "float8_e8m0fnu"};
static_assert(kElementTypeNames[ONNX_TENSOR_ELEMENT_DATA_TYPE_INT4] == std::string_view("int4"));

// GetApi prints an error for a version that the library lacks, so derive the maximum API version
// from `release_version`.
uint32_t GetMaxApiVersion(const std::string& release_version) {
  if (!release_version.starts_with("1.")) return ORT_API_VERSION;
  const auto minor_version = std::strtoul(release_version.c_str() + 2, nullptr, 10);
  return static_cast<uint32_t>(std::min<uint64_t>(minor_version, ORT_API_VERSION));
}

}  // namespace

Api::Api(const std::string& library_path)
    : library_(library_path), base_(PADDOCK_FIND_FUNCTION(library_, OrtGetApiBase)()) {
  for (api_version_ = GetMaxApiVersion(GetReleaseVersion()); api_version_ >= kMinApiVersion;
       --api_version_) {
    table_ = base_->GetApi(api_version_);
    if (table_ != nullptr) return;
  }
  throw std::runtime_error(GetDisplayName() + " is too old; use 1.5 or later");
}

std::string Api::ConsumeStatusMessage(OrtStatus* status) const {
  const OwnedPointer<OrtStatus> owned_status(status, table_->ReleaseStatus);
  std::string message = table_->GetErrorMessage(status);
  message.erase(message.find_last_not_of(". \n") + 1);
  return message;
}

void Api::ThrowError(OrtStatus* status, const char* failure, const char* remedy) const {
  throw std::runtime_error(std::string("ONNX Runtime ") + failure + ": " +
                           ConsumeStatusMessage(status) + remedy);
}

std::string GetElementTypeName(ONNXTensorElementDataType element_type) {
  const auto index = static_cast<size_t>(element_type);
  return index < kElementTypeNames.size() ? kElementTypeNames[index]
                                          : "ONNX type " + std::to_string(index);
}

ONNXTensorElementDataType GetOnnxElementType(const std::string& name) {
  const auto found = std::find(kElementTypeNames.begin(), kElementTypeNames.end(), name);
  if (found == kElementTypeNames.end()) {
    throw std::runtime_error("ONNX Runtime cannot create a tensor of type " + name);
  }
  return static_cast<ONNXTensorElementDataType>(found - kElementTypeNames.begin());
}

}  // namespace paddock::runner::ort
