// The output of `paddock inspect`.
#pragma once

#include <string>

#include "host/model/model_info.h"
#include "proto/model.pb.h"

namespace paddock::cli {

ModelDescription DescribeModel(const ModelInfo& model);

std::string FormatModelDescription(const ModelInfo& model);

}  // namespace paddock::cli
