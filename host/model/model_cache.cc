#include "host/model/model_cache.h"

#include <utility>

#include "host/model/model_reader.h"

namespace paddock {

ModelOrError AnalyzeModel(absl::StatusOr<ModelInfo> info) {
  if (!info.ok()) return info.status();
  auto input_usages = AnalyzeInputUsage(*info);
  return std::make_shared<const AnalyzedModel>(*std::move(info), std::move(input_usages));
}

ModelOrError ModelCache::GetModel(const std::filesystem::path& path) {
  constexpr size_t kMaxCachedModels = 16;
  if (const auto found = models_.find(path); found != models_.end()) return found->second;
  if (models_.size() == kMaxCachedModels) models_.clear();
  return models_.emplace(path, AnalyzeModel(ReadModelFile(path))).first->second;
}

}  // namespace paddock
