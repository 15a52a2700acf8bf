#include "tests/kernel/guest.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/core.h>

#include <iostream>
#include <stdexcept>

namespace paddock::testing {
namespace {

std::string GetCheckedOutput(const std::string& description, const ProcessResult& outcome) {
  if (outcome.exit_code != 0) {
    throw std::runtime_error(description + ": " + ::testing::PrintToString(outcome));
  }
  return std::string(absl::StripTrailingAsciiWhitespace(outcome.out));
}

// The guest cannot open connections. It is reachable only through a port on the farm's loopback.
StringList BuildQemuCommand(const std::string& address, const std::string& console_path,
                            int perf_event_paranoid) {
  const std::string image = GetCheckedOutput(
      "preparing the guest", RunProcess({PADDOCK_SOURCE_DIR "/tests/kernel/prepare"}));
  StringList command = {"qemu-system-aarch64", "-nodefaults", "-no-reboot"};
  const std::vector<std::pair<std::string, std::string>> options = {
      {"-machine", "virt"},
      {"-accel", "tcg"},
      {"-cpu", "cortex-a72"},
      {"-smp", "8"},
      {"-m", "1G"},
      {"-display", "none"},
      {"-serial", "file:" + console_path},
      {"-kernel", image + "/kernel"},
      {"-initrd", image + "/initramfs"},
      {"-append", fmt::format("console=ttyAMA0 quiet panic=-1 cryptomgr.notests "
                              "sysctl.kernel.perf_event_paranoid={}",
                              perf_event_paranoid)},
      {"-netdev", fmt::format("user,id=net,restrict=on,ipv6=off,hostfwd=tcp:{}-:5555", address)},
      {"-device", "virtio-net-device,netdev=net"}};
  for (const auto& [name, value] : options) command.insert(command.end(), {name, value});
  return command;
}

}  // namespace

Guest::Guest(Farm& farm, int perf_event_paranoid)
    : serial_("127.0.0.1:6000"),
      console_path_(farm.Write("console.log", "")),
      qemu_(BuildQemuCommand(serial_, console_path_, perf_event_paranoid)) {
  try {
    // Before adbd listens, qemu accepts connections but never responds.
    WaitUntil("the guest has booted", [&] {
      return absl::StrContains(ReadFileOrEmpty(console_path_), "start-adbd: listening");
    });
    GetCheckedOutput("adb connect", RunProcess({"adb", "connect", serial_}));
    // On a busy machine the emulated agent can miss the daemon's first deadline.
    WaitUntil("the guest is ready",
              [&] { return absl::StrContains(farm.RunCliJson({"devices"}).out, R"("READY")"); });
  } catch (const std::exception& error) {
    throw std::runtime_error(fmt::format("{}\n{}", error.what(), ReadFileOrEmpty(console_path_)));
  }
}

Guest::~Guest() {
  if (::testing::Test::HasFailure() || std::uncaught_exceptions() > 0) {
    std::cout << "Guest console:\n" << ReadFileOrEmpty(console_path_);
  }
}

ProcessResult Guest::TryRunShell(const std::string& script) const {
  return RunProcess({"adb", "-s", serial_, "shell", "set -e; " + script});
}

std::string Guest::RunShell(const std::string& script) const {
  return GetCheckedOutput(script, TryRunShell(script));
}

void Guest::WaitUntilTrue(const std::string& script) const {
  WaitUntil(script, [&] { return TryRunShell(script).exit_code == 0; });
}

void Guest::SetOnline(int cpu, bool online) const {
  RunShell(fmt::format("echo {:d} >/sys/devices/system/cpu/cpu{}/online", online, cpu));
}

}  // namespace paddock::testing
