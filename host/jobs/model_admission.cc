#include "host/jobs/model_admission.h"

namespace paddock {

absl::Status ModelAdmission::ResolveCase(Case* spec) {
  if (spec->has_base()) RETURN_IF_ERROR(WithContext("BASE", ResolveSide(spec->mutable_base())));
  return ResolveSide(spec);
}

absl::Status ModelAdmission::ResolveSide(Case* spec) {
  // gRPC sends a status in metadata, which is limited to 8 KiB.
  constexpr size_t kMaxMessageBytes = 6000;
  if (!spec->has_model() || spec->has_tool()) return absl::OkStatus();
  std::filesystem::path& path = paths_by_sha256_[spec->model().sha256()];
  if (path.empty()) {
    ASSIGN_OR_RETURN(path, artifacts_.Fetch(project_, spec->model()));
  }
  return ConvertProblemsToStatus(ResolveModelCase(models_.GetModel(path), read_head_, spec),
                                 kMaxMessageBytes);
}

}  // namespace paddock
