#include "host/client/upload.h"

#include <fmt/core.h>

#include <map>
#include <set>

#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/case/case_files.h"
#include "common/case/validation.h"
#include "host/base/state_directory.h"
#include "host/client/dataset_archive.h"
#include "host/domain/class_labels.h"
#include "host/suite/local_files.h"

namespace paddock::cli {
namespace {

constexpr size_t kUploadChunkBytes = 1 << 20;

struct Content {
  std::string path;
  std::string sha256;  // empty until known
  double size_bytes = 0;
  std::string display_name;
};

struct LocalFileRef {
  FileRef* file;
  std::string path;
};

// Every file reference in `job` except the datasets.
std::vector<LocalFileRef> GetFileRefs(LocalJob& job) {
  std::vector<LocalFileRef> files;
  for (LocalCase& local_case : job.cases) {
    for (Case* spec : GetComparisonSides(local_case.spec())) {
      ForEachMutableFile(*spec, [&](FileRef& file) {
        if (&file != &spec->dataset()) files.push_back({&file, local_case.GetPath(file)});
      });
    }
  }
  return files;
}

absl::StatusOr<ClassLabels> ReadLabels(const std::string& path) {
  if (path.empty()) return ClassLabels();
  const absl::StatusOr<std::string> text = ReadFile(path, kMaxLabelsBytes);
  if (!text.ok()) return absl::InvalidArgumentError(GetMessage(text.status()));
  absl::StatusOr<ClassLabels> labels = ParseClassLabels(*text);
  if (!labels.ok()) return absl::InvalidArgumentError(path + ": " + GetMessage(labels.status()));
  return labels;
}

absl::StatusOr<Content> UploadDataset(FarmClient& farm, const HashCache& cache, Progress& progress,
                                      const std::string& name, const std::string& directory,
                                      const std::string& labels_path) {
  const int64_t read_at_ns = NowNs(CLOCK_REALTIME);
  ASSIGN_OR_RETURN(const ClassLabels label_file, ReadLabels(labels_path));
  ASSIGN_OR_RETURN(const Dataset dataset, ListDataset(directory, label_file.labels));
  DatasetArchive archive(dataset);
  const double size_bytes = archive.ComputeSizeBytes();
  if (size_bytes > kMaxFileBytes) {
    return absl::InvalidArgumentError(
        fmt::format("{} is larger than the limit of {} GiB: use a subset", directory,
                    kMaxFileBytes / (1 << 30)));
  }
  if (const std::optional<std::string> sha256 = cache.Find(dataset)) {
    FileHashes cached_hashes;
    cached_hashes.add_sha256(*sha256);
    ASSIGN_OR_RETURN(const FileHashes missing,
                     farm.CallUnary<FileHashes>("FindMissingFiles", cached_hashes));
    if (missing.sha256().empty()) return Content{directory, *sha256, size_bytes};
  }
  double sent_bytes = 0;
  const auto next_chunk = [&] {
    if (progress.IsRedrawDue()) {
      progress.Draw({FormatUploadLine(name, sent_bytes, size_bytes)});
    }
    absl::StatusOr<std::string> chunk = archive.Next();
    if (chunk.ok()) sent_bytes += static_cast<double>(chunk->size());
    return chunk;
  };
  ASSIGN_OR_RETURN(const FileRef stored, farm.Upload(next_chunk));
  cache.Insert(dataset, read_at_ns, stored.sha256());
  return Content{directory, stored.sha256(), stored.size_bytes()};
}

absl::Status UploadDatasets(FarmClient& farm, const HashCache& cache, Progress& progress,
                            LocalJob& job) {
  std::map<std::pair<std::string, std::string>, Content> uploaded;  // by dataset and label paths
  for (LocalCase& local_case : job.cases) {
    for (Case* spec : GetComparisonSides(local_case.spec())) {
      if (!spec->has_dataset()) continue;
      FileRef& dataset = *spec->mutable_dataset();
      const std::string directory = local_case.GetPath(dataset);
      const std::string labels_path = local_case.GetPath(spec->labels());
      Content& content = uploaded[{directory, labels_path}];
      if (content.sha256.empty()) {
        ASSIGN_OR_RETURN(
            content, UploadDataset(farm, cache, progress, dataset.name(), directory, labels_path));
      }
      dataset.set_sha256(content.sha256);
      dataset.set_size_bytes(content.size_bytes);
    }
  }
  return absl::OkStatus();
}

absl::Status UploadContent(FarmClient& farm, const HashCache& cache, Progress& progress,
                           Content& content) {
  const int64_t read_at_ns = NowNs(CLOCK_REALTIME);
  ASSIGN_OR_RETURN(const OpenedFile file, OpenLocalFile(content.path));
  double sent_bytes = 0;
  const auto next_chunk = [&]() -> absl::StatusOr<std::string> {
    if (progress.IsRedrawDue()) {
      progress.Draw({FormatUploadLine(content.display_name, sent_bytes, content.size_bytes)});
    }
    absl::StatusOr<std::string> chunk = ReadUpTo(file.fd.get(), kUploadChunkBytes);
    if (!chunk.ok()) {
      return absl::InvalidArgumentError(content.path + ": " + GetMessage(chunk.status()));
    }
    sent_bytes += static_cast<double>(chunk->size());
    return chunk;
  };
  ASSIGN_OR_RETURN(const FileRef stored, farm.Upload(next_chunk));
  content.sha256 = stored.sha256();
  content.size_bytes = stored.size_bytes();
  // Files in /proc and /sys change without a change of size or timestamps, so they are not cached.
  if (struct stat after{};
      fstat(file.fd.get(), &after) == 0 && static_cast<double>(after.st_size) == sent_bytes) {
    cache.Insert(file.info, after, read_at_ns, content.sha256);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<JobRequest> UploadFiles(FarmClient& farm, const HashCache& cache, Progress& progress,
                                       LocalJob job) {
  RETURN_IF_ERROR(UploadDatasets(farm, cache, progress, job));
  const std::vector<LocalFileRef> files = GetFileRefs(job);
  std::map<std::string, Content> content_by_version;
  std::map<std::string, const Content*> content_by_path;
  FileHashes cached_hashes;
  for (const auto& [file, path] : files) {
    if (content_by_path.contains(path)) continue;
    ASSIGN_OR_RETURN(const OpenedFile opened, OpenLocalFile(path));
    const auto [entry, is_new] = content_by_version.try_emplace(GetCacheVersion(opened.info));
    Content& content = entry->second;
    content_by_path[path] = &content;
    if (!is_new) continue;
    // An extracted file has a temporary path, and may already have its hash.
    content = {path, cache.Find(opened.info).value_or(file->sha256()),
               static_cast<double>(opened.info.st_size),
               path.ends_with(file->name()) ? path : file->name()};
    if (!content.sha256.empty()) cached_hashes.add_sha256(content.sha256);
  }

  std::set<std::string> missing;
  if (!cached_hashes.sha256().empty()) {
    ASSIGN_OR_RETURN(const FileHashes reply,
                     farm.CallUnary<FileHashes>("FindMissingFiles", cached_hashes));
    missing.insert(reply.sha256().begin(), reply.sha256().end());
  }
  for (auto& [version, content] : content_by_version) {
    if (!content.sha256.empty() && !missing.contains(content.sha256)) continue;
    RETURN_IF_ERROR(UploadContent(farm, cache, progress, content));
    missing.erase(content.sha256);
  }

  for (const auto& [file, path] : files) {
    const Content& content = *content_by_path.at(path);
    file->set_sha256(content.sha256);
    file->set_size_bytes(content.size_bytes);
  }
  return ConvertToRequest(std::move(job));
}

absl::StatusOr<JobRequest> UploadFilesWithUserCache(FarmClient& farm, Progress& progress,
                                                    LocalJob job) {
  ASSIGN_OR_RETURN(const StateDirectory home, StateDirectory::Open());
  return UploadFiles(farm, HashCache(home.directory / "hashes"), progress, std::move(job));
}

}  // namespace paddock::cli
