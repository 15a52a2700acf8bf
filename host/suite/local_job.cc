#include "host/suite/local_job.h"

#include <ranges>

#include "common/base/text.h"
#include "common/case/case_files.h"
#include "host/suite/local_files.h"

namespace paddock::cli {
namespace {

std::vector<const FileRef*> ListFilesOfBothSides(const Case& spec) {
  std::vector<const FileRef*> files;
  const auto add_file = [&](const FileRef& file) { files.push_back(&file); };
  ForEachFile(spec, add_file);
  if (spec.has_base()) ForEachFile(spec.base(), add_file);
  return files;
}

}  // namespace

LocalCase::LocalCase(const LocalCase& other) : spec_(std::make_unique<Case>(other.spec())) {
  const std::vector<const FileRef*> originals = ListFilesOfBothSides(other.spec());
  const std::vector<const FileRef*> copies = ListFilesOfBothSides(*spec_);
  for (const auto [original, copy] : std::views::zip(originals, copies)) {
    paths_[copy] = other.GetPath(*original);
  }
}

absl::Status LocalCase::SetFile(FileRef* file, const std::filesystem::path& path,
                                EmptyFilePolicy empty_file_policy) {
  ASSIGN_OR_RETURN(const OpenedFile opened, OpenLocalFile(path));
  if (empty_file_policy == EmptyFilePolicy::kRejected && opened.info.st_size == 0) {
    return absl::InvalidArgumentError(path.string() + " is empty: copy or download it again");
  }
  file->set_name(path.filename());
  file->set_size_bytes(static_cast<double>(opened.info.st_size));
  paths_[file] = path.string();
  return absl::OkStatus();
}

absl::Status LocalCase::SetDirectory(FileRef* file, const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(const std::filesystem::path canonical_path, GetCanonicalDirectory(path));
  file->set_name(SanitizeUtf8(canonical_path.filename().string()));
  paths_[file] = path.string();
  return absl::OkStatus();
}

void LocalCase::SetBase(LocalCase base) {
  for (const FileRef* file : ListFilesOfBothSides(base.spec())) paths_[file] = base.GetPath(*file);
  // Transfers ownership without a copy, so the addresses of the base's files do not change.
  spec_->set_allocated_base(base.spec_.release());
}

std::string LocalCase::GetPath(const FileRef& file) const {
  const auto found = paths_.find(&file);
  return found == paths_.end() ? "" : found->second;
}

size_t LocalCase::ComputeSizeBytes() const {
  size_t size_bytes = spec_->ByteSizeLong();
  for (const auto& [file, path] : paths_) size_bytes += path.size();
  return size_bytes;
}

JobRequest ConvertToRequest(LocalJob job) {
  for (LocalCase& entry : job.cases) {
    // Frees each source case immediately, so that a large job is not in memory twice.
    LocalCase local_case = std::move(entry);
    *job.request.add_cases() = std::move(local_case.spec());
  }
  return std::move(job.request);
}

}  // namespace paddock::cli
