#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "agent/runner/core/shared_library.h"

// The part of LiteRT 2.5's C ABI that the runner calls. No package has its headers.
namespace paddock::runner::litert {

using Handle = void*;
using Status = int;  // Zero is success.

inline constexpr int kCpuAccelerator = 1;
inline constexpr int kGpuAccelerator = 2;
inline constexpr int kNpuAccelerator = 4;
inline constexpr int kLockToRead = 0;
inline constexpr int kLockToWrite = 1;
inline constexpr int kQuantizedPerTensor = 1;
inline constexpr int kQuantizedPerChannel = 2;

// Values of Option::key.
inline constexpr int kCompilerPluginDirectory = 0;
inline constexpr int kDispatchDirectory = 1;
inline constexpr int kCompilerCacheDirectory = 18;
inline constexpr int kAcceleratorsToRegister = 24;
inline constexpr int kMinLogLevel = 25;
inline constexpr int kGpuDefinition = 30;
inline constexpr int kLogWarnings = 2;  // Not a key, but a value for kMinLogLevel.

// Values of Option::value_kind.
inline constexpr int kTextValue = 8;
inline constexpr int kPointerValue = 9;

struct Option {
  int key;
  alignas(8) int value_kind = 2;
  int64_t value;  // An integer or a pointer.
};
static_assert(sizeof(Option) == 24);

struct Layout {
  uint32_t rank : 7;
  uint32_t strided : 1;
  std::array<int32_t, 8> dims;
  std::array<uint32_t, 8> strides;
};

struct TensorType {
  int element;
  Layout layout;
};
static_assert(sizeof(TensorType) == 72);

struct TensorScale {
  float scale;
  int64_t zero_point;
};

struct ChannelScales {
  int32_t axis;
  uint64_t count;
  const float* scales;
  const int64_t* zero_points;
};

// Converts to any function pointer type, so that each signature is written once.
struct Symbol {
  const SharedLibrary& library;
  const char* name;

  template <typename Function>
  operator Function*() const {  // NOLINT(google-explicit-constructor)
    return library.Find<Function>(name);
  }
};

// The calls that exist once for inputs and once for outputs.
struct Direction {
  Status (*tensor)(Handle signature, size_t index, Handle* tensor);
  Status (*requirements)(Handle compiled, size_t signature, size_t index, Handle* requirements);
};

struct Api {
  SharedLibrary library;

  Symbol GetSymbol(const char* name) const { return {library, name}; }

  Status (*create_environment)(int count, const Option* options,
                               Handle* out) = GetSymbol("LiteRtCreateEnvironment");
  void (*destroy_environment)(Handle) = GetSymbol("LiteRtDestroyEnvironment");

  Status (*open_model)(Handle environment, const void* bytes, size_t size,
                       Handle* out) = GetSymbol("LiteRtCreateModelFromBuffer");
  void (*destroy_model)(Handle) = GetSymbol("LiteRtDestroyModel");
  Status (*signature)(Handle model, size_t index,
                      Handle* out) = GetSymbol("LiteRtGetModelSignature");
  Direction inputs = {GetSymbol("LiteRtGetSignatureInputTensorByIndex"),
                      GetSymbol("LiteRtGetCompiledModelInputBufferRequirements")};
  Direction outputs = {GetSymbol("LiteRtGetSignatureOutputTensorByIndex"),
                       GetSymbol("LiteRtGetCompiledModelOutputBufferRequirements")};

  Status (*tensor_type)(Handle tensor, TensorType* out) = GetSymbol("LiteRtGetRankedTensorType");
  Status (*quantization_kind)(Handle tensor, int* out) = GetSymbol("LiteRtGetQuantizationTypeId");
  Status (*tensor_scale)(Handle tensor,
                         TensorScale* out) = GetSymbol("LiteRtGetPerTensorQuantization");
  Status (*channel_scales)(Handle tensor,
                           ChannelScales* out) = GetSymbol("LiteRtGetPerChannelQuantization");

  Status (*create_options)(Handle* out) = GetSymbol("LiteRtCreateOptions");
  void (*destroy_options)(Handle) = GetSymbol("LiteRtDestroyOptions");
  Status (*set_accelerators)(Handle options,
                             int set) = GetSymbol("LiteRtSetOptionsHardwareAccelerators");
  Status (*create_section)(const char* name, void* toml, void (*free_toml)(void*),
                           Handle* out) = GetSymbol("LiteRtCreateOpaqueOptions");
  Status (*add_section)(Handle options, Handle section) = GetSymbol("LiteRtAddOpaqueOptions");

  Status (*compile)(Handle environment, Handle model, Handle options,
                    Handle* out) = GetSymbol("LiteRtCreateCompiledModel");
  void (*destroy_compiled)(Handle) = GetSymbol("LiteRtDestroyCompiledModel");
  Status (*resize_input)(Handle compiled, size_t signature, size_t index, const int32_t* dims,
                         size_t rank) = GetSymbol("LiteRtCompiledModelResizeInputTensor");
  Status (*output_layouts)(Handle compiled, size_t signature, size_t count, Layout* out,
                           bool allocate) = GetSymbol("LiteRtGetCompiledModelOutputTensorLayouts");
  Status (*run)(Handle compiled, size_t signature, size_t input_count, Handle* inputs,
                size_t output_count, Handle* outputs) = GetSymbol("LiteRtRunCompiledModel");

  Status (*create_buffer)(Handle environment, const TensorType* type, Handle requirements,
                          Handle* out) =
      GetSymbol("LiteRtCreateManagedTensorBufferFromRequirements");
  void (*destroy_buffer)(Handle) = GetSymbol("LiteRtDestroyTensorBuffer");
  Status (*lock)(Handle buffer, void** data, int mode) = GetSymbol("LiteRtLockTensorBuffer");
  Status (*unlock)(Handle buffer) = GetSymbol("LiteRtUnlockTensorBuffer");
};

// Resolves `name` at call time, so that a LiteRT build without that symbol still supports the other
// features.
template <typename... Arguments>
Status Call(const Api& api, const char* name, Arguments... arguments) {
  return api.library.Find<Status(Arguments...)>(name)(arguments...);
}

inline std::string FormatStatus(Status status) {
  if (status == 2) return "out of memory";
  if (status == 5) return "unsupported feature";
  if (status == 501) return "the file is truncated, corrupt or in another format";
  return "status " + std::to_string(status);
}

inline void CheckStatus(Status status) {
  if (status != 0) throw std::runtime_error("LiteRT failed: " + FormatStatus(status));
}

}  // namespace paddock::runner::litert
