#include "agent/cache/file_cache.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <array>
#include <ctime>
#include <string>

#include "common/base/sha256.h"
#include "tests/support/temp_directory.h"

namespace paddock {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

FileRef AddCacheFile(FileCache* cache, char fill, time_t used_s) {
  const std::string content(100, fill);
  FileRef file;
  file.set_sha256(ComputeSha256(content));
  file.set_size_bytes(100);
  const auto writer = *cache->Receive(file);
  EXPECT_TRUE(writer->Append(content).ok());
  EXPECT_TRUE(writer->Commit(file.sha256()).ok());
  const std::array<timespec, 2> times = {{{.tv_sec = used_s}, {.tv_nsec = UTIME_OMIT}}};
  utimensat(AT_FDCWD, cache->GetPath(file).c_str(), times.data(), 0);
  return file;
}

TEST(FileCache, EvictsLeastRecentlyUsedUnreservedFile) {
  const testing::TempDirectory directory;
  FileCache cache(directory.path(), /*limit_bytes=*/300);
  const FileRef needed = AddCacheFile(&cache, 'a', 1);
  const FileRef old = AddCacheFile(&cache, 'b', 2);
  const FileRef recent = AddCacheFile(&cache, 'c', 3);
  EXPECT_THAT(cache.Reserve({needed}), IsEmpty());
  const FileRef added = AddCacheFile(&cache, 'd', 4);
  EXPECT_THAT(cache.Reserve({needed, old, recent, added}), ElementsAre(old.sha256()));
}

}  // namespace
}  // namespace paddock
