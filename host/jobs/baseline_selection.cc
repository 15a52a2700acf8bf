#include "host/jobs/baseline_selection.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "host/domain/case_key.h"
#include "host/store/file_prefixes.h"

namespace paddock {
namespace {

// Fails if the model of `spec` may have moved to another directory. The evidence is a baseline case
// that has the same model file name and is not among `case_names`. Pairing that case with `spec`
// could compare different models, and skipping the comparison could miss a regression.
absl::Status CheckModelNotMoved(Store& store, const BaselineQuery& query, const Case& spec,
                                const std::set<std::string>& case_names) {
  ASSIGN_OR_RETURN(const auto own_candidates, ListBaselineCandidates(store, query, spec.name()));
  if (!own_candidates.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::vector<std::string> prefixes,
                   ListFilePrefixes(store, query.project, spec.model().name()));
  for (const std::string& prefix : prefixes) {
    const std::string name = AddPrefix(prefix, GetDefaultCaseName(spec));
    if (case_names.contains(name)) continue;
    ASSIGN_OR_RETURN(const auto candidates, ListBaselineCandidates(store, query, name));
    if (candidates.empty()) continue;
    return absl::InvalidArgumentError(fmt::format(
        "case \"{0}\" has no baseline, but baseline job {1} has case \"{2}\", another {3} that "
        "this job lacks: if they are one model, name the case \"{2}\"; otherwise name it \"{0}\" "
        "explicitly. Use --case-name, or name in a suite",
        spec.name(), candidates[0].job_id, name, spec.model().name()));
  }
  return absl::OkStatus();
}

// Admission derives these shapes again, because the baseline's model may have been replaced with a
// newer version.
void RemoveDerivedShapes(Case* spec) {
  const auto is_derived = [&](const Shape& shape) {
    return std::ranges::none_of(spec->key().requested_shapes(), [&](const Shape& requested) {
      return std::ranges::equal(requested.dims(), shape.dims());
    });
  };
  ShapeList& shapes = *spec->mutable_shapes();
  shapes.erase(std::remove_if(shapes.begin(), shapes.end(), is_derived), shapes.end());
}

}  // namespace

absl::StatusOr<std::vector<std::optional<BaselineCandidate>>> SelectBaselines(
    Store& store, const BaselineQuery& query, const std::vector<const Case*>& cases) {
  std::vector<const CaseKey*> keys;
  std::set<std::string> case_names;
  for (const Case* spec : cases) {
    keys.push_back(&spec->key());
    case_names.insert(spec->key().name());
  }
  ASSIGN_OR_RETURN(auto baselines, FindBaselines(store, query, keys));
  std::set<std::string> checked_names;
  for (const auto& [spec, baseline] : std::views::zip(cases, baselines)) {
    if (spec->probe()) baseline.reset();
    if (baseline || !spec->model().has_origin() || !checked_names.insert(spec->name()).second) {
      continue;
    }
    RETURN_IF_ERROR(CheckModelNotMoved(store, query, *spec, case_names));
  }
  return baselines;
}

void SetBaselineAsBase(const BaselineCandidate& baseline, Case* spec) {
  spec->mutable_compare()->set_baseline_job(baseline.job_id);
  Case* base = spec->mutable_base();
  *base = baseline.result.case_();
  base->clear_base();
  base->clear_compare();
  base->clear_configuration();
  base->clear_timeout_s();
  RemoveDerivedShapes(base);
  // Input values can affect how much work a model does, so both sides get the same inputs.
  if (ComputeInputDigest(*base) != ComputeInputDigest(*spec) &&
      base->runtime() == spec->key().runtime()) {
    *base->mutable_inputs() = spec->inputs();
    *base->mutable_shapes() = spec->shapes();
    *base->mutable_dims() = spec->dims();
    *base->mutable_values() = spec->values();
    base->set_preprocess(spec->preprocess());
    ClearExpectedOutputs(base);
  }
  const auto* reflection = Case::GetReflection();
  Case spec_copy = *spec;
  std::vector<const google::protobuf::FieldDescriptor*> shared_fields;
  for (const int number :
       {Case::kCpusFieldNumber, Case::kLockClocksFieldNumber, Case::kWhenFieldNumber,
        Case::kRunsFieldNumber, Case::kSustainSFieldNumber, Case::kPauseSFieldNumber,
        Case::kRateHzFieldNumber, Case::kCompileOnlyFieldNumber, Case::kProfileFieldNumber,
        Case::kEnergyFieldNumber}) {
    shared_fields.push_back(Case::GetDescriptor()->FindFieldByNumber(number));
  }
  // SwapFields also copies the absence of a field.
  reflection->SwapFields(base, &spec_copy, shared_fields);
}

}  // namespace paddock
