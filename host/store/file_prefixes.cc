#include "host/store/file_prefixes.h"

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <set>

#include "host/store/short_digest.h"

namespace paddock {
namespace {

// The stored origins of one file name.
struct KnownOrigins {
  std::optional<std::string> FindPrefix(const FileVersion& version) const {
    if (version.is_root && root_prefix) return root_prefix;
    const auto found = prefix_by_directory.find(version.directory);
    return found == prefix_by_directory.end() ? std::nullopt : std::optional(found->second);
  }

  std::map<std::string, std::string> prefix_by_directory;
  std::optional<std::string> root_prefix;
  std::set<std::string> all_prefixes;
  std::set<std::string> claimed_prefixes;  // the prefixes that belong to a known origin
};

absl::StatusOr<KnownOrigins> ReadKnownOrigins(Store& store, const std::string& project,
                                              const std::string& name) {
  ASSIGN_OR_RETURN(const SqlRows rows,
                   store.Query("SELECT DISTINCT directory, is_root, prefix FROM file_prefixes "
                               "WHERE project = $1 AND name_digest = $2",
                               {project, ComputeShortDigest(name)}));
  KnownOrigins known;
  for (const SqlRow& row : rows) {
    const auto [directory, is_root, prefix] = row.As<std::string, bool, std::string>();
    known.all_prefixes.insert(prefix);
    if (directory.empty()) continue;
    known.claimed_prefixes.insert(prefix);
    known.prefix_by_directory[directory] = prefix;
    if (is_root) known.root_prefix = prefix;
  }
  return known;
}

// Returns the prefix that was used with the content of `version`, if there is exactly one such
// prefix.
absl::StatusOr<std::optional<std::string>> FindPrefixByContent(Store& store,
                                                               const std::string& project,
                                                               const std::string& name,
                                                               const FileVersion& version) {
  ASSIGN_OR_RETURN(const SqlRows rows,
                   store.Query("SELECT DISTINCT prefix FROM file_prefixes WHERE project = $1 AND "
                               "name_digest = $2 AND content_digest = $3",
                               {project, ComputeShortDigest(name), version.content_digest}));
  return rows.size() == 1 ? std::optional(rows[0].AsScalar<std::string>()) : std::nullopt;
}

}  // namespace

absl::StatusOr<std::vector<std::string>> AssignFilePrefixes(
    Store& store, const std::string& project, const std::string& name,
    const std::vector<FileVersion>& versions) {
  std::vector<std::string> prefixes;
  RETURN_IF_ERROR(store.Transact([&]() -> absl::Status {
    ASSIGN_OR_RETURN(const KnownOrigins known, ReadKnownOrigins(store, project, name));
    std::vector<std::optional<std::string>> matches;
    std::map<std::string, size_t> match_counts;
    for (const FileVersion& version : versions) {
      std::optional<std::string>& match = matches.emplace_back(known.FindPrefix(version));
      if (!match) {
        ASSIGN_OR_RETURN(match, FindPrefixByContent(store, project, name, version));
      }
      if (match) ++match_counts[*match];
    }
    const bool is_plain_name_free = versions.size() == 1 && known.claimed_prefixes.empty() &&
                                    (known.all_prefixes.empty() || known.all_prefixes.contains(""));
    for (const auto& [version, match] : std::views::zip(versions, matches)) {
      if (known.FindPrefix(version)) {
        prefixes.push_back(*match);
      } else if (match && match_counts[*match] == 1) {
        prefixes.push_back(*match);
        // A copy of a file shares the original's prefix only while their content is equal, so do
        // not record the copy's origin.
        if (known.claimed_prefixes.contains(*match)) continue;
      } else {
        prefixes.push_back(is_plain_name_free ? "" : version.directory);
      }
      RETURN_IF_ERROR(RecordFilePrefix(store, project, name, version, prefixes.back()));
    }
    return absl::OkStatus();
  }));
  return prefixes;
}

absl::Status RecordFilePrefix(Store& store, const std::string& project, const std::string& name,
                              const FileVersion& version, const std::string& prefix) {
  return store.Execute(
      "INSERT INTO file_prefixes VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
      {project, ComputeShortDigest(name), version.content_digest, version.directory,
       int64_t{version.is_root}, prefix});
}

absl::StatusOr<std::vector<std::string>> ListFilePrefixes(Store& store, const std::string& project,
                                                          const std::string& name) {
  ASSIGN_OR_RETURN(const KnownOrigins known, ReadKnownOrigins(store, project, name));
  return known.all_prefixes | std::ranges::to<std::vector>();
}

}  // namespace paddock
