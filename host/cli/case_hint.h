#pragma once

#include <filesystem>

#include "common/base/text.h"
#include "host/client/farm_client.h"
#include "host/suite/values.h"

namespace paddock::cli {

inline constexpr const char* kNoEnergyMessage =
    "No valid result with energy matches: run the case with --energy.\n";

// The message for a query that found no stored result for `case_name`.
inline std::string FormatNoResultMessage(FarmClient& farm, const std::string& case_name) {
  MatrixRequest request;
  request.set_limit(UINT32_MAX);
  const Matrix matrix = farm.CallUnary<Matrix>("GetMatrix", request).value_or(Matrix());
  std::vector<std::string> names;
  for (const Matrix::Row& row : matrix.rows()) {
    if (!case_name.empty() && row.case_name() != case_name) names.push_back(row.case_name());
  }
  const auto suggestion = SuggestName(std::filesystem::path(case_name).stem(), names);
  return EscapeControlCharacters("No valid result matches: " +
                                 suggestion.value_or("paddock matrix, alone, lists every case.")) +
         "\n";
}

}  // namespace paddock::cli
