#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tests/e2e/harness/process.h"

namespace paddock::testing {

// Direct access to one virtual device, bypassing the product.
class Phone {
 public:
  explicit Phone(int index);

  const std::string& serial() const { return serial_; }

  // Returns the host path of a device file under /data, /var or /sys.
  std::filesystem::path GetHostPath(const std::string& device_path) const;
  std::string Read(const std::string& device_path) const {
    return ReadFileOrEmpty(GetHostPath(device_path));
  }
  // Overwrites the existing inode, so that an open sysfs descriptor reads the new content.
  void Write(const std::string& device_path, const std::string& content) const;

  // Call before the agent starts. By default each device has a unique model name.
  void SetModel(const std::string& model) const;

  // Installs a shell script in the device's PATH as a stub for an Android program.
  void AddProgram(const std::string& name, const std::string& script) const;

  ProcessResult RunShell(const std::string& script) const;

  // Returns the pids, in the farm's namespace, of processes whose command line contains `pattern`.
  std::vector<pid_t> FindProcesses(const std::string& pattern) const;
  // Waits for a matching process and returns the lowest pid.
  pid_t WaitForProcess(const std::string& pattern) const;
  void SignalProcess(const std::string& pattern, int signal_number) const;

 private:
  std::string serial_;
  std::filesystem::path directory_;
};

// A shell command that blocks until Unblock() is called, and counts its starts.
class BlockingCommand {
 public:
  explicit BlockingCommand(const Phone& phone) : phone_(phone) {}

  // Returns the script for `sh -c`. It prints "passed" before it exits.
  static std::string GetScript();

  void WaitUntilStarted() const;
  void Unblock() const;
  size_t GetStartCount() const;
  bool IsRunning() const;

 private:
  Phone phone_;
};

}  // namespace paddock::testing
