#pragma once

#include <gtest/gtest.h>
#include <minizip/zip.h>

#include <filesystem>
#include <map>
#include <string>

namespace paddock::testing {

// Writes `entries`, a map from name to content, as a zip file. Returns `path`.
inline std::string WriteZipArchive(const std::filesystem::path& path,
                                   const std::map<std::string, std::string>& entries,
                                   int compression_method = Z_DEFLATED) {
  zipFile archive = zipOpen64(path.c_str(), APPEND_STATUS_CREATE);
  for (const auto& [name, content] : entries) {
    EXPECT_EQ(zipOpenNewFileInZip(archive, name.c_str(), nullptr, nullptr, 0, nullptr, 0, nullptr,
                                  compression_method, Z_BEST_SPEED),
              ZIP_OK);
    EXPECT_EQ(zipWriteInFileInZip(archive, content.data(), content.size()), ZIP_OK);
    EXPECT_EQ(zipCloseFileInZip(archive), ZIP_OK);
  }
  EXPECT_EQ(zipClose(archive, nullptr), ZIP_OK);
  return path;
}

}  // namespace paddock::testing
