// Helpers for the readers of FlatBuffers formats.
#pragma once

#include <flatbuffers/flatbuffers.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "common/base/status.h"

namespace paddock {

// An absent vector is equivalent to an empty one.
template <typename Element>
auto ListFlatVector(const flatbuffers::Vector<Element>* vector) {
  std::vector<typename flatbuffers::Vector<Element>::return_type> elements;
  if (vector == nullptr) return elements;
  elements.reserve(vector->size());
  for (flatbuffers::uoffset_t i = 0; i < vector->size(); ++i) elements.push_back(vector->Get(i));
  return elements;
}

inline absl::Status CheckFlatIndex(const char* kind, int64_t index, size_t count) {
  if (index >= 0 && static_cast<size_t>(index) < count) return absl::OkStatus();
  return absl::InvalidArgumentError(
      fmt::format("it refers to {0} {1}, but the {0} count is {2}", kind, index, count));
}

// `verify` is the function generated for the schema's root type. Weights may follow the buffer.
inline absl::Status VerifyFlatBuffer(std::string_view bytes,
                                     bool (*verify)(flatbuffers::Verifier&)) {
  flatbuffers::Verifier verifier(
      reinterpret_cast<const uint8_t*>(bytes.data()),
      std::min<size_t>(bytes.size(), static_cast<size_t>(FLATBUFFERS_MAX_BUFFER_SIZE) - 1));
  if (verify(verifier)) return absl::OkStatus();
  return absl::InvalidArgumentError(
      fmt::format("its {} bytes are not a complete FlatBuffer", bytes.size()));
}

}  // namespace paddock
