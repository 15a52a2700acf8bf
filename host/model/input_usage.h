// Follows the values of a model's inputs through its graph.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "host/model/model_info.h"

namespace paddock {

// A use of the input's values, plus `offset`, as indices into a table.
struct IndexUse {
  int table_index = kNoTensor;  // in ModelInfo::tensors; kNoTensor if the table is unknown
  std::optional<int64_t> axis;  // nullopt: any axis
  double offset = 0;
};

struct InputUsage {
  // The nearest operand that depends on the input's values and determines how much work the model
  // does, such as "a shape (Reshape)". Empty if there is none.
  std::string control_use;
  // Like `control_use`, for an operand that determines how many elements an output has. The
  // dependency does not propagate through a table lookup, so that a mixture-of-experts router's
  // choice is not attributed to the token IDs.
  std::string filter_use;
  // The remaining fields describe uses of the unchanged values.
  std::vector<IndexUse> index_uses;
  bool must_be_positive = false;
  bool is_subtracted_from_one = false;  // 1 - x converts a mask to an attention bias
};

// Returns the usage of each input of each signature.
std::vector<std::vector<InputUsage>> AnalyzeInputUsage(const ModelInfo& model);

}  // namespace paddock
