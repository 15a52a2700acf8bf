// Presents the pack's ONNX Runtime as release 1.N, where N is $MOCK_API_VERSION. Every function
// after the last one of 1.5 that the runner needs is null, so a call without a version check
// crashes.
#include <onnxruntime/onnxruntime_c_api.h>

#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <string>

#include "agent/runner/core/shared_library.h"

namespace {

uint32_t GetMockApiVersion() {
  const char* text = std::getenv("MOCK_API_VERSION");
  return text == nullptr ? 0 : static_cast<uint32_t>(std::strtoul(text, nullptr, 10));
}

const char* GetMockVersionString() noexcept {
  static const std::string version = "1." + std::to_string(GetMockApiVersion()) + ".0";
  return version.c_str();
}

const OrtApi* GetTruncatedApi(uint32_t api_version) noexcept {
  if (api_version > GetMockApiVersion()) return nullptr;
  const paddock::runner::SharedLibrary library("./libonnxruntime.so");
  const OrtApi* full_table = PADDOCK_FIND_FUNCTION(library, OrtGetApiBase)()->GetApi(api_version);
  static OrtApi table{};
  std::memcpy(&table, full_table, offsetof(OrtApi, AddSessionConfigEntry) + sizeof(void*));
  return &table;
}

}  // namespace

extern "C" const OrtApiBase* OrtGetApiBase() noexcept {
  static const OrtApiBase base = {GetTruncatedApi, GetMockVersionString};
  return &base;
}
