#include "host/domain/pack_manifest.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "common/base/files.h"
#include "common/base/text.h"

namespace paddock {

bool HasPackManifest(const std::filesystem::path& directory) {
  std::error_code ignored;
  return is_regular_file(directory / "pack.json", ignored);
}

absl::StatusOr<PackManifest> ReadPackManifest(const std::filesystem::path& directory) {
  const std::filesystem::path path = directory / "pack.json";
  std::error_code ignored;
  if (!HasPackManifest(directory)) {
    return absl::NotFoundError(directory.string() + " is not a pack: it has no pack.json");
  }
  constexpr size_t kMaxManifestBytes = 256 << 10;
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxManifestBytes));
  const auto make_invalid_error = [&](std::string_view cause) {
    return absl::FailedPreconditionError(
        fmt::format("{} is invalid: {}", path.string(), SanitizeUtf8(cause)));
  };
  PackManifest manifest;
  Pack& pack = manifest.pack;
  try {
    const auto json = nlohmann::json::parse(text);
    static const std::set<std::string> known_keys = {"arch",    "command", "env",
                                                     "library", "runtime", "version"};
    for (const auto& item : json.items()) {
      if (known_keys.contains(item.key())) continue;
      return make_invalid_error(
          fmt::format("unknown key \"{}\": use {}", item.key(), absl::StrJoin(known_keys, ", ")));
    }
    for (const auto& argument : json.at("command")) pack.add_command(argument.get<std::string>());
    const auto variables = json.value("env", std::map<std::string, std::string>());
    for (const auto& [name, value] : variables) {
      pack.add_environment(fmt::format("{}={}", name, value));
    }
    pack.set_runtime(json.value("runtime", ""));
    pack.set_abi(absl::AsciiStrToLower(json.value("arch", "")));
    manifest.library = json.value("library", "");
    manifest.version = json.value("version", "");
  } catch (const nlohmann::json::exception& error) {
    return make_invalid_error(error.what());
  }
  if (pack.command().empty()) return make_invalid_error("its command is empty");
  for (const std::string& name : ListDirectory(directory)) {
    if (name == "pack.json" || !is_regular_file(directory / name, ignored)) continue;
    if (SanitizeUtf8(name) != name) {
      return make_invalid_error("the file name " + name + " is not valid UTF-8");
    }
    manifest.files.push_back(directory / name);
  }
  std::ranges::sort(manifest.files);
  return manifest;
}

}  // namespace paddock
