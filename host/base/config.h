// The daemon's configuration. docs/lab.md lists the settings.
#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "common/base/status.h"

namespace paddock {

struct Config {
  // Precedence, highest first: command-line option, environment variable, configuration file.
  static absl::StatusOr<Config> Load(const std::vector<std::string>& arguments,
                                     const std::filesystem::path& default_file);
  static std::string FormatUsage();

  bool is_multi_host() const {
    return store.starts_with("postgresql://") || store.starts_with("postgres://");
  }
  // Whether users other than the daemon's owner can submit jobs.
  bool is_shared() const { return is_multi_host() || !listen.empty() || !http.empty(); }
  bool allows_local_device() const { return allow_local || !is_shared(); }

  std::string store;
  std::string artifacts;
  std::string listen;
  std::string http;
  std::string tls_cert;
  std::string tls_key;
  bool allow_local = false;
  std::vector<std::string> connect;
  std::vector<std::string> exclude;
  // How long a device or a host can be offline before its tasks fail over.
  std::chrono::seconds reconnect_timeout{120};
  std::optional<std::chrono::seconds> probe_interval;
  uint32_t raw_retention_days = 0;
  uint32_t file_retention_days = 0;

  bool is_auto_started = false;
  std::string backup;
};

}  // namespace paddock
