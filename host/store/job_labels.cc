#include "host/store/job_labels.h"

#include <fmt/core.h>

namespace paddock {

std::string BuildLabelConditions(const char* job_column, const Labels& labels,
                                 std::vector<SqlValue>* values) {
  std::string conditions;
  for (const auto& [name, value] : labels) {
    values->insert(values->end(), {name, value});
    conditions += fmt::format(
        " AND EXISTS (SELECT 1 FROM labels l WHERE l.job = {} AND l.name = ${} AND l.value = ${})",
        job_column, values->size() - 1, values->size());
  }
  return conditions;
}

}  // namespace paddock
