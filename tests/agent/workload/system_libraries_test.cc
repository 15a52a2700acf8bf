#include "agent/workload/system_libraries.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>

#include "common/base/files.h"
#include "tests/support/temp_directory.h"

namespace paddock {
namespace {

using ::testing::UnorderedElementsAre;

class SystemLibraries : public ::testing::Test {
 protected:
  static constexpr const char* kLoaderName = "ld-linux-aarch64.so.1";

  SystemLibraries() {
    pack_.Write(kLoaderName, "ld.so (Debian GLIBC 2.36-9) stable release version 2.36.");
    pack_.Write("libstdc++.so.6", "GLIBCXX_3.4.9 GLIBCXX_3.4.30");
    for (const char* name : {"libc.so.6", "libgcc_s.so.1", "libLiteRt.so"}) pack_.Write(name, "");
  }

  // Creates Debian's layout without a merged /usr.
  void InstallSystem(const std::string& loader_content, const std::string& cxx_content) {
    const std::filesystem::path root = root_.path();
    std::filesystem::create_directories(root / "lib/triple");
    std::filesystem::create_directories(root / "usr/lib/triple");
    std::ofstream(root / "lib/triple/ld.so") << loader_content;
    std::ofstream(root / "usr/lib/triple/libstdc++.so.6") << cxx_content;
    std::filesystem::create_symlink("triple/ld.so", root / "lib" / kLoaderName);
  }

  // Returns the files that remain in the working directory.
  std::vector<std::string> SelectLibraries() {
    EXPECT_TRUE(PreferNewerSystemLibraries(pack_.path(), kLoaderName, root_.path()).ok());
    return ListDirectory(pack_.path());
  }

  bool UsesSystemLoader() const { return is_symlink(pack_.path() / kLoaderName); }

 private:
  testing::TempDirectory pack_;
  testing::TempDirectory root_;
};

TEST_F(SystemLibraries, NewerSystemReplacesBothLibraries) {
  InstallSystem("stable release version 2.41.", "GLIBCXX_3.4.33");
  EXPECT_THAT(SelectLibraries(), UnorderedElementsAre(kLoaderName, "libLiteRt.so"));
  EXPECT_TRUE(UsesSystemLoader());
}

TEST_F(SystemLibraries, OlderCxxLibraryIsNotUsed) {
  InstallSystem("stable release version 2.36.", "GLIBCXX_3.4.9");
  EXPECT_THAT(SelectLibraries(),
              UnorderedElementsAre(kLoaderName, "libLiteRt.so", "libstdc++.so.6", "libgcc_s.so.1"));
  EXPECT_TRUE(UsesSystemLoader());
}

TEST_F(SystemLibraries, AbsentOrOlderGlibcLeavesThePack) {
  EXPECT_EQ(SelectLibraries().size(), 5);
  InstallSystem("stable release version 2.35.", "GLIBCXX_3.4.30");
  EXPECT_EQ(SelectLibraries().size(), 5);
  EXPECT_FALSE(UsesSystemLoader());
}

}  // namespace
}  // namespace paddock
