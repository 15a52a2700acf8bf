#include "host/suite/local_model_resolver.h"

#include <algorithm>
#include <filesystem>
#include <ranges>
#include <utility>

#include "common/base/files.h"
#include "common/base/npy_header.h"
#include "common/base/relative_path.h"
#include "host/suite/local_files.h"
#include "host/suite/tensor_files.h"

namespace paddock::cli {
namespace {

constexpr size_t kMaxProblemMessageBytes = 32 << 10;

// ResolveModelCase reports the files that are missing or outside the model's directory.
absl::Status AddExternalFiles(const ModelInfo& model, LocalCase& local_case) {
  Case& spec = local_case.spec();
  const std::filesystem::path directory =
      std::filesystem::path(local_case.GetPath(spec.model())).parent_path();
  for (const std::string& path : model.external_files | std::views::keys) {
    if (!IsContainedRelativePath(path) ||
        std::ranges::contains(spec.model_files(), path, &FileRef::name)) {
      continue;
    }
    // --model-file matches an external file by the last component of its path, and takes precedence
    // over the file in the model's directory.
    const std::string file_name = std::filesystem::path(path).filename();
    const auto given = std::ranges::find(*spec.mutable_model_files(), file_name, &FileRef::name);
    const std::filesystem::path local_path = directory / path;
    std::error_code ignored;
    if (given != spec.mutable_model_files()->end() && !model.external_files.contains(file_name)) {
      // Files in several subdirectories may have the same name.
      const auto has_file_name = [&](const std::string& other) {
        return std::filesystem::path(other).filename() == file_name;
      };
      if (std::ranges::count_if(model.external_files | std::views::keys, has_file_name) == 1 ||
          equivalent(local_path, local_case.GetPath(*given), ignored)) {
        given->set_name(path);
        continue;
      }
    }
    if (!exists(local_path, ignored)) continue;
    FileRef* file = spec.add_model_files();
    RETURN_IF_ERROR(local_case.SetFile(file, local_path, EmptyFilePolicy::kAllowed));
    file->set_name(path);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ReadLocalFileHead(const std::string& path) {
  ASSIGN_OR_RETURN(const OpenedFile file, OpenLocalFile(path));
  return ReadUpTo(file.fd.get(), kMaxNpyHeaderBytes);
}

}  // namespace

absl::StatusOr<std::vector<LocalCase>> LocalModelResolver::Resolve(LocalCase local_case,
                                                                   const std::string& origin) {
  std::vector<LocalCase> cases;
  const Case& spec = local_case.spec();
  if (!spec.has_model()) {
    cases.push_back(std::move(local_case));
    return cases;
  }
  const ModelOrError model = models_.GetModel(local_case.GetPath(spec.model()));
  if (model.ok()) {
    RETURN_IF_ERROR(AddExternalFiles((*model)->info, local_case));
    ClearUnknownEmbeddedNames((*model)->info, local_case);
  }
  if (spec.signature() != "all") {
    cases.push_back(std::move(local_case));
  } else if (model.ok()) {
    for (const ModelSignature& signature : (*model)->info.signatures) {
      cases.emplace_back(local_case).spec().set_signature(signature.name);
    }
  } else {
    return absl::InvalidArgumentError("--signature all cannot list the signatures of " +
                                      spec.model().name() + ": " + GetMessage(model.status()));
  }
  for (LocalCase& each : cases) ResolveSignature(each, origin);
  return cases;
}

Case LocalModelResolver::CompleteCase(const LocalCase& local_case, const Case& side) {
  Case copy = side;
  if (side.has_model()) ResolveCopy(local_case, side, &copy);
  return copy;
}

absl::Status LocalModelResolver::GetStatus() const {
  return ConvertProblemsToStatus(problems_, kMaxProblemMessageBytes);
}

void LocalModelResolver::ResolveSignature(LocalCase& local_case, const std::string& origin) {
  const Case& spec = local_case.spec();
  std::string context = (origin.empty() ? "" : origin + ": ") + spec.model().name();
  if (!spec.signature().empty()) context += ", signature " + spec.signature();
  Case copy = spec;
  for (const std::string& problem : ResolveCopy(local_case, spec, &copy)) {
    // The cases of a sweep usually have the same problems.
    const auto [text, is_new] = seen_problems_.insert(context + ": " + problem);
    if (is_new) problems_.push_back(*text);
  }
}

std::vector<std::string> LocalModelResolver::ResolveCopy(const LocalCase& local_case,
                                                         const Case& side, Case* copy) {
  // LocalCase identifies a FileRef by its address, so look up the paths through `side`, not `copy`.
  std::map<const FileRef*, std::string> paths;
  for (const auto [original, copied] : std::views::zip(side.inputs(), copy->inputs())) {
    paths[&copied.file()] = local_case.GetPath(original.file());
  }
  const auto read_head = [&](const FileRef& file) {
    const std::string& path = paths.at(&file);
    if (!heads_by_path_.contains(path)) heads_by_path_[path] = ReadLocalFileHead(path);
    return heads_by_path_.at(path);
  };
  return ResolveModelCase(models_.GetModel(local_case.GetPath(side.model())), read_head, copy);
}

}  // namespace paddock::cli
