// Interprets the names that exporters give to dynamic dimensions.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "host/model/model_info.h"

namespace paddock {

// Returns an empty string if the dimension has no name, or if its name is a placeholder such as
// "?", which unrelated dimensions share.
std::string GetDimensionName(const ModelTensor& tensor, size_t axis);

enum class DimensionNameKind {
  kBatch,         // "batch_size"
  kBatchIfFirst,  // "N"
  kGenerated,     // "unk__12", or empty: the name says nothing about the dimension
  kOther,
};
DimensionNameKind ClassifyDimensionName(const std::string& name);

// Whether `name` contains an arithmetic operator, as "past_length + 1" does.
bool IsDimensionExpression(const std::string& name);

// Evaluates sums, differences and products of integers and names. Returns nullopt if the expression
// has any other syntax, if `get_size` returns nullopt, or if the result is not a valid size.
std::optional<int64_t> EvaluateDimensionExpression(
    const std::string& expression,
    const std::function<std::optional<int64_t>(const std::string&)>& get_size);

// "batch x 3 x ? x ?", "1x3x224x224", "scalar" or "unknown rank".
std::string FormatDeclaredShape(const ModelTensor& tensor);

}  // namespace paddock
