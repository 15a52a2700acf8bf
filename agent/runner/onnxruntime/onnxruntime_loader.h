#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/runner/core/runtime.h"
#include "agent/runner/onnxruntime/onnxruntime_api.h"
#include "agent/runner/onnxruntime/onnxruntime_profile.h"
#include "agent/runner/onnxruntime/onnxruntime_provider.h"

namespace paddock::runner::ort {

// Creates sessions for one model, provider and cache. The loader must outlive the sessions.
class Loader {
 public:
  Loader(const Api& api, OrtEnv* environment, LoadOptions options);

  // If `verbose_log` is not null, the session appends its messages to that string.
  OwnedPointer<OrtSession> CreateSession(const ProfileFiles& profile,
                                         std::string* verbose_log = nullptr);

  // Fixes the sizes of an input's named dimensions, because most providers reject nodes with
  // dynamic shapes. Returns true if the session must be recreated.
  bool FixDimensions(const std::vector<std::string>& names, const Shape& shape);

  // Records which provider runs each node of `session`, and completes the cache.
  void RecordPlacement(const OrtSession* session);

  // The placement of an .ort model appears only in the verbose log, which would slow down each
  // inference. ProbePlacement therefore creates a temporary session.
  bool needs_placement_probe() const { return provider_ && is_ort_format_; }
  void ProbePlacement();

  const Placement& placement() const { return placement_; }

 private:
  void CheckRequest() const;
  void MapModel();
  void UseCache(OrtSessionOptions* session_options) const;
  void AddConfigEntry(OrtSessionOptions* session_options, const char* key,
                      const std::string& value) const;
  [[noreturn]] void ThrowLoadError(const std::string& reason) const;

  const Api& api_;
  OrtEnv* environment_;
  LoadOptions options_;
  std::filesystem::path cached_model_;
  std::filesystem::path cached_placement_;  // Written last, so this file marks a complete cache.
  bool is_ort_format_;
  bool is_cached_;
  std::optional<Provider> provider_;
  std::map<std::string, int64_t> dimensions_;
  std::shared_ptr<void> mapping_;
  size_t mapping_bytes_ = 0;
  Placement placement_;
};

}  // namespace paddock::runner::ort
