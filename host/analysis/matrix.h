#pragma once

#include <vector>

#include "proto/compare.pb.h"
#include "proto/views.pb.h"

namespace paddock {

// Each series in `series_list` has only its latest point, and the list is ordered newest first.
// Series with only failed results have no point and come last.
Matrix BuildMatrix(const std::vector<const Series*>& series_list, const MatrixRequest& request);

}  // namespace paddock
