#pragma once

#include <onnxruntime/onnxruntime_c_api.h>

#include <cstdint>
#include <string>

#include "agent/runner/core/shared_library.h"

namespace paddock::runner::ort {

// The API version that introduced each feature. Release 1.N has API version N.
inline constexpr uint32_t kMinApiVersion = 5;
inline constexpr uint32_t kBuildInfoApiVersion = 15;
inline constexpr uint32_t kOptionalTypeApiVersion = 15;
inline constexpr uint32_t kFallbackControlApiVersion = 16;
inline constexpr uint32_t kSessionLoggerApiVersion = 17;
inline constexpr uint32_t kPluginApiVersion = 22;
inline constexpr uint32_t kGraphAssignmentApiVersion = 24;
inline constexpr uint32_t kUnknownRankApiVersion = 24;
static_assert(ORT_API_VERSION >= kGraphAssignmentApiVersion,
              "the runner requires the headers of ONNX Runtime 1.24 or later");

// A loaded ONNX Runtime library and its function table.
class Api {
 public:
  // Throws if `library_path` is not ONNX Runtime, or is older than kMinApiVersion.
  explicit Api(const std::string& library_path);

  // An older library's table is shorter than OrtApi. Before using a function that was added after
  // kMinApiVersion, check SupportsVersion.
  const OrtApi* operator->() const { return table_; }
  bool SupportsVersion(uint32_t api_version) const { return api_version <= api_version_; }

  const SharedLibrary& library() const { return library_; }
  std::string GetReleaseVersion() const { return base_->GetVersionString(); }
  std::string GetDisplayName() const { return "ONNX Runtime " + GetReleaseVersion(); }

  // Releases `status` and returns its message.
  std::string ConsumeStatusMessage(OrtStatus* status) const;

  // Throws unless `status` is null, which means success.
  void CheckStatus(OrtStatus* status, const char* failure = "failed",
                   const char* remedy = "") const {
    if (status != nullptr) ThrowError(status, failure, remedy);
  }

 private:
  [[noreturn]] void ThrowError(OrtStatus* status, const char* failure, const char* remedy) const;

  SharedLibrary library_;
  const OrtApiBase* base_;
  const OrtApi* table_ = nullptr;
  uint32_t api_version_ = 0;
};

std::string GetElementTypeName(ONNXTensorElementDataType element_type);
// The inverse of GetElementTypeName. Throws if `name` is not an element type.
ONNXTensorElementDataType GetOnnxElementType(const std::string& name);

}  // namespace paddock::runner::ort
