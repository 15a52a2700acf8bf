#include <elf.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "common/base/files.h"
#include "common/base/sha256.h"
#include "host/domain/case_key.h"
#include "host/suite/file_origin.h"
#include "host/suite/suite_expansion.h"
#include "tests/support/temp_directory.h"
#include "tests/support/zip_writer.h"

namespace paddock::cli::runtime_library_test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Returns the smallest shared library that has a soname and one dependency.
template <typename Header = Elf64_Ehdr, typename Segment = Elf64_Phdr, typename Entry = Elf64_Dyn>
std::string MakeElfLibrary(uint16_t machine, const std::string& soname,
                           const std::string& needed = "libc.so") {
  constexpr uint32_t kLoadAddress = 0x4000;
  struct Image {
    Header header;
    Segment load, dynamic;
    Entry strings, soname, needed, end;
  } image{};
  const std::string strings = soname + '\0' + needed + '\0';
  std::string(ELFMAG).copy(reinterpret_cast<char*>(image.header.e_ident), SELFMAG);
  image.header.e_ident[EI_CLASS] = sizeof(Header) == sizeof(Elf64_Ehdr) ? ELFCLASS64 : ELFCLASS32;
  image.header.e_machine = machine;
  image.header.e_phoff = offsetof(Image, load);
  image.header.e_phnum = 2;
  image.load.p_type = PT_LOAD;
  image.load.p_vaddr = kLoadAddress;
  image.load.p_filesz = sizeof(Image) + strings.size();
  image.dynamic.p_type = PT_DYNAMIC;
  image.dynamic.p_offset = offsetof(Image, strings);
  image.dynamic.p_filesz = 4 * sizeof(Entry);
  image.strings = {DT_STRTAB, {kLoadAddress + sizeof(Image)}};
  image.soname.d_tag = DT_SONAME;
  image.needed = {DT_NEEDED, {static_cast<uint32_t>(soname.size() + 1)}};
  return std::string(reinterpret_cast<const char*>(&image), sizeof(image)) + strings;
}

class RuntimeLibraryOption : public ::testing::Test {
 protected:
  RuntimeLibraryOption() {
    WriteAar("litert-2.1.6.aar", {{"classes.jar", "java"},
                                  {"jni/arm64-v8a/libLiteRt.so", "arm"},
                                  {"jni/x86_64/libLiteRt.so", "intel"},
                                  {"jni/armeabi-v7a/libLiteRt.so", "32-bit"},
                                  {"jni/arm64-v8a/../../libOutside.so", "ignored"}});
    WriteAar("litert-2.5.1.aar", {{"jni/arm64-v8a/libLiteRt.so", "newer"}});
    WriteAar("gpu.aar", {{"jni/arm64-v8a/libGpu.so", "gpu"}});
    WriteAar("api.aar", {{"classes.jar", "java"}});
  }

  std::string WriteAar(const std::string& name, const std::map<std::string, std::string>& entries,
                       int compression_method = Z_DEFLATED) const {
    return testing::WriteZipArchive(directory_.path() / name, entries, compression_method);
  }

  absl::Status ExpandCases(const std::vector<std::string>& paths) {
    job_.cases.clear();
    const Settings settings = {
        {"model", {{PADDOCK_BUILD_DIR "/models/tiny-plain.tflite"}, "MODEL", ""}},
        {"runtime-library", {paths, "--runtime-library", directory_.path()}}};
    return AddCases({.entries = {{}}}, settings, job_);
  }

  std::string GetError(const std::vector<std::string>& paths) {
    const absl::Status status = ExpandCases(paths);
    EXPECT_EQ(status.code(), absl::StatusCode::kInvalidArgument) << status;
    return GetMessage(status);
  }

  // Returns "KEY: ABI/LIBRARY..." for each case.
  std::vector<std::string> FormatBuilds(const std::vector<std::string>& paths) {
    EXPECT_EQ(ExpandCases(paths), absl::OkStatus());
    std::vector<std::string> builds;
    for (const LocalCase& local_case : job_.cases) {
      std::string text = BuildLocalCaseKey(local_case).build().runtime_library() + ":";
      for (const Pack& build : local_case.spec().android_builds()) {
        for (const FileRef& file : build.files()) text += " " + build.abi() + "/" + file.name();
      }
      builds.push_back(text);
    }
    return builds;
  }

  testing::TempDirectory directory_;
  LocalJob job_;
};

TEST_F(RuntimeLibraryOption, ExtractsEachSupportedAbi) {
  ASSERT_THAT(FormatBuilds({"litert-2.1.6.aar"}),
              ElementsAre("litert-2.1.6.aar: arm64/libLiteRt.so x86_64/libLiteRt.so"));
  const FileRef& library = job_.cases[0].spec().android_builds(1).files(0);
  EXPECT_EQ(ReadFile(job_.cases[0].GetPath(library)).value(), "intel");
  EXPECT_EQ(library.sha256(), ComputeSha256("intel"));
}

TEST_F(RuntimeLibraryOption, RuntimesSweepAndDependenciesJoinEachAndroidBuild) {
  directory_.Write("linux.so", MakeElfLibrary(EM_AARCH64, "libLiteRt.so", "libc.so.6"));
  EXPECT_THAT(
      FormatBuilds({"gpu.aar", "litert-2.1.6.aar", "api.aar", "linux.so", "litert-2.5.1.aar"}),
      ElementsAre(
          "litert-2.1.6.aar + gpu.aar: arm64/libGpu.so arm64/libLiteRt.so x86_64/libLiteRt.so",
          "linux.so:", "litert-2.5.1.aar + gpu.aar: arm64/libGpu.so arm64/libLiteRt.so"));
}

TEST_F(RuntimeLibraryOption, OneLibraryForTwoAbisIsOneBuild) {
  directory_.Write("libLiteRt.so", MakeElfLibrary(EM_AARCH64, "libLiteRt.so"));
  directory_.Write("x86_64/libLiteRt.so", MakeElfLibrary(EM_X86_64, "libLiteRt.so"));
  EXPECT_THAT(FormatBuilds({"libLiteRt.so", "x86_64/libLiteRt.so"}),
              ElementsAre("libLiteRt.so: arm64/libLiteRt.so x86_64/libLiteRt.so"));
}

TEST_F(RuntimeLibraryOption, RenamedAndCustomLibrariesSweep) {
  for (const std::string name : {"old.so", "new.so"}) {
    directory_.Write(name, MakeElfLibrary(EM_AARCH64, "libonnxruntime.so"));
    directory_.Write("my-" + name, MakeElfLibrary(EM_AARCH64, "libmine.so"));
  }
  EXPECT_THAT(FormatBuilds({"old.so", "new.so"}),
              ElementsAre("old.so: arm64/libonnxruntime.so", "new.so: arm64/libonnxruntime.so"));
  EXPECT_THAT(FormatBuilds({"my-old.so", "my-new.so"}),
              ElementsAre("my-old.so: arm64/my-old.so", "my-new.so: arm64/my-new.so"));
}

TEST_F(RuntimeLibraryOption, DuplicateLibraryMustBeIdentical) {
  WriteAar("same.aar", {{"jni/arm64-v8a/libGpu.so", "gpu"}});
  WriteAar("other.aar", {{"jni/arm64-v8a/libGpu.so", "other"}});
  EXPECT_THAT(FormatBuilds({"litert-2.5.1.aar", "gpu.aar", "same.aar"}),
              ElementsAre(HasSubstr("same.aar: arm64/libGpu.so arm64/libLiteRt.so")));
  EXPECT_THAT(GetError({"litert-2.5.1.aar", "gpu.aar", "other.aar"}),
              HasSubstr("other.aar: two different arm64 libraries are named libGpu.so"));
}

TEST_F(RuntimeLibraryOption, ProgramDigestCoversDependencies) {
  ASSERT_EQ(ExpandCases({"litert-2.5.1.aar", "gpu.aar"}), absl::OkStatus());
  const std::string digest = ComputeProgramDigest(job_.cases[0].spec());
  WriteAar("gpu.aar", {{"jni/arm64-v8a/libGpu.so", "a longer version"}});
  ASSERT_EQ(ExpandCases({"litert-2.5.1.aar", "gpu.aar"}), absl::OkStatus());
  EXPECT_NE(ComputeProgramDigest(job_.cases[0].spec()), digest);
}

TEST_F(RuntimeLibraryOption, RejectsFilesWithoutUsableRuntime) {
  EXPECT_THAT(GetError({"gpu.aar", "api.aar"}),
              AllOf(HasSubstr("--runtime-library: there is no runtime in gpu.aar, api.aar"),
                    HasSubstr("libonnxruntime.so")));
  WriteAar("32.aar", {{"jni/armeabi-v7a/libLiteRt.so", "32-bit"}});
  directory_.Write("32.so", MakeElfLibrary<Elf32_Ehdr, Elf32_Phdr, Elf32_Dyn>(EM_ARM, "libA.so"));
  for (const std::string name : {"32.aar", "32.so"}) {
    EXPECT_THAT(GetError({name}), AllOf(HasSubstr(name + " is built only for armeabi-v7a"),
                                        HasSubstr("./dev android-pack")));
  }
}

TEST_F(RuntimeLibraryOption, RejectsCorruptAndOversizedArchives) {
  directory_.Write("page.aar", "<html>404</html>");
  EXPECT_THAT(GetError({"page.aar"}), HasSubstr("page.aar is not a valid zip archive"));

  const std::string valid =
      ReadFile(WriteAar("stored.aar", {{"jni/x86_64/libLiteRt.so", "content"}}, 0)).value();
  directory_.Write("flipped.aar", std::string(valid).replace(valid.find("content"), 1, "C"));
  EXPECT_THAT(GetError({"flipped.aar"}), HasSubstr("libLiteRt.so has a wrong checksum"));

  // The most significant byte of the uncompressed size in the central directory.
  const size_t size_index = valid.find("PK\1\2") + 27;
  directory_.Write("large.aar", std::string(valid).replace(size_index, 1, "\x7f"));
  EXPECT_THAT(GetError({"large.aar"}), HasSubstr("limit of 256 files or 1024 MiB"));

  std::map<std::string, std::string> entries;
  for (int i = 0; i <= 256; ++i) entries["jni/x86_64/lib" + std::to_string(i) + ".so"] = "x";
  WriteAar("many.aar", entries, 0);
  EXPECT_THAT(GetError({"many.aar"}), HasSubstr("limit of 256 files"));
}

TEST_F(RuntimeLibraryOption, MutatedArchiveIsRejectedOrHasTheOriginalContent) {
  const std::string content(1000, 'x');
  const std::string valid =
      ReadFile(WriteAar("valid.aar", {{"jni/x86_64/libLiteRt.so", content}})).value();
  std::mt19937 random(1);
  int rejected_count = 0;
  for (size_t index = 0; index < valid.size(); ++index) {
    std::string mutated = valid;
    mutated[index] = static_cast<char>(mutated[index] ^ (1 + random() % 255));
    if (!ExpandCases({directory_.Write(std::to_string(index) + ".aar", mutated)}).ok()) {
      ++rejected_count;
      continue;
    }
    const FileRef& library = job_.cases.at(0).spec().android_builds(0).files(0);
    EXPECT_EQ(library.sha256(), ComputeSha256(content)) << index;
  }
  EXPECT_GT(rejected_count, 0);
}

TEST_F(RuntimeLibraryOption, TruncatedElfFileIsNotAnAndroidBuild) {
  const std::string library = MakeElfLibrary(EM_AARCH64, "libLiteRt.so");
  for (size_t size = 1; size < library.size() - 1; size += 7) {
    const std::string name = std::to_string(size) + ".so";
    directory_.Write(name, library.substr(0, size));
    EXPECT_THAT(FormatBuilds({name}), ElementsAre(name + ":"));
  }
}

}  // namespace
}  // namespace paddock::cli::runtime_library_test
