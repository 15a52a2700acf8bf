#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <utility>

#include "host/artifacts/artifacts.h"
#include "host/model/case_resolution.h"

namespace paddock {

// Resolves the cases of one request against their uploaded models.
class ModelAdmission {
 public:
  ModelAdmission(const Artifacts& artifacts, std::string project, FileHeadReader read_head)
      : artifacts_(artifacts), project_(std::move(project)), read_head_(std::move(read_head)) {}

  // Returns the error that ResolveCase would return, without changing the case.
  absl::Status CheckCase(Case spec) { return ResolveCase(&spec); }

  // Calls ResolveModelCase for `spec` and its base. Their keys must already be assigned, because a
  // key records the shapes that the user requested.
  absl::Status ResolveCase(Case* spec);

 private:
  absl::Status ResolveSide(Case* spec);

  const Artifacts& artifacts_;
  const std::string project_;
  const FileHeadReader read_head_;
  std::map<std::string, std::filesystem::path> paths_by_sha256_;
  ModelCache models_;
};

}  // namespace paddock
