#include "host/client/hash_cache.h"

#include <algorithm>

#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/sha256.h"

namespace paddock::cli {
namespace {

constexpr uint64_t kSlotCount = 16381;
// FAT has the coarsest timestamp resolution in use: two seconds.
constexpr int64_t kTimestampResolutionNs = 2 * kNsPerS;

}  // namespace

std::string GetCacheVersion(const struct stat& info) { return FormatFileVersion(info) + " "; }

HashCache::Key HashCache::BuildKey(const struct stat& info) {
  return {(info.st_ino + info.st_dev * 7919) % kSlotCount, GetCacheVersion(info),
          info.st_ctim.tv_sec * kNsPerS + info.st_ctim.tv_nsec};
}

HashCache::Key HashCache::BuildKey(const Dataset& dataset) {
  return {std::hash<std::string>()(dataset.fingerprint) % kSlotCount, dataset.fingerprint + " ",
          dataset.changed_at_ns};
}

std::optional<std::string> HashCache::Find(const struct stat& info) const {
  return Load(BuildKey(info));
}

std::optional<std::string> HashCache::Find(const Dataset& dataset) const {
  return Load(BuildKey(dataset));
}

void HashCache::Insert(const struct stat& before, const struct stat& after, int64_t read_at_ns,
                       const std::string& sha256) const {
  if (GetCacheVersion(before) == GetCacheVersion(after)) {
    Store(BuildKey(before), read_at_ns, sha256);
  }
}

void HashCache::Insert(const Dataset& dataset, int64_t read_at_ns,
                       const std::string& sha256) const {
  Store(BuildKey(dataset), read_at_ns, sha256);
}

std::optional<std::string> HashCache::Load(const Key& key) const {
  const absl::StatusOr<std::string> slot = ReadFile(directory_ / std::to_string(key.slot), 1024);
  if (!slot.ok() || !slot->starts_with(key.version)) return std::nullopt;
  std::string sha256 = slot->substr(key.version.size());
  if (!IsSha256(sha256)) return std::nullopt;
  return sha256;
}

void HashCache::Store(const Key& key, int64_t read_at_ns, const std::string& sha256) const {
  if (read_at_ns - key.changed_at_ns < kTimestampResolutionNs ||
      !CreatePrivateDirectory(directory_).ok()) {
    return;
  }
  ReplaceFile(directory_ / std::to_string(key.slot), key.version + sha256).IgnoreError();
}

}  // namespace paddock::cli
