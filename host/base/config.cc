#include "host/base/config.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <variant>

#include "common/base/files.h"
#include "host/base/address.h"
#include "host/base/duration.h"
#include "host/base/option_parser.h"
#include "host/base/toml_document.h"

namespace paddock {
namespace {

using Seconds = std::chrono::seconds;
using StringList = std::vector<std::string>;

struct ConfigKey {
  std::string name;
  const char* placeholder;  // the value's name in the usage text; empty for a flag
  const char* help;
  std::variant<std::string Config::*, StringList Config::*, bool Config::*, uint32_t Config::*,
               Seconds Config::*, std::optional<Seconds> Config::*>
      field;
  const char* environment_variable = nullptr;
  bool is_path = false;  // if relative, resolved against the configuration file's directory
};

const std::vector<ConfigKey>& GetConfigKeys() {
  static const std::vector<ConfigKey> keys = {
      {"store", "URL", "postgresql://..., or an SQLite file", &Config::store, "PADDOCK_STORE",
       true},
      {"artifacts", "LOCATION", "a directory or s3://BUCKET/PREFIX that stores users' files",
       &Config::artifacts, "PADDOCK_ARTIFACTS", true},
      {"listen", "HOST:PORT", "serve gRPC on this address; clients need a token", &Config::listen},
      {"http", "HOST:PORT", "serve the JSON API and the dashboard on this address", &Config::http},
      {"tls-cert", "FILE", "PEM certificate; required for a non-loopback address",
       &Config::tls_cert, nullptr, true},
      {"tls-key", "FILE", "PEM private key", &Config::tls_key, nullptr, true},
      {"allow-local", "", "allow jobs to run on the daemon's host", &Config::allow_local},
      {"connect", "HOST:PORT", "keep this TCP device connected; repeatable", &Config::connect},
      {"exclude", "SERIAL", "never access this device; repeatable", &Config::exclude},
      {"return-time", "DURATION", "timeout for a device or a host to reconnect (2m)",
       &Config::reconnect_timeout, "PADDOCK_DEVICE_RETURN_S"},
      {"probe-every", "DURATION",
       "interval between probes of idle devices (24h if shared; 0: never)",
       &Config::probe_interval},
      {"keep-raw-days", "N", "delete iterations and samples after N days (0: never)",
       &Config::raw_retention_days},
      {"keep-files-days", "N", "delete files that are unused for N days (0: never)",
       &Config::file_retention_days}};
  return keys;
}

absl::Status ParseSetting(const std::string& text, std::string* field) {
  *field = text;
  return absl::OkStatus();
}
absl::Status ParseSetting(const std::string& text, StringList* field) {
  field->push_back(text);
  return absl::OkStatus();
}
absl::Status ParseSetting(const std::string& text, bool* field) {
  return absl::SimpleAtob(text, field)
             ? absl::OkStatus()
             : absl::InvalidArgumentError(fmt::format("\"{}\" must be true or false", text));
}
absl::Status ParseSetting(const std::string& text, uint32_t* field) {
  return absl::SimpleAtoi(text, field) ? absl::OkStatus()
                                       : absl::InvalidArgumentError(fmt::format(
                                             "\"{}\" must be a non-negative integer", text));
}
absl::Status ParseSetting(const std::string& text, Seconds* field) {
  constexpr double kMaxDurationSeconds = 366.0 * 24 * 3600;
  absl::StatusOr<double> seconds = ParseSeconds(text);
  // A setting may omit a final "s", as in "1m30".
  if (!seconds.ok() && !text.contains(' ')) seconds = ParseSeconds(text + "s");
  if (!seconds.ok() || *seconds < 0 || *seconds > kMaxDurationSeconds) {
    return absl::InvalidArgumentError(fmt::format(
        "\"{}\" must be a duration of at most 366 days, such as 90s, 10m or 24h", text));
  }
  *field = Seconds(static_cast<int64_t>(std::ceil(*seconds)));
  return absl::OkStatus();
}
absl::Status ParseSetting(const std::string& text, std::optional<Seconds>* field) {
  return ParseSetting(text, &field->emplace());
}

absl::Status MakeUnknownSettingError() {
  const auto append_key_name = [](std::string* text, const ConfigKey& key) { *text += key.name; };
  return absl::InvalidArgumentError("unknown setting: use one of " +
                                    absl::StrJoin(GetConfigKeys(), ", ", append_key_name));
}

absl::StatusOr<const ConfigKey*> FindConfigKey(std::string name) {
  absl::AsciiStrToLower(&name);
  std::ranges::replace(name, '_', '-');
  const auto key = std::ranges::find(GetConfigKeys(), name, &ConfigKey::name);
  if (key != GetConfigKeys().end()) return &*key;
  return MakeUnknownSettingError();
}

absl::Status ApplySetting(const ConfigKey& key, const std::string& text, Config* config) {
  const std::string trimmed(absl::StripAsciiWhitespace(text));
  return std::visit([&](auto field) { return ParseSetting(trimmed, &(config->*field)); },
                    key.field);
}

absl::Status ApplyFileSetting(const std::string& name, const toml::node& node,
                              const std::filesystem::path& directory, Config* config) {
  ASSIGN_OR_RETURN(const ConfigKey* key, FindConfigKey(name));
  if (const toml::array* list = node.as_array();
      list != nullptr && std::holds_alternative<StringList Config::*>(key->field)) {
    for (const toml::node& item : *list)
      RETURN_IF_ERROR(ApplyFileSetting(name, item, directory, config));
    return absl::OkStatus();
  }
  if (node.is_boolean()) return ApplySetting(*key, node.value_or(false) ? "true" : "false", config);
  if (node.is_integer())
    return ApplySetting(*key, std::to_string(node.value_or<int64_t>(0)), config);
  if (!node.is_string())
    return absl::InvalidArgumentError("the value must be one boolean, integer or quoted string");
  const std::string text(absl::StripAsciiWhitespace(node.value_or<std::string>("")));
  const bool is_path = key->is_path && !text.empty() && !text.contains("://");
  return ApplySetting(*key, is_path ? (directory / text).string() : text, config);
}

absl::Status ReadConfigFile(const std::filesystem::path& path, Config* config) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, 1 << 20));
  ASSIGN_OR_RETURN(const toml::table document, ParseTomlDocument(text, path));
  for (const auto& [name, node] : document) {
    RETURN_IF_ERROR(
        WithContext(fmt::format("{}:{}: {}", path.string(), name.source().begin.line, name.str()),
                    ApplyFileSetting(std::string(name.str()), node, path.parent_path(), config)));
  }
  return absl::OkStatus();
}

// Rewrites "--NAME=" as "--NAME" and "". Otherwise CLI11 would use the next argument as the value.
StringList SeparateEmptyValues(const StringList& arguments) {
  StringList separated;
  for (const std::string& argument : arguments) {
    if (argument.starts_with("--") && argument.find('=') == argument.size() - 1) {
      separated.push_back(argument.substr(0, argument.size() - 1));
      separated.emplace_back();
    } else {
      separated.push_back(argument);
    }
  }
  return separated;
}

absl::StatusOr<ParsedOptions> ParseDaemonOptions(const StringList& arguments) {
  std::vector<OptionSyntax> syntax = {
      {.name = "auto", .is_flag = true}, {.name = "config"}, {.name = "backup"}};
  for (const ConfigKey& key : GetConfigKeys()) {
    syntax.push_back({.name = key.name,
                      .is_flag = std::holds_alternative<bool Config::*>(key.field),
                      .accepts_name_variants = true});
  }
  ASSIGN_OR_RETURN(ParsedOptions parsed, ParseLongOptions(syntax, SeparateEmptyValues(arguments)));
  if (!parsed.unmatched_arguments.empty()) {
    const std::string& argument = parsed.unmatched_arguments.front();
    if (argument.starts_with("--")) {
      return WithContext(argument.substr(0, argument.find('=')), MakeUnknownSettingError());
    }
    return absl::InvalidArgumentError(
        fmt::format("unexpected argument \"{}\": see paddockd --help", argument));
  }
  for (const char* name : {"config", "backup"}) {
    RETURN_IF_ERROR(CheckOptionNotRepeated(name, parsed.values_by_name[name]));
  }
  return parsed;
}

absl::Status ValidateConfig(Config* config) {
  if (config->store.contains("://") && !config->is_multi_host()) {
    return absl::InvalidArgumentError(
        "store must be a postgresql:// URL or the path of an SQLite file");
  }
  if (config->artifacts.contains("://") && !config->artifacts.starts_with("s3://")) {
    return absl::InvalidArgumentError(
        "artifacts must be s3://BUCKET/PREFIX or the path of a directory");
  }
  if (config->tls_cert.empty() != config->tls_key.empty()) {
    return absl::InvalidArgumentError("set both tls-cert and tls-key, or neither");
  }
  for (const std::string& text : {config->listen, config->http}) {
    if (text.empty()) continue;
    ASSIGN_OR_RETURN(const Address address, Address::Parse(text));
    if (address.IsLoopback() || !config->tls_cert.empty()) continue;
    return absl::InvalidArgumentError(
        text + " is not a loopback address, so tokens need TLS: set tls-cert and tls-key");
  }
  for (std::string& device : config->connect) {
    if (!device.contains(':')) device += ":5555";  // adb lists the default port explicitly
    RETURN_IF_ERROR(WithContext("connect", Address::Parse(device).status()));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Config> Config::Load(const StringList& arguments,
                                    const std::filesystem::path& default_file) {
  ASSIGN_OR_RETURN(ParsedOptions parsed, ParseDaemonOptions(arguments));
  auto& options = parsed.values_by_name;
  Config config;
  config.is_auto_started = options.contains("auto");
  if (!options["backup"].empty()) config.backup = options["backup"].front();
  std::error_code error;
  if (!options["config"].empty()) {
    RETURN_IF_ERROR(ReadConfigFile(options["config"].front(), &config));
  } else if (exists(default_file, error)) {
    RETURN_IF_ERROR(ReadConfigFile(default_file, &config));
  }
  for (const ConfigKey& key : GetConfigKeys()) {
    const char* value =
        key.environment_variable == nullptr ? nullptr : std::getenv(key.environment_variable);
    if (value == nullptr || *value == '\0') continue;
    RETURN_IF_ERROR(WithContext(key.environment_variable, ApplySetting(key, value, &config)));
  }
  for (const ConfigKey& key : GetConfigKeys()) {
    for (const std::string& value : options[key.name]) {
      RETURN_IF_ERROR(WithContext("--" + key.name, ApplySetting(key, value, &config)));
    }
  }
  RETURN_IF_ERROR(ValidateConfig(&config));
  return config;
}

std::string Config::FormatUsage() {
  std::string text =
      "Paddock's daemon. paddock starts one automatically if none is running.\n\n"
      "Usage: paddockd [OPTION]...\n\nOptions:\n";
  const auto add_option = [&](const std::string& name, const char* value, const std::string& help) {
    text += fmt::format("  {:<24}{}\n", fmt::format("--{} {}", name, value), help);
  };
  for (const ConfigKey& key : GetConfigKeys()) {
    add_option(key.name, key.placeholder,
               key.environment_variable == nullptr
                   ? key.help
                   : fmt::format("{}; or ${}", key.help, key.environment_variable));
  }
  add_option("config", "FILE",
             "the settings above, in TOML (default: $PADDOCK_HOME/paddockd.toml)");
  add_option("backup", "DIRECTORY",
             "copy the store and the files to DIRECTORY, then exit; a daemon may be running");
  add_option("auto", "", "set by paddock: log to paddockd.log, and exit after 30 idle minutes");
  add_option("version", "", "print the version");
  return text;
}

}  // namespace paddock
