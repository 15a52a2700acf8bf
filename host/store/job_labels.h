// Filters queries by the labels of a job.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "host/store/sql/database.h"

namespace paddock {

using Labels = std::map<std::string, std::string>;

// Returns SQL conditions that require the job whose number is in `job_column` to have `labels`, and
// appends the conditions' parameters to `values`.
std::string BuildLabelConditions(const char* job_column, const Labels& labels,
                                 std::vector<SqlValue>* values);

}  // namespace paddock
