// Runs .aar files with the bionic runner. CI has no bionic, so the phone has glibc's loader as
// linker64 and a mock libc.so, and the archives contain the Linux builds of the runtimes.
#include <filesystem>
#include <map>
#include <string>

#include "tests/e2e/harness/farm.h"
#include "tests/support/zip_writer.h"

namespace paddock::testing::android_build {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

#ifdef __aarch64__
const std::string kHostArch = "arm64";
const std::string kHostJniDirectory = "jni/arm64-v8a/";
const std::string kOtherJniDirectory = "jni/x86_64/";
#else
const std::string kHostArch = "x86_64";
const std::string kHostJniDirectory = "jni/x86_64/";
const std::string kOtherJniDirectory = "jni/arm64-v8a/";
#endif

// Installs glibc's loader, and its libraries in /system/bin, from the pack of LiteRT.
void InstallGlibcAsBionic(const Phone& phone) {
  for (const auto& file :
       std::filesystem::directory_iterator(GetLibPath("packs/litert-" + kHostArch))) {
    const std::string name = file.path().filename();
    if (!name.contains(".so.")) continue;
    copy_file(file, phone.GetHostPath("/bin/" + (name.starts_with("ld-") ? "linker64" : name)));
  }
}

std::string WriteMockBionicAar() {
  std::map<std::string, std::string> entries;
  for (const auto& file : std::filesystem::directory_iterator(GetBuildPath("tests/mock-bionic"))) {
    entries[kHostJniDirectory + file.path().filename().string()] = ReadFileOrEmpty(file.path());
  }
  return WriteZipArchive("bionic.aar", entries);
}

FARM_TEST(AndroidBuilds, CombinedArchivesRunOnTheBionicRunner, "1") {
  const Phone phone(0);
  InstallGlibcAsBionic(phone);
  WriteMockBionicAar();
  const std::string library =
      ReadFileOrEmpty(GetLibPath("packs/litert-" + kHostArch + "/libLiteRt.so"));
  WriteZipArchive("litert-9.8.7.aar",
                  {{kHostJniDirectory + "libLiteRt.so", library},
                   {kOtherJniDirectory + "libLiteRt.so", "for another ABI"}},
                  /*compression_method=*/0);
  const std::string model = GetBuildPath("models/tiny-plain.tflite");
  const std::string suite = farm.Write("suite.toml", "model = '" + model + R"('
runs = 2
launches = 1
[[case]]
runtime-library = ["bionic.aar", "litert-9.8.7.aar"]
library-path = "/system/bin"
[[case]]
)");
  Json results = farm.RunCliJson({"run", suite}).GetResults(2);
  Json& android = results[0];
  ASSERT_EQ(android["status"], "OK") << android;
  EXPECT_EQ(android["runtime"]["name"], "litert");
  EXPECT_EQ(android["runtime"]["version"], "9.8.7");
  EXPECT_EQ(android["runtime"]["build"], "Android, XNNPACK");
  EXPECT_THAT(android["case"]["configuration"].get<std::string>(),
              HasSubstr("library litert-9.8.7.aar + bionic.aar"));
  EXPECT_EQ(results[1]["runtime"]["build"], "Linux glibc, XNNPACK");
  EXPECT_EQ(android["top"], results[1]["top"]);
  EXPECT_THAT(farm.ReadDaemonLog(),
              AllOf(HasSubstr("sent libLiteRt.so"), Not(HasSubstr("sent litert-9.8.7.aar")),
                    Not(HasSubstr("sent libLiteRt.so, 15 bytes"))));
}

FARM_TEST(AndroidBuilds, IncompatibleDevicesAreRejectedAtSubmission, "phone,board") {
  WriteZipArchive("tflite.aar", {{kOtherJniDirectory + "libtensorflowlite_jni.so", "library"}});
  const auto get_error = [&](const Phone& device) {
    const ProcessResult result =
        farm.RunCli({"run", GetBuildPath("models/tiny-plain.tflite"), "--runtime-library",
                     "tflite.aar", "--on", device.serial()});
    EXPECT_EQ(result.exit_code, 2) << result;
    return result.err;
  };
  EXPECT_THAT(get_error(Phone(0)), AllOf(HasSubstr("tflite.aar has tflite only for"),
                                         HasSubstr("this device is " + kHostArch)));
  EXPECT_THAT(get_error(Phone(1)),
              HasSubstr("tflite.aar is an Android build, and this device runs Virtual Linux 1"));
}

FARM_TEST(AndroidBuilds, LoaderErrorNamesTheFile, "1") {
  // Like Android's loader, this one reports the program by its real path.
  farm.Write(
      "pack/pack.json",
      Json{{"runtime", "custom"}, {"arch", kHostArch}, {"command", {"sh", "./loader"}}}.dump());
  farm.Write("pack/libmine.so", "library");
  farm.Write("pack/loader", "echo \"needed by $(readlink libmine.so) in namespace\" >&2; exit 1");
  const ProcessResult result =
      farm.RunCliJson({"run", GetBuildPath("models/tiny-plain.tflite"), "--pack", "pack"});
  EXPECT_THAT(result.GetOnlyResult()["error"].get<std::string>(),
              HasSubstr("needed by libmine.so in namespace"));
}

FARM_TEST(AgentLog, IsNotInheritedByCommands, "1") {
  const ProcessResult result = farm.RunCliChecked({"exec", "--", "ls", "-l", "/proc/self/fd/"});
  EXPECT_THAT(result.GetOnlyResult()["stdout"].get<std::string>(),
              AllOf(HasSubstr("pipe:"), Not(HasSubstr("agent.log"))));
}

}  // namespace
}  // namespace paddock::testing::android_build
