#include <array>

#include "host/domain/pack_manifest.h"
#include "host/suite/local_files.h"
#include "host/suite/options/option_values.h"
#include "host/suite/options/runtime_library.h"

namespace paddock::cli::options {
namespace {

absl::Status ApplyPack(const Value& value, Case& spec) {
  const std::filesystem::path directory = value.directory / value.text;
  RETURN_IF_ERROR(GetCanonicalDirectory(directory).status());
  absl::StatusOr<PackManifest> manifest = ReadPackManifest(directory);
  if (!manifest.ok()) return absl::InvalidArgumentError(GetMessage(manifest.status()));
  Pack& pack = *spec.mutable_pack() = std::move(manifest->pack);
  if (pack.runtime().empty() || pack.abi().empty()) {
    return absl::InvalidArgumentError((directory / "pack.json").string() +
                                      " must define \"runtime\" and \"arch\"");
  }
  *pack.mutable_origin() = FindFileOrigin(value.directory, value.text, FileRole::kPack);
  for (const std::filesystem::path& path : manifest->files) {
    RETURN_IF_ERROR(value.local_case.SetFile(pack.add_files(), path, EmptyFilePolicy::kAllowed));
  }
  return absl::OkStatus();
}

}  // namespace

OptionGroup GetBuildOptions() {
  static constexpr auto kOptions = std::to_array<CaseOption>({
      {"runtime-library", kSweeps, kModel, "FILE",
       "a build of the runtime: an .aar or a .so; repeat it to sweep or to add dependencies",
       ApplyRuntimeLibrary},
      {"pack", kSweeps, kModel, "DIR",
       "a runner and its libraries, with a pack.json; repeat it to sweep", ApplyPack},
      {"library", kRepeats, kModelOrCommand, "FILE",
       "add this file to the library and DSP search paths; repeatable",
       ApplyBuildFile<&Case::add_libraries>},
      {"library-path", kRepeats, kModelOrCommand, "DIR",
       "directory on the device to search for libraries; repeatable",
       ApplyText<&Case::add_library_paths>},
      {"dsp-path", kRepeats, kModelOrCommand, "DIR",
       "directory on the device to search for DSP libraries; repeatable",
       ApplyText<&Case::add_dsp_paths>},
      {"tool", kSingle, kModel, "PROGRAM",
       "run the model with this vendor benchmark tool; --runtime identifies it",
       ApplyBuildFile<&Case::mutable_tool>},
      {"tool-arg", kRepeats, kModel, "ARGUMENT",
       "extra argument for --tool, which may start with a dash; repeatable",
       ApplyText<&Case::add_tool_arguments>},
  });
  return {"Custom builds and vendor tools", kOptions};
}

}  // namespace paddock::cli::options
