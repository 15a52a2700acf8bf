#include "host/jobs/admission.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "common/base/files.h"
#include "common/base/npy_header.h"
#include "common/case/case_files.h"
#include "common/case/cpu_selection.h"
#include "common/case/validation.h"
#include "host/domain/android_build.h"
#include "host/domain/case_key.h"
#include "host/domain/device_class.h"
#include "host/domain/runtimes.h"
#include "host/domain/verdict.h"
#include "host/jobs/baseline_selection.h"
#include "host/jobs/dataset_images.h"
#include "host/jobs/job_options.h"
#include "host/jobs/key_assignment.h"
#include "host/jobs/model_admission.h"
#include "host/model/model_format.h"
#include "host/scheduler/plan_builder.h"

namespace paddock {
namespace {

constexpr size_t kMaxTasksPerRound = 1'000'000;
constexpr size_t kMaxNameBytes = 1000;
constexpr size_t kMaxLabels = 32;

// Caches lookups of one project's files, because a sweep references a file in every case.
class ProjectFiles {
 public:
  ProjectFiles(const Artifacts& artifacts, std::string project)
      : artifacts_(artifacts), project_(std::move(project)) {}

  absl::Status SetFileSize(FileRef* file) {
    std::optional<int64_t>& size_bytes = sizes_by_sha256_[file->sha256()];
    if (!size_bytes) {
      ASSIGN_OR_RETURN(size_bytes, artifacts_.GetFileSize(project_, file->sha256()));
    }
    if (!size_bytes) {
      return absl::FailedPreconditionError(file->name() +
                                           " is not in the artifact store: upload it first");
    }
    file->set_size_bytes(static_cast<double>(*size_bytes));
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> ReadHead(const FileRef& file) {
    if (heads_by_sha256_.contains(file.sha256())) return heads_by_sha256_.at(file.sha256());
    ASSIGN_OR_RETURN(const std::filesystem::path path, artifacts_.Fetch(project_, file));
    ASSIGN_OR_RETURN(const UniqueFd fd, OpenFile(path, O_RDONLY));
    ASSIGN_OR_RETURN(std::string head, ReadUpTo(fd.get(), kMaxNpyHeaderBytes));
    return heads_by_sha256_[file.sha256()] = std::move(head);
  }

  absl::StatusOr<bool> ContainsImage(const FileRef& dataset) {
    const auto [entry, is_new] = contains_image_by_sha256_.try_emplace(dataset.sha256());
    if (is_new) {
      const absl::StatusOr<std::filesystem::path> path = artifacts_.Fetch(project_, dataset);
      entry->second = path.ok() ? ContainsDatasetImage(*path) : path.status();
    }
    return entry->second;
  }

  absl::Status CheckLabels(const FileRef& file) {
    if (!checked_label_sha256s_.insert(file.sha256()).second) return absl::OkStatus();
    return artifacts_.ReadLabels(project_, file).status();
  }

 private:
  const Artifacts& artifacts_;
  const std::string project_;
  std::map<std::string, std::optional<int64_t>> sizes_by_sha256_;
  std::map<std::string, std::string> heads_by_sha256_;
  std::set<std::string> checked_label_sha256s_;
  std::map<std::string, absl::StatusOr<bool>> contains_image_by_sha256_;
};

absl::Status AdmitModel(ProjectFiles& files, Case* spec) {
  if (spec->has_labels()) RETURN_IF_ERROR(files.CheckLabels(spec->labels()));
  spec->set_accelerator(absl::AsciiStrToLower(spec->accelerator()));
  if (spec->accelerator() == "cpu") spec->clear_accelerator();
  spec->set_runtime(absl::AsciiStrToLower(spec->runtime()));
  // A user's pack or vendor tool validates the model format itself.
  if (spec->has_pack() && spec->runtime().empty()) spec->set_runtime(spec->pack().runtime());
  if (spec->has_pack() || spec->has_tool()) return absl::OkStatus();
  static const std::vector<std::string> accelerators = [] {
    std::vector<std::string> names = ListAcceleratorNames();
    std::ranges::sort(names);
    return names;
  }();
  if (!spec->accelerator().empty() && !std::ranges::contains(accelerators, spec->accelerator())) {
    return absl::InvalidArgumentError(
        fmt::format("unknown accelerator \"{}\": use cpu, {}, or a library's path",
                    spec->accelerator(), absl::StrJoin(accelerators, ", ")));
  }
  ASSIGN_OR_RETURN(const std::string head, files.ReadHead(spec->model()));
  ASSIGN_OR_RETURN(std::string runtime,
                   ChooseRuntime(head.substr(0, kModelHeaderBytes), spec->runtime()));
  if (!spec->android_builds().empty()) {
    ASSIGN_OR_RETURN(runtime, ChooseAndroidRuntime(*spec, runtime));
  }
  spec->set_runtime(runtime);
  return absl::OkStatus();
}

absl::Status AdmitSide(ProjectFiles& files, Case* spec) {
  if (spec->probe() &&
      absl::EqualsIgnoreCase(absl::StripAsciiWhitespace(spec->cpus()), "unpinned")) {
    return absl::InvalidArgumentError(
        "cpus is \"unpinned\", but a probe measures each core pinned: select cores, such as --cpus "
        "all");
  }
  if (spec->name().empty()) spec->set_name(GetDefaultCaseName(*spec));
  if (spec->threads() == 0) spec->set_threads(1);
  absl::Status file_status;
  ForEachMutableFile(*spec, [&](FileRef& file) { file_status.Update(files.SetFileSize(&file)); });
  RETURN_IF_ERROR(file_status);
  return spec->has_model() ? AdmitModel(files, spec) : absl::OkStatus();
}

// Moves the stopping rules from both sides to the comparison's options.
void NormalizeCompareOptions(Case* spec) {
  CompareOptions* options = spec->mutable_compare();
  if (!options->has_pairs() && !options->has_budget_s()) {
    if (spec->launches() > 1) options->set_pairs(spec->launches());
    if (spec->has_budget_s()) options->set_budget_s(spec->budget_s());
    if (spec->has_sustain_s()) options->set_pairs(GetSustainedPairCount(*options));
  }
  for (Case* side : GetComparisonSides(*spec)) {
    side->clear_launches();
    side->clear_budget_s();
    side->clear_precision();
  }
}

absl::Status AdmitCase(ProjectFiles& files, Case* spec) {
  if (spec->has_base()) NormalizeCompareOptions(spec);
  RETURN_IF_ERROR(CheckCase(*spec));
  spec->set_timeout_s(GetCaseTimeoutS(*spec));
  if (spec->has_base()) {
    RETURN_IF_ERROR(WithContext("BASE", AdmitSide(files, spec->mutable_base())));
  }
  return AdmitSide(files, spec);
}

// Sets the base of each admitted case that has a baseline. The other cases run without a
// comparison.
absl::Status AddBases(const std::vector<Case>& requested_cases, const Labels& labels, Store* store,
                      ProjectFiles& files, ModelAdmission& models, NewJob* job) {
  std::vector<const Case*> cases;
  cases.reserve(job->cases.size());
  for (const Case& spec : job->cases) cases.push_back(&spec);
  ASSIGN_OR_RETURN(
      const auto baselines,
      SelectBaselines(*store, {.project = job->project, .labels = labels, .reruns = true}, cases));
  for (const auto& [requested, baseline, spec] :
       std::views::zip(requested_cases, baselines, job->cases)) {
    if (!baseline || spec.has_base()) continue;
    // A comparison and a single case have different defaults, so start from the case as it was
    // requested.
    Case comparison = requested;
    comparison.set_name(spec.name());
    *comparison.mutable_key() = spec.key();
    SetBaselineAsBase(*baseline, &comparison);
    const std::string context =
        fmt::format("{}, with baseline job {}", spec.name(), baseline->job_id);
    RETURN_IF_ERROR(WithContext(context, AdmitCase(files, &comparison)));
    RETURN_IF_ERROR(WithContext(context, models.ResolveCase(&comparison)));
    spec = std::move(comparison);
  }
  if (std::ranges::any_of(job->cases, &Case::has_base)) return absl::OkStatus();
  return absl::NotFoundError(fmt::format(
      "no job labelled {} has a valid result of case \"{}\" ({}){}: run one with --label first; "
      "paddock history lists the stored cases",
      absl::StrJoin(labels, ",", absl::PairFormatter("=")), job->cases[0].name(),
      FormatConfiguration(job->cases[0].key()),
      job->cases.size() > 1 ? " or of any other case of this job" : ""));
}

absl::Status CheckDeviceCompatibility(const Case& spec, const Device& device,
                                      InstallTree* install_tree) {
  RETURN_IF_ERROR(SelectCpus(device, spec.cpus(), 1, GetAllCpus(device)).status());
  return BuildPlan(spec, device, install_tree).status();
}

// Cases with equal compatibility keys can run on the same devices.
std::string BuildCompatibilityKey(const Case& spec) {
  if (spec.has_tool() || spec.has_base()) return spec.SerializeAsString();
  std::string key = fmt::format("{}\n{}\n{}\n{}", spec.cpus(), spec.runtime(), spec.has_pack(),
                                spec.pack().abi());
  for (const Pack& build : spec.android_builds()) key += build.SerializeAsString();
  return key;
}

// Groups `devices` according to `pick`. Each case runs once in each group.
std::vector<std::vector<Device>> GroupDevices(std::vector<Device> devices, JobRequest::Pick pick) {
  std::map<std::string, size_t> group_index_by_key;
  std::vector<std::vector<Device>> groups;
  for (Device& device : devices) {
    std::string key = pick == JobRequest::EACH_MODEL ? GetDeviceClassKey(device) : device.id();
    if (pick == JobRequest::ANY) key.clear();
    const auto [entry, is_new] = group_index_by_key.try_emplace(key, groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(std::move(device));
  }
  return groups;
}

// Returns the indexes of the devices in `group` that match `when`. Fails if one of them is
// incompatible with any of `cases`.
absl::StatusOr<std::vector<size_t>> FindMatchingDeviceIndexes(const std::vector<Device>& group,
                                                              const std::string& when,
                                                              const std::vector<const Case*>& cases,
                                                              InstallTree* install_tree) {
  ASSIGN_OR_RETURN(const Selector condition, Selector::Parse(when.empty() ? "all" : when));
  std::vector<size_t> device_indexes;
  for (size_t device_index = 0; device_index < group.size(); ++device_index) {
    if (!condition.MatchesIncludingLocal(group[device_index])) continue;
    for (const Case* spec : cases) {
      RETURN_IF_ERROR(
          WithContext(group[device_index].serial(),
                      CheckDeviceCompatibility(*spec, group[device_index], install_tree)));
    }
    device_indexes.push_back(device_index);
  }
  return device_indexes;
}

void SetComparisonFamilySize(NewJob* job) {
  uint32_t comparisons_per_round = 0;
  for (const NewJob::TaskGroup& task_group : job->task_groups) {
    for (const uint32_t index : task_group.case_indexes)
      comparisons_per_round += job->cases[index].has_base() ? 1 : 0;
  }
  for (Case& spec : job->cases) {
    if (spec.has_base())
      spec.mutable_compare()->set_family_size(comparisons_per_round * job->rounds);
  }
}

}  // namespace

absl::StatusOr<Labels> AdmitLabels(
    const google::protobuf::Map<std::string, std::string>& requested_labels) {
  Labels labels;
  for (const auto& [name, value] : requested_labels) {
    if (requested_labels.size() > kMaxLabels || name.empty() ||
        name.size() + value.size() > kMaxNameBytes || (name + value).contains('\0')) {
      return absl::InvalidArgumentError(
          fmt::format("invalid labels ({} specified): the limit is {} labels, each with a "
                      "non-empty name, no NUL and at most {} bytes",
                      requested_labels.size(), kMaxLabels, kMaxNameBytes));
    }
    labels[absl::AsciiStrToLower(name)] = value;
  }
  return labels;
}

absl::StatusOr<NewJob> AdmitRequest(const JobRequest& request, const std::string& project,
                                    Store& store, const Artifacts& artifacts) {
  if (request.cases().empty() || request.cases().size() > int{kMaxCasesInJob}) {
    return absl::InvalidArgumentError(
        fmt::format("a job has from 1 to {} cases, and this one has {}", kMaxCasesInJob,
                    request.cases().size()));
  }
  if (request.name().size() > kMaxNameBytes) {
    return absl::InvalidArgumentError(fmt::format("the job name has {} bytes; the limit is {}",
                                                  request.name().size(), kMaxNameBytes));
  }
  NewJob job{.name = request.name(),
             .rounds = request.has_rounds() ? request.rounds() : 1,
             .cases = {request.cases().begin(), request.cases().end()},
             .project = project,
             .priority = request.priority(),
             .lease = request.lease(),
             .is_diagnostic = request.diagnostic()};
  if (request.priority() < -kMaxPriority || request.priority() > kMaxPriority) {
    return absl::InvalidArgumentError(fmt::format("priority is {0}; it must be from -{1} to {1}",
                                                  request.priority(), kMaxPriority));
  }
  ProjectFiles files(artifacts, project);
  ASSIGN_OR_RETURN(job.labels, AdmitLabels(request.labels()));
  ASSIGN_OR_RETURN(const Labels baseline, AdmitLabels(request.baseline()));
  const auto read_head = [&](const FileRef& file) { return files.ReadHead(file); };
  const auto contains_image = [&](const FileRef& dataset) { return files.ContainsImage(dataset); };
  RETURN_IF_ERROR(ResolveJobOptions(job.cases, !baseline.empty(), read_head, contains_image));
  const std::vector<Case> requested_cases = baseline.empty() ? std::vector<Case>() : job.cases;
  ModelAdmission models(artifacts, project, read_head);
  for (Case& spec : job.cases) {
    if (spec.has_compare()) spec.mutable_compare()->clear_baseline_job();
    absl::Status status = AdmitCase(files, &spec);
    // Assigning keys writes to the store, so reject an invalid case first.
    if (status.ok()) status = models.CheckCase(spec);
    RETURN_IF_ERROR(WithContext(spec.has_model() ? spec.model().name() : spec.name(), status));
  }
  RETURN_IF_ERROR(AssignCaseKeys(store, read_head, &job));
  for (Case& spec : job.cases) RETURN_IF_ERROR(models.ResolveCase(&spec));
  if (!baseline.empty()) {
    RETURN_IF_ERROR(AddBases(requested_cases, baseline, &store, files, models, &job));
  }
  if (job.rounds == 0 && std::ranges::any_of(job.cases, &Case::has_base)) {
    return absl::InvalidArgumentError(
        "rounds is 0 (unlimited), but a comparison must end: set a budget instead");
  }
  ASSIGN_OR_RETURN(job.gate,
                   ValidateGate(request.gate(), std::ranges::any_of(job.cases, &Case::has_base)));
  if (job.name.empty()) job.name = job.cases[0].name();
  return job;
}

absl::Status AdmitDevices(DeviceChoice choice, JobRequest::Pick pick, InstallTree* install_tree,
                          NewJob* job) {
  std::vector<std::vector<Device>> groups = GroupDevices(std::move(choice.chosen), pick);
  const size_t task_count = job->cases.size() * groups.size();
  if (task_count > kMaxTasksPerRound || task_count * job->rounds > UINT32_MAX) {
    return absl::InvalidArgumentError(
        fmt::format("{} cases on {} devices are too many: the limit is {} tasks per round and 4 "
                    "billion per job",
                    job->cases.size(), groups.size(), kMaxTasksPerRound));
  }
  std::map<std::string, std::vector<uint32_t>> cases_by_condition;
  std::vector<std::string> compatibility_keys;
  for (const Case& spec : job->cases) {
    cases_by_condition[spec.when()].push_back(compatibility_keys.size());
    compatibility_keys.push_back(BuildCompatibilityKey(spec));
  }
  // Check only one case for each compatibility key.
  std::map<std::string, std::vector<const Case*>> representative_cases;
  for (const auto& [when, case_indexes] : cases_by_condition) {
    std::set<std::string_view> seen_keys;
    for (const uint32_t index : case_indexes) {
      if (seen_keys.insert(compatibility_keys[index]).second)
        representative_cases[when].push_back(&job->cases[index]);
    }
  }

  job->left_out = std::move(choice.left_out);
  for (std::vector<Device>& group : groups) {
    std::map<std::vector<size_t>, std::vector<uint32_t>> cases_by_device_indexes;
    std::set<size_t> used_device_indexes;
    for (const auto& [when, case_indexes] : cases_by_condition) {
      ASSIGN_OR_RETURN(
          const std::vector<size_t> device_indexes,
          FindMatchingDeviceIndexes(group, when, representative_cases[when], install_tree));
      if (device_indexes.empty()) continue;
      used_device_indexes.insert(device_indexes.begin(), device_indexes.end());
      cases_by_device_indexes[device_indexes].append_range(case_indexes);
    }
    for (auto& [device_indexes, case_indexes] : cases_by_device_indexes) {
      std::ranges::sort(case_indexes);
      job->task_groups.push_back({.case_indexes = std::move(case_indexes)});
      for (const size_t device_index : device_indexes)
        job->task_groups.back().devices.push_back(group[device_index]);
    }
    for (size_t device_index = 0; device_index < group.size(); ++device_index) {
      if (used_device_indexes.contains(device_index)) continue;
      Device& device = job->left_out.emplace_back(std::move(group[device_index]));
      device.set_problem(
          fmt::format("no case's `when` matches the device; its SoC is {}", device.soc()));
    }
  }
  SetComparisonFamilySize(job);
  if (!job->task_groups.empty()) return absl::OkStatus();
  const Device& last_device = job->left_out.back();
  return absl::FailedPreconditionError(
      fmt::format("nothing would run. {}: {}", last_device.serial(), last_device.problem()));
}

}  // namespace paddock
