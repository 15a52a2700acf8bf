// The state that the steps of ResolveModelCase share.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "host/model/input_usage.h"
#include "host/model/model_info.h"
#include "proto/case.pb.h"

namespace paddock {

// A case's settings for one input of the model. The pointers refer to the model and the case.
struct InputPlan {
  std::string name;
  const ModelTensor* tensor = nullptr;
  const InputUsage* usage = nullptr;

  const Shape* requested_shape = nullptr;
  const FileRef* file = nullptr;
  const InputValue* value = nullptr;
  std::optional<std::vector<int64_t>> file_shape;  // from the header of an .npy
  // The number of elements of a raw file or of a --value list, and a description of that source.
  std::optional<int64_t> element_count;
  std::string element_count_source;

  // Set by ResolveInputShapes. `shape` is absent if it is unknown.
  std::optional<std::vector<int64_t>> shape;
  bool has_batch_axis = false;  // the first axis is the batch dimension
};

// Each entry is one problem of a request, and its remedy.
using Problems = std::vector<std::string>;

}  // namespace paddock
