#include "host/jobs/key_assignment.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "common/base/text.h"
#include "host/domain/case_key.h"
#include "host/store/file_prefixes.h"

namespace paddock {
namespace {

// A PostgreSQL index entry is limited to about 2,700 bytes.
constexpr size_t kMaxOriginBytes = 1000;
constexpr size_t kMaxInputLabelBytes = 300;
constexpr size_t kMaxPrefixNotes = 5;

using PrefixesByName = std::map<std::string, std::map<FileVersion, std::string>>;
using PrefixLookup = std::function<std::string(const KeyFile&)>;

FileVersion GetFileVersion(const KeyFile& file) {
  return {file.origin->directory(), file.origin->is_root(), file.content_digest};
}

absl::Status CheckOrigins(const Case& spec) {
  for (const KeyFile& file : ListKeyFiles(spec)) {
    if (file.origin == nullptr) continue;
    const std::string& directory = file.origin->directory();
    if (directory.empty() || directory.size() > kMaxOriginBytes || directory.contains('\0')) {
      return absl::InvalidArgumentError(
          fmt::format("origin.directory of {} has {} bytes; it must have 1 to {}, and no NUL",
                      file.name, directory.size(), kMaxOriginBytes));
    }
  }
  return spec.has_base() ? CheckOrigins(spec.base()) : absl::OkStatus();
}

absl::StatusOr<PrefixesByName> AssignPrefixes(Store& store, const NewJob& job) {
  PrefixesByName prefixes;
  for (const Case& spec : job.cases) {
    RETURN_IF_ERROR(CheckOrigins(spec));
    for (const KeyFile& file : ListKeyFiles(spec)) {
      if (file.origin != nullptr) prefixes[file.name].try_emplace(GetFileVersion(file));
    }
  }
  for (auto& [name, by_version] : prefixes) {
    ASSIGN_OR_RETURN(
        const std::vector<std::string> assigned_prefixes,
        AssignFilePrefixes(store, job.project, name,
                           by_version | std::views::keys | std::ranges::to<std::vector>()));
    std::ranges::copy(assigned_prefixes, (by_version | std::views::values).begin());
  }
  return prefixes;
}

absl::Status SetCaseKey(const PrefixLookup& get_prefix, const FileHeadReader& read_head,
                        Case* spec) {
  std::vector<std::optional<Shape>> shapes;
  for (const Input& input : spec->inputs()) {
    ASSIGN_OR_RETURN(const std::string head, read_head(input.file()));
    shapes.push_back(ParseNpyShape(head));
  }
  *spec->mutable_key() =
      BuildCaseKey(*spec, {get_prefix, [&](int index) { return shapes[index]; }});
  spec->set_name(spec->key().name());
  spec->clear_configuration();
  return absl::OkStatus();
}

// BASE's result is not added to any series, so its prefix only has to distinguish BASE from NEW.
std::string GetBasePrefix(const KeyFile& base_file, const Case& next,
                          const PrefixLookup& get_prefix) {
  const std::vector<KeyFile> next_files = ListKeyFiles(next);
  const auto next_file = std::ranges::find(next_files, base_file.name, &KeyFile::name);
  if (base_file.origin == nullptr || next_file == next_files.end()) return "";
  const bool is_same_origin = next_file->origin != nullptr &&
                              (next_file->origin->directory() == base_file.origin->directory() ||
                               (next_file->origin->is_root() && base_file.origin->is_root()));
  return is_same_origin ? get_prefix(*next_file) : base_file.origin->directory();
}

// "net.onnx" and "net.ort" have the same stem and runtime, so their case names include the
// extensions.
void KeepDistinctExtensions(std::vector<Case>& cases) {
  std::map<std::pair<std::string, std::string>, std::set<std::string>> file_names;
  const auto has_default_name = [](const Case& spec) {
    return spec.has_model() && spec.name() == GetDefaultCaseName(spec);
  };
  for (const Case& spec : cases | std::views::filter(has_default_name)) {
    file_names[{spec.name(), spec.runtime()}].insert(spec.model().name());
  }
  for (Case& spec : cases) {
    if (has_default_name(spec) && file_names[{spec.name(), spec.runtime()}].size() > 1) {
      spec.set_name(spec.model().name());
    }
  }
}

// Input values can affect how much work a model does, so the case key has a label for the input
// files. As with directory prefixes, a case's first set of input files has no label, and any other
// set is labeled with its file names.
absl::Status AssignInputLabels(Store& store, NewJob* job) {
  std::map<std::string, std::map<FileVersion, std::vector<Case*>>> groups;
  for (Case& spec : job->cases) {
    if (spec.inputs().empty()) continue;
    const std::string names =
        absl::StrJoin(spec.inputs(), " ",
                      [](std::string* text, const Input& input) { *text += input.file().name(); });
    const FileVersion version{SanitizeUtf8(names.substr(0, kMaxInputLabelBytes)), false,
                              ComputeInputDigest(spec)};
    groups[fmt::format("inputs/{}{}/{}", FormatShapes(spec.key().requested_shapes()),
                       SerializeInputOptions(spec.key()), spec.name())][version]
        .push_back(&spec);
  }
  for (const auto& [name, cases_by_version] : groups) {
    ASSIGN_OR_RETURN(
        const std::vector<std::string> labels,
        AssignFilePrefixes(store, job->project, name,
                           cases_by_version | std::views::keys | std::ranges::to<std::vector>()));
    for (const auto& [label, cases] :
         std::views::zip(labels, cases_by_version | std::views::values)) {
      for (Case* spec : cases) {
        spec->mutable_key()->mutable_configuration()->set_inputs(label);
        if (!spec->has_base() || ComputeInputDigest(spec->base()) != ComputeInputDigest(*spec))
          continue;
        spec->mutable_base()->mutable_key()->mutable_configuration()->set_inputs(label);
      }
    }
  }
  return absl::OkStatus();
}

bool HaveSameProgramAndInputs(const Case& a, const Case& b) {
  const bool have_inputs = !a.inputs().empty() && !b.inputs().empty();
  return ComputeProgramDigest(a) == ComputeProgramDigest(b) &&
         (!have_inputs || ComputeInputDigest(a) == ComputeInputDigest(b));
}

std::string DescribeProgram(const Case& spec, size_t index) {
  return fmt::format("case {} ({})", index + 1,
                     spec.has_model() ? fmt::format("{}, SHA-256 {}", spec.model().name(),
                                                    spec.model().sha256().substr(0, 8))
                                      : GetDefaultCaseName(spec));
}

absl::Status CheckKeysAreDistinct(const std::vector<Case>& cases) {
  std::map<std::string, size_t> first_indexes;
  for (size_t index = 0; index < cases.size(); ++index) {
    const Case& spec = cases[index];
    const auto [first, is_new] = first_indexes.try_emplace(
        SerializeIdentity(spec.key()) + SerializeInputOptions(spec.key()), index);
    if (is_new || HaveSameProgramAndInputs(cases[first->second], spec)) continue;
    return absl::InvalidArgumentError(fmt::format(
        "{} and {} differ in their files or commands, but both are named \"{}\" and have the "
        "configuration \"{}\": give each its own name",
        DescribeProgram(cases[first->second], first->second), DescribeProgram(spec, index),
        spec.name(), FormatConfiguration(spec.key())));
  }
  return absl::OkStatus();
}

// Adds a note that explains a case's directory prefix, if the job has only one file with that name.
// The reason for the prefix is then not evident from the job itself.
void AddPrefixNotes(const PrefixesByName& prefixes, NewJob* job) {
  for (const Case& spec : job->cases) {
    if (!spec.model().has_origin() || job->notes.size() == kMaxPrefixNotes) continue;
    const auto& by_version = prefixes.at(spec.model().name());
    if (by_version.size() > 1 || by_version.begin()->second.empty()) continue;
    const std::string note = fmt::format(
        "the case is named \"{}\" because this project also has a {} in another directory; "
        "--case-name, or name in a suite, overrides that",
        spec.name(), spec.model().name());
    if (!std::ranges::contains(job->notes, note)) job->notes.push_back(note);
  }
}

}  // namespace

absl::Status AssignCaseKeys(Store& store, const FileHeadReader& read_head, NewJob* job) {
  ASSIGN_OR_RETURN(const PrefixesByName prefixes, AssignPrefixes(store, *job));
  const PrefixLookup get_prefix = [&](const KeyFile& file) {
    return file.origin == nullptr ? "" : prefixes.at(file.name).at(GetFileVersion(file));
  };
  KeepDistinctExtensions(job->cases);
  for (Case& spec : job->cases) {
    RETURN_IF_ERROR(SetCaseKey(get_prefix, read_head, &spec));
    if (!spec.has_base()) continue;
    RETURN_IF_ERROR(
        SetCaseKey([&](const KeyFile& file) { return GetBasePrefix(file, spec, get_prefix); },
                   read_head, spec.mutable_base()));
  }
  RETURN_IF_ERROR(AssignInputLabels(store, job));
  AddPrefixNotes(prefixes, job);
  return CheckKeysAreDistinct(job->cases);
}

}  // namespace paddock
