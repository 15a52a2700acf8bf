#include "host/suite/file_origin.h"

#include <absl/strings/str_join.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/base/files.h"
#include "common/base/npy_header.h"
#include "common/base/text.h"
#include "common/case/case_files.h"
#include "host/domain/case_key.h"
#include "host/suite/local_files.h"

namespace paddock::cli {
namespace {

using Path = std::filesystem::path;

// Exporters give these file stems to every model, so only the directory identifies the model.
constexpr LazyRE2 kGenericStem = {"(?i)(.*[-_.])?(model|graph|weights)([-_.].*)?|best|last"};
// Directories whose names change with each checkout or CI run.
constexpr LazyRE2 kCheckoutName = {
    "(?i)(checkout|workspace|worktree|clone).*|tmp\\.?\\w{6,}|[0-9a-f]{12,}|"
    "(agent|build|ci|job|pipeline|pr|repo|run|runner|src|work|ws)[-_.]?(\\d[\\d_.-]*|[0-9a-f]{7,}"
    ")"};
constexpr LazyRE2 kVersionName = {"(?i)((v|version|release)[-_.]?)?\\d[\\d_.-]*"};
// Directories that many unrelated projects have.
constexpr LazyRE2 kConventionalName = {
    "(?i)onnx|tflite|litert|models?|snapshots|export(s|ed)?|out(puts?)?|build|dist|bin|lib(64)?|"
    "jni|release|debug|arm64(-v8a)?|aarch64|x86_64|saved_model|weights|train\\d*|checkpoints?|"
    "(fp|bf|float|u?int|q)\\d+|quant(i[sz]ed)?|tiny|small|base|medium|large|v?\\d[\\d_.-]*"};

Path MakeAbsolute(const Path& path) {
  std::error_code error;
  const Path normal = absolute(path.empty() ? "." : path, error).lexically_normal();
  return normal.has_filename() ? normal : normal.parent_path();
}

bool ContainsPath(const Path& ancestor, const Path& path) {
  return std::ranges::mismatch(ancestor, path).in1 == ancestor.end();
}

// Returns the nearest Git checkout that contains `directory`. If there is no checkout and `path` is
// a relative path within `base_directory`, returns `base_directory`. Otherwise returns an empty
// path.
Path FindRoot(const Path& directory, const Path& base_directory, const Path& path) {
  for (Path ancestor = directory; ancestor.has_relative_path(); ancestor = ancestor.parent_path()) {
    if (std::error_code error; exists(ancestor / ".git", error)) return ancestor;
  }
  const Path base = MakeAbsolute(base_directory);
  return path.is_relative() && ContainsPath(base, directory) ? base : Path();
}

}  // namespace

FileOrigin FindFileOrigin(const Path& base_directory, const Path& path, FileRole role) {
  const Path file = MakeAbsolute(base_directory / path);
  const Path root = FindRoot(file.parent_path(), base_directory, path);
  const bool is_model = role == FileRole::kModel;
  const bool has_generic_stem = is_model && RE2::FullMatch(file.stem().string(), *kGenericStem);
  // Ignore a version directory only for a model with a specific file name, whose versions share a
  // series. Versions of a library are different builds, and "v1/model.onnx" and "v2/model.onnx" may
  // be different models.
  const auto is_ignored = [&](const std::string& name) {
    return RE2::FullMatch(name, *kCheckoutName) ||
           (is_model && !has_generic_stem && RE2::FullMatch(name, *kVersionName));
  };

  std::vector<std::string> names;  // innermost first
  bool is_distinctive = false;
  const auto add_name = [&](const std::string& name) {
    names.push_back(name);
    is_distinctive |= !RE2::FullMatch(name, *kConventionalName);
  };
  if (role == FileRole::kPack) add_name(file.filename());
  Path directory = file.parent_path();
  for (; !root.empty() && directory != root; directory = directory.parent_path()) {
    // "mobilenet/v1" and "mobilenet/v2" may be two models of one family.
    const std::string parent_name = directory.parent_path().filename();
    const bool is_family_member = RE2::FullMatch(directory.filename().string(), *kVersionName) &&
                                  directory.parent_path() != root && !is_ignored(parent_name) &&
                                  !RE2::FullMatch(parent_name, *kConventionalName);
    if (is_family_member || !is_ignored(directory.filename())) add_name(directory.filename());
  }
  // Above the root, any directory name may depend on the checkout's location, so use as few names
  // as possible.
  const auto needs_parent = [&] {
    if (has_generic_stem) return !is_distinctive;
    return root.empty() && (is_model ? names.empty() : !is_distinctive);
  };
  for (; needs_parent() && directory.has_relative_path(); directory = directory.parent_path()) {
    if (!is_ignored(directory.filename())) {
      add_name(directory.filename());
    } else if (!has_generic_stem && RE2::FullMatch(directory.filename().string(), *kCheckoutName)) {
      break;
    }
  }

  FileOrigin origin;
  origin.set_is_root(names.empty());
  origin.set_parent(SanitizeUtf8(directory.filename().string()));
  if (names.empty()) names.push_back(directory.has_filename() ? directory.filename() : "root");
  origin.set_directory(SanitizeUtf8(absl::StrJoin(names.rbegin(), names.rend(), "/")));
  return origin;
}

void SeparateEqualOrigins(std::vector<LocalCase>& cases) {
  // Groups the FileOrigins by (file name, origin), then by the local directory of the file or pack.
  std::map<std::pair<std::string, std::string>, std::map<Path, std::vector<FileOrigin*>>> groups;
  const auto add_origin = [&](const std::string& name, const Path& path, FileOrigin* origin) {
    groups[{name, origin->is_root() ? "" : origin->directory()}][MakeAbsolute(path).parent_path()]
        .push_back(origin);
  };
  for (LocalCase& local_case : cases) {
    Case& spec = local_case.spec();
    ForEachMutableFile(spec, [&](FileRef& file) {
      if (file.has_origin())
        add_origin(file.name(), local_case.GetPath(file), file.mutable_origin());
    });
    if (spec.pack().files().empty()) continue;
    add_origin("", local_case.GetPath(spec.pack().files(0)), spec.mutable_pack()->mutable_origin());
  }
  for (auto& [key, origins_by_directory] : groups) {
    if (origins_by_directory.size() < 2) continue;
    // The map is sorted, so a common ancestor of the first and last directories contains them all.
    Path ancestor = origins_by_directory.begin()->first.parent_path();
    while (!ContainsPath(ancestor, origins_by_directory.rbegin()->first)) {
      ancestor = ancestor.parent_path();
    }
    for (auto& [directory, origins] : origins_by_directory) {
      for (FileOrigin* origin : origins) {
        origin->set_directory(SanitizeUtf8(directory.lexically_relative(ancestor).string()));
        origin->set_is_root(false);
      }
    }
  }
}

CaseKey BuildLocalCaseKey(const LocalCase& local_case) {
  return BuildLocalSideKey(local_case, local_case.spec());
}

CaseKey BuildLocalSideKey(const LocalCase& local_case, const Case& spec) {
  const auto get_prefix = [](const KeyFile& file) {
    return file.origin == nullptr || file.origin->is_root() ? "" : file.origin->directory();
  };
  // An unreadable file is not an error here, because the upload reports it.
  const auto get_input_shape = [&](int index) -> std::optional<Shape> {
    const absl::StatusOr<OpenedFile> file =
        OpenLocalFile(local_case.GetPath(spec.inputs(index).file()));
    if (!file.ok()) return std::nullopt;
    return ParseNpyShape(ReadUpTo(file->fd.get(), kMaxNpyHeaderBytes).value_or(""));
  };
  return BuildCaseKey(spec, {get_prefix, get_input_shape});
}

}  // namespace paddock::cli
