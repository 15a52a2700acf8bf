// Debian sid's `traced` and `traced_probes` on private sockets, with tests/rig/power_hal.cc as
// their hardware.
#pragma once

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>

#include "common/base/files.h"
#include "tests/e2e/harness/process.h"

namespace paddock::testing {

class PerfettoService {
 public:
  // Creates the sockets, the HAL's file and a copy of `perfetto` in `directory`.
  PerfettoService(const std::filesystem::path& directory, const std::string& hal_values)
      : directory_(directory) {
    const ProcessResult prepared = RunProcess({PADDOCK_SOURCE_DIR "/tests/rig/prepare-perfetto"});
    if (prepared.exit_code != 0) throw std::runtime_error(prepared.err);
    root_ = std::string(absl::StripAsciiWhitespace(prepared.out));
    CopyClientAndLibraries();
    SetHalValues(hal_values);
    traced_.emplace(BuildCommand(root_ / "usr/sbin/traced"));
    WaitUntil("traced listens", [&] { return std::filesystem::exists(directory_ / "producer"); });
    traced_probes_.emplace(BuildCommand(root_ / "usr/sbin/traced_probes"));
    WaitUntil("traced_probes registers android.power", [&] {
      return RunProcess(Concatenate(BuildCommand(directory_ / "perfetto-client"), {"--query"}))
          .out.contains("android.power");
    });
  }

  void SetHalValues(const std::string& values) const {
    ReplaceFile(directory_ / "hal", values).IgnoreError();
  }

  // Returns a shell command that runs `perfetto`, where the directory has the path `client_path`.
  static std::string GetClientScript(const std::string& client_path) {
    return fmt::format(
        "export PERFETTO_CONSUMER_SOCK_NAME={0}/consumer LD_PRELOAD=\n"
        "exec {0}/loader --library-path {0} {0}/perfetto-client \"$@\"",
        client_path);
  }

 private:
  // The programs need sid's glibc, and a virtual phone cannot read the rig's cache.
  void CopyClientAndLibraries() const {
    namespace fs = std::filesystem;
    fs::create_directories(directory_);
    fs::copy_file(root_ / "usr/bin/perfetto", directory_ / "perfetto-client");
    for (const fs::path& parent : fs::directory_iterator(root_ / "usr/lib")) {
      if (!parent.string().contains("-linux-gnu")) continue;
      for (const fs::path& file : fs::directory_iterator(parent)) {
        if (file.filename().string().starts_with("ld-linux")) {
          fs::copy_file(file, directory_ / "loader");
        }
      }
      for (const char* name : {"libc.so.6", "libm.so.6", "libgcc_s.so.1", "libstdc++.so.6"}) {
        fs::copy_file(parent / name, directory_ / name);
      }
    }
  }

  StringList BuildCommand(const std::filesystem::path& program) const {
    const std::string directory = directory_.string();
    return {"env",
            "PERFETTO_CONSUMER_SOCK_NAME=" + directory + "/consumer",
            "PERFETTO_PRODUCER_SOCK_NAME=" + directory + "/producer",
            "PERFETTO_ENABLE_ANDROID_INTERNAL_LIB=1",
            "POWER_HAL_FILE=" + directory + "/hal",
            directory + "/loader",
            "--library-path",
            fmt::format("{}:{}/usr/lib/perfetto:{}/tests/power-hal", directory, root_.string(),
                        PADDOCK_BUILD_DIR),
            program.string()};
  }

  const std::filesystem::path directory_;
  std::filesystem::path root_;
  std::optional<Process> traced_;
  std::optional<Process> traced_probes_;
};

}  // namespace paddock::testing
