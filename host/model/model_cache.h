#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <vector>

#include "common/base/status.h"
#include "host/model/input_usage.h"
#include "host/model/model_info.h"

namespace paddock {

struct AnalyzedModel {
  ModelInfo info;
  std::vector<std::vector<InputUsage>> input_usages;  // for each input of each signature
};

// A model, or ReadModelFile's error.
using ModelOrError = absl::StatusOr<std::shared_ptr<const AnalyzedModel>>;

ModelOrError AnalyzeModel(absl::StatusOr<ModelInfo> info);

// Caches the recently read models, because a sweep references a model in every case.
class ModelCache {
 public:
  ModelOrError GetModel(const std::filesystem::path& path);

 private:
  std::map<std::filesystem::path, ModelOrError> models_;
};

}  // namespace paddock
