#include "host/client/dataset.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <ranges>
#include <set>

#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/sha256.h"
#include "host/suite/values.h"

namespace paddock::cli {
namespace {

constexpr size_t kMaxSamples = 1'000'000;
constexpr uint64_t kMaxSampleBytes = 64 << 20;  // the runner's limit

// Whether `name` is a metadata or backup file of a file manager, editor or archiver.
bool IsMetadataFile(const std::string& name) {
  constexpr std::array<std::string_view, 6> kMetadataFileNames = {
      "thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "icon\r", "@eadir"};
  return name.starts_with('.') || name.ends_with('~') || name.ends_with(":Zone.Identifier") ||
         std::ranges::contains(kMetadataFileNames, absl::AsciiStrToLower(name));
}

// Returns sorted paths. An unreadable directory is an error, because omitting a class would change
// the accuracy.
absl::StatusOr<std::vector<std::filesystem::path>> ListDatasetDirectory(
    const std::filesystem::path& directory) {
  std::vector<std::filesystem::path> paths;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory, error), end;
       !error && entry != end && paths.size() <= kMaxSamples; entry.increment(error)) {
    if (!IsMetadataFile(entry->path().filename())) paths.push_back(entry->path());
  }
  if (error) {
    return absl::InvalidArgumentError(
        fmt::format("cannot list {}: {}", directory.string(), error.message()));
  }
  std::ranges::sort(paths);
  return paths;
}

absl::StatusOr<struct stat> StatPath(const std::filesystem::path& path) {
  struct stat info{};
  if (stat(path.c_str(), &info) == 0) return info;
  return absl::InvalidArgumentError(GetMessage(SystemError("cannot stat " + path.string())));
}

class ClassNames {
 public:
  explicit ClassNames(const LabelsByIndex& labels) : has_labels_(!labels.empty()) {
    // If the labels have gaps, the last classes may also be unlabelled, so the last index is
    // unknown.
    if (has_labels_ && !HasIndexGaps(labels)) last_index_ = labels.rbegin()->first;
    for (const auto& [index, label] : labels) {
      indexes_by_label_[NormalizeLabel(label.name)].insert(index);
    }
    // Aliases and synonyms never override an existing name. For example, "cardigan" refers to the
    // class named "cardigan", not to the class "Cardigan, Cardigan Welsh corgi".
    IndexesByName aliases;
    IndexesByName synonyms;
    for (const auto& [index, label] : labels) {
      std::vector<std::string> names = label.aliases;
      names.push_back(label.name);
      for (const std::string& name : names) {
        aliases[NormalizeLabel(name)].insert(index);
        for (const absl::string_view synonym : absl::StrSplit(name, ", "))
          synonyms[NormalizeLabel(std::string(synonym))].insert(index);
      }
    }
    indexes_by_label_.merge(aliases);
    indexes_by_label_.merge(synonyms);
  }

  absl::StatusOr<uint32_t> FindClassIndex(const std::string& name) const {
    std::set<uint32_t> candidates;
    if (const auto found = indexes_by_label_.find(NormalizeLabel(name));
        found != indexes_by_label_.end()) {
      candidates = found->second;
    }
    uint32_t index = 0;
    const bool is_index = absl::SimpleAtoi(name, &index);
    if (is_index && index <= last_index_) candidates.insert(index);
    if (candidates.size() == 1) return *candidates.begin();
    if (!candidates.empty()) {
      return absl::InvalidArgumentError(fmt::format(
          "the name could mean class {} or {}: name the directory by its index{}",
          *candidates.begin(), *candidates.rbegin(), is_index ? ", and omit --labels" : ""));
    }
    if (!has_labels_) {
      return absl::InvalidArgumentError(
          "the name is not a class index: rename the directory, or specify --labels");
    }
    if (is_index) {
      return absl::InvalidArgumentError(fmt::format("the labels end at class {}", last_index_));
    }
    const auto names = indexes_by_label_ | std::views::keys | std::ranges::to<std::vector>();
    return absl::InvalidArgumentError(
        "no label has this name: " +
        SuggestName(NormalizeLabel(name), names)
            .value_or("name the directory by its class label or index"));
  }

 private:
  using IndexesByName = std::map<std::string, std::set<uint32_t>>;

  static std::string NormalizeLabel(std::string name) {
    std::ranges::replace(name, '_', ' ');
    return absl::AsciiStrToLower(absl::StripAsciiWhitespace(name));
  }

  bool has_labels_;
  uint32_t last_index_ = std::numeric_limits<uint32_t>::max();
  IndexesByName indexes_by_label_;
};

absl::Status AddSample(const std::filesystem::path& path, uint32_t class_index, Dataset& dataset) {
  ASSIGN_OR_RETURN(const struct stat info, StatPath(path));
  const auto size_bytes = static_cast<uint64_t>(info.st_size);
  if (!S_ISREG(info.st_mode)) {
    return absl::InvalidArgumentError(
        path.string() + " is not a file: a class directory must contain only input files");
  }
  if (size_bytes == 0) {
    return absl::InvalidArgumentError(path.string() + " is empty: copy it again, or remove it");
  }
  if (size_bytes > kMaxSampleBytes) {
    return absl::InvalidArgumentError(path.string() + " is larger than 64 MiB");
  }
  if (dataset.samples.size() == kMaxSamples) {
    return absl::InvalidArgumentError(
        fmt::format("a dataset takes at most {} files: use a subset", kMaxSamples));
  }
  dataset.samples.push_back({class_index, path, size_bytes, FormatFileVersion(info)});
  dataset.changed_at_ns = std::max<int64_t>(dataset.changed_at_ns,
                                            info.st_ctim.tv_sec * kNsPerS + info.st_ctim.tv_nsec);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Dataset> ListDataset(const std::filesystem::path& directory,
                                    const LabelsByIndex& labels) {
  const ClassNames classes(labels);
  Dataset dataset;
  ASSIGN_OR_RETURN(const auto subdirectories, ListDatasetDirectory(directory));
  for (const std::filesystem::path& subdirectory : subdirectories) {
    ASSIGN_OR_RETURN(const struct stat info, StatPath(subdirectory));
    if (!S_ISDIR(info.st_mode)) continue;  // such as a label or license file
    const absl::StatusOr<uint32_t> index = classes.FindClassIndex(subdirectory.filename());
    RETURN_IF_ERROR(WithContext(subdirectory, index.status()));
    ASSIGN_OR_RETURN(const auto paths, ListDatasetDirectory(subdirectory));
    for (const auto& path : paths) RETURN_IF_ERROR(AddSample(path, *index, dataset));
  }
  if (dataset.samples.empty()) {
    return absl::InvalidArgumentError(
        directory.string() +
        " has no labelled file: put each file in a subdirectory named after its class");
  }
  std::ranges::stable_sort(dataset.samples, {}, &Sample::class_index);
  Sha256 hash;
  for (const Sample& sample : dataset.samples) {
    hash.Add(fmt::format("{}/{}/{}/", sample.class_index,
                         std::filesystem::path(sample.path).filename().string(), sample.version));
  }
  dataset.fingerprint = hash.Finish();
  return dataset;
}

}  // namespace paddock::cli
