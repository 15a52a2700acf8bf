#include "host/domain/case_matching.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "host/domain/case_key.h"
#include "host/domain/input_format.h"

namespace paddock {
namespace {

enum class TensorNames { kIncluded, kOmitted };

// The result is the same whether a shape comes from --shape or from an .npy input. The result also
// includes the --dim and --value options.
std::string SerializeRequestedShapes(const CaseKey& key, TensorNames names) {
  std::vector<const Shape*> shapes(key.requested_shapes().pointer_begin(),
                                   key.requested_shapes().pointer_end());
  std::ranges::stable_sort(shapes, {}, &Shape::tensor);
  std::string text;
  for (const Shape* shape : shapes) {
    if (names == TensorNames::kIncluded) text += shape->tensor() + "=";
    text += absl::StrJoin(SqueezeShape(*shape), "x") + ";";
  }
  return text + SerializeInputOptions(key);
}

// Whether `a` and `b` request the same shapes for the same inputs. A shape may correspond to any
// input if it has no name, or if the other model has no input of that name.
bool IsSameShapeRequest(const CaseKey& a, const CaseKey& b) {
  if (SerializeRequestedShapes(a, TensorNames::kIncluded) ==
      SerializeRequestedShapes(b, TensorNames::kIncluded)) {
    return true;
  }
  const auto contradicts = [](const CaseKey& request, const CaseKey& other) {
    return std::ranges::any_of(request.requested_shapes(), [&](const Shape& shape) {
      const auto ran = std::ranges::find(other.input_shapes(), shape.tensor(), &Shape::tensor);
      return !shape.tensor().empty() && ran != other.input_shapes().end() &&
             SqueezeShape(*ran) != SqueezeShape(shape);
    });
  };
  return SerializeRequestedShapes(a, TensorNames::kOmitted) ==
             SerializeRequestedShapes(b, TensorNames::kOmitted) &&
         !contradicts(a, b) && !contradicts(b, a);
}

bool HaveSameValues(const CaseKey& a, const CaseKey& b) {
  return std::ranges::equal(a.configuration().values(), b.configuration().values(), {},
                            &InputValue::SerializeAsString, &InputValue::SerializeAsString);
}

// Serializes the runtime, the build and the configuration.
std::string SerializeOptions(CaseKey key) {
  key.clear_name();
  key.clear_signature();
  key.clear_input_shapes();
  if (key.has_configuration()) key.mutable_configuration()->clear_software_renderer();
  return SerializeIdentity(key);
}

// Returns "model" for "encoder/model".
std::string RemovePrefix(const std::string& name) { return name.substr(name.rfind('/') + 1); }

class CasePairer {
 public:
  CasePairer(std::span<const CaseKey> base, std::span<const CaseKey> next, ShapeRule shape_rule)
      : base_(base),
        next_(next),
        shape_rule_(shape_rule),
        is_base_paired_(base.size()),
        is_next_paired_(next.size()) {}

  // Pairs cases for which `get_name` returns the same name, starting with the most similar cases.
  template <typename GetName>
  void PairByName(const GetName& get_name) {
    // A new version of a model may rename its inputs.
    for (const TensorNames names : {TensorNames::kIncluded, TensorNames::kOmitted}) {
      const auto get_workload = [&](const CaseKey& key) {
        return get_name(key) + '\n' + key.signature() + '\n' +
               SerializeRequestedShapes(key, names) + '\n';
      };
      PairGroups([&](const CaseKey& key) { return get_workload(key) + SerializeOptions(key); },
                 /*needs_equal_counts=*/false, IsSameShapeRequest);
      PairGroups(
          [&](const CaseKey& key) { return get_workload(key) + key.build().SerializeAsString(); },
          /*needs_equal_counts=*/true, IsSameShapeRequest);
      PairGroups(get_workload, /*needs_equal_counts=*/true, IsSameShapeRequest);
    }
    if (shape_rule_ == ShapeRule::kMayDiffer) return PairGroups(get_name);
    // If only one side has an .npy input, the two sides of a fixed-shape model still have the same
    // input shapes.
    PairGroups(
        [&](const CaseKey& key) {
          // Until a key is resolved, its input shapes omit those that --dim sets.
          const bool is_resolved = key.input_shapes_size() > key.requested_shapes_size();
          return get_name(key) + '\n' + key.signature() + '\n' + FormatShapes(key.input_shapes()) +
                 (is_resolved ? "" : SerializeInputOptions(key));
        },
        /*needs_equal_counts=*/true, HaveSameValues);
  }

  // Pairs the unpaired cases of each group in their order, unless `can_pair` returns false.
  template <typename GetGroup>
  void PairGroups(const GetGroup& get_group, bool needs_equal_counts = true,
                  bool (*can_pair)(const CaseKey&, const CaseKey&) = nullptr) {
    std::map<std::string, std::pair<std::vector<size_t>, std::vector<size_t>>> groups;
    for (size_t i = 0; i < base_.size(); ++i) {
      if (!is_base_paired_[i]) groups[get_group(base_[i])].first.push_back(i);
    }
    for (size_t i = 0; i < next_.size(); ++i) {
      if (!is_next_paired_[i]) groups[get_group(next_[i])].second.push_back(i);
    }
    for (const auto& [base_indexes, next_indexes] : groups | std::views::values) {
      if (needs_equal_counts && base_indexes.size() != next_indexes.size()) continue;
      for (const auto [base_index, next_index] : std::views::zip(base_indexes, next_indexes)) {
        if (can_pair != nullptr && !can_pair(base_[base_index], next_[next_index])) continue;
        pairs_.emplace_back(base_index, next_index);
        is_base_paired_[base_index] = is_next_paired_[next_index] = true;
      }
    }
  }

  std::vector<std::pair<size_t, size_t>> GetPairs() {
    std::ranges::sort(pairs_, {}, &std::pair<size_t, size_t>::second);
    return pairs_;
  }

 private:
  const std::span<const CaseKey> base_;
  const std::span<const CaseKey> next_;
  const ShapeRule shape_rule_;
  std::vector<bool> is_base_paired_;
  std::vector<bool> is_next_paired_;
  std::vector<std::pair<size_t, size_t>> pairs_;
};

// Whether the shapes that `key` requests are among those that ran in `stored`.
bool HasRequestedShapes(const CaseKey& stored, const CaseKey& key) {
  if (IsSameShapeRequest(stored, key)) return true;
  std::vector<const Shape*> unmatched(stored.input_shapes().pointer_begin(),
                                      stored.input_shapes().pointer_end());
  std::vector<const Shape*> positional_shapes;
  for (const Shape& shape : key.dims().empty() ? key.requested_shapes() : key.input_shapes()) {
    const auto named_shape = std::ranges::find(unmatched, shape.tensor(), &Shape::tensor);
    if (shape.tensor().empty() || named_shape == unmatched.end()) {
      positional_shapes.push_back(&shape);
      continue;
    }
    if (SqueezeShape(**named_shape) != SqueezeShape(shape)) return false;
    unmatched.erase(named_shape);
  }
  size_t matched_count = 0;
  for (const Shape* shape : unmatched) {
    if (matched_count == positional_shapes.size()) break;
    if (SqueezeShape(*shape) == SqueezeShape(*positional_shapes[matched_count])) ++matched_count;
  }
  return matched_count == positional_shapes.size();
}

int CountShapeOptions(const CaseKey& key) { return key.requested_shapes_size() + key.dims_size(); }

// A key omits the name of the default signature if the case uses a user's pack, or if the model has
// only one signature.
bool HasRequestedSignature(const Case& stored, const CaseKey& key) {
  return stored.key().signature() == key.signature() ||
         (key.signature().empty() && stored.signature().empty());
}

// If only one of two cases has a user's build, they count as one case with a changed option. If
// they have different user builds, they are different cases.
bool AreBuildsIncompatible(const CaseKey::Build& a, const CaseKey::Build& b) {
  const auto are_set_and_different = [](const std::string& one, const std::string& other) {
    return !one.empty() && !other.empty() && one != other;
  };
  const auto have_same_size_but_differ = [](const auto& one, const auto& other) {
    return one.size() == other.size() && !std::ranges::equal(one, other);
  };
  return are_set_and_different(a.runtime_library(), b.runtime_library()) ||
         are_set_and_different(a.tool(), b.tool()) ||
         are_set_and_different(a.accelerator_library(), b.accelerator_library()) ||
         (a.has_pack() && b.has_pack() && a.pack() != b.pack()) ||
         have_same_size_but_differ(a.libraries(), b.libraries()) ||
         !std::ranges::equal(a.pushed_files(), b.pushed_files());
}

size_t CountOptionDifferences(const CaseKey& a, const CaseKey& b) {
  const auto a_parts = FormatConfigurationParts(a) | std::ranges::to<std::set>();
  const auto b_parts = FormatConfigurationParts(b) | std::ranges::to<std::set>();
  std::vector<std::string> differences;
  std::ranges::set_symmetric_difference(a_parts, b_parts, std::back_inserter(differences));
  return differences.size();
}

void ReplaceOutcomeWithProblem(const std::string& problem, Comparison* comparison) {
  for (const auto clear_field :
       {&Comparison::clear_ratio, &Comparison::clear_ratio_low, &Comparison::clear_ratio_high,
        &Comparison::clear_mean_ratio, &Comparison::clear_mean_ratio_low,
        &Comparison::clear_mean_ratio_high, &Comparison::clear_changed,
        &Comparison::clear_outputs_changed}) {
    (comparison->*clear_field)();
  }
  comparison->set_outcome(Comparison::UNDECIDED);
  comparison->set_problem(problem);
}

bool HaveSameModelName(const Case& a, const Case& b) {
  return a.model().name() == b.model().name();
}

bool HaveSameBuild(const Case& a, const Case& b) {
  return a.runtime() == b.runtime() &&
         a.key().build().SerializeAsString() == b.key().build().SerializeAsString();
}

// Returns the index of the newest candidate that is related to `candidates[index]` and belongs to a
// newer job. Returns `index` if there is no such candidate.
template <typename IsRelated>
size_t FindNewestRelated(std::span<const BaselineCandidate> candidates, size_t index,
                         const IsRelated& is_related) {
  for (size_t newer = 0; newer < index; ++newer) {
    if (candidates[newer].job_id == candidates[index].job_id) break;
    if (is_related(candidates[newer].result.case_(), candidates[index].result.case_()))
      return newer;
  }
  return index;
}

}  // namespace

absl::StatusOr<std::vector<std::pair<size_t, size_t>>> PairCases(std::span<const CaseKey> base,
                                                                 std::span<const CaseKey> next,
                                                                 ShapeRule shape_rule) {
  // For each name without its prefix, the full names in BASE and in NEW.
  std::map<std::string, std::pair<std::set<std::string>, std::set<std::string>>>
      full_names_by_short_name;
  for (const CaseKey& key : base) {
    full_names_by_short_name[RemovePrefix(key.name())].first.insert(key.name());
  }
  for (const CaseKey& key : next) {
    full_names_by_short_name[RemovePrefix(key.name())].second.insert(key.name());
  }

  bool is_any_name_shared = false;
  std::map<std::string, std::string> base_name_by_next_name;
  for (const auto& [base_names, next_names] : full_names_by_short_name | std::views::values) {
    is_any_name_shared |= !base_names.empty() && !next_names.empty();
    std::vector<std::string> only_base;
    std::vector<std::string> only_next;
    std::ranges::set_difference(base_names, next_names, std::back_inserter(only_base));
    std::ranges::set_difference(next_names, base_names, std::back_inserter(only_next));
    if (only_base.empty() || only_next.empty()) continue;
    if (base_names.size() > 1 || next_names.size() > 1) {
      return absl::InvalidArgumentError(fmt::format(
          "case \"{}\" is only in BASE and case \"{}\" is only in NEW, and their files have the "
          "same name: give both the same name if they are one model, or else different names",
          only_base[0], only_next[0]));
    }
    base_name_by_next_name[only_next[0]] = only_base[0];
  }

  CasePairer pairer(base, next, shape_rule);
  pairer.PairByName([&](const CaseKey& key) {
    const auto renamed = base_name_by_next_name.find(key.name());
    return renamed == base_name_by_next_name.end() ? key.name() : renamed->second;
  });
  if (!is_any_name_shared) pairer.PairGroups([](const CaseKey& /*key*/) { return std::string(); });
  return pairer.GetPairs();
}

std::vector<std::optional<size_t>> MatchBaselines(std::span<const CaseKey* const> keys,
                                                  std::span<const BaselineCandidate> candidates) {
  const auto get_key = [&](size_t index) -> const CaseKey& {
    return candidates[index].result.case_().key();
  };
  std::map<std::string, std::vector<size_t>> indexes_by_options;
  for (size_t index = 0; index < candidates.size(); ++index) {
    indexes_by_options[SerializeOptions(get_key(index))].push_back(index);
  }
  std::vector<std::optional<size_t>> matches(keys.size());
  std::vector<bool> is_matched(candidates.size());
  for (const auto [key, match] : std::views::zip(keys, matches)) {
    for (const size_t index : indexes_by_options[SerializeOptions(*key)]) {
      // A candidate that requested more shapes may not have run at the model's default shapes.
      if ((key->dims().empty() && CountShapeOptions(get_key(index)) > CountShapeOptions(*key)) ||
          !HasRequestedSignature(candidates[index].result.case_(), *key) ||
          !HasRequestedShapes(get_key(index), *key)) {
        continue;
      }
      match = index;
      is_matched[index] = true;
      break;
    }
  }

  // A case whose options changed has no exact match. Match it to the most similar unmatched
  // candidate of the newest baseline job. If there is no such candidate, the case is new, for
  // example because a sweep was extended.
  std::vector<size_t> unmatched;
  for (size_t index = 0; index < candidates.size(); ++index) {
    if (!is_matched[index] && candidates[index].job_id == candidates[0].job_id) {
      unmatched.push_back(index);
    }
  }
  for (const auto [key, match] : std::views::zip(keys, matches)) {
    if (match) continue;
    size_t min_difference_count = SIZE_MAX;
    for (const size_t index : unmatched) {
      const CaseKey& stored = get_key(index);
      // If the baseline recorded no signature, accept it here. CheckBaselineKeys later checks the
      // signatures that ran.
      const bool may_have_signature = stored.signature().empty() ||
                                      HasRequestedSignature(candidates[index].result.case_(), *key);
      if (AreBuildsIncompatible(stored.build(), key->build()) || !may_have_signature ||
          !HaveSameValues(stored, *key) || !HasRequestedShapes(stored, *key)) {
        continue;
      }
      const size_t difference_count = CountOptionDifferences(stored, *key);
      if (difference_count >= min_difference_count) continue;
      min_difference_count = difference_count;
      match = index;
    }
  }
  return matches;
}

BaselineCandidate ApplyNewestFiles(std::span<const BaselineCandidate> candidates, size_t index) {
  BaselineCandidate baseline = candidates[index];
  Case* spec = baseline.result.mutable_case_();
  // Copies files from the newest candidate that `is_related` accepts.
  const auto apply_newest = [&](const auto& is_related, const auto& copy_files) {
    const BaselineCandidate& newest = candidates[FindNewestRelated(candidates, index, is_related)];
    const std::string digest = ComputeProgramDigest(*spec);
    copy_files(newest.result.case_());
    if (ComputeProgramDigest(*spec) == digest) return;
    baseline.job_id = newest.job_id;
    ClearExpectedOutputs(spec);
  };
  apply_newest(HaveSameBuild, [&](const Case& newest) {
    if (newest.has_pack()) *spec->mutable_pack() = newest.pack();
    if (newest.has_runtime_library()) *spec->mutable_runtime_library() = newest.runtime_library();
    *spec->mutable_android_builds() = newest.android_builds();
    if (newest.has_tool()) *spec->mutable_tool() = newest.tool();
    if (newest.has_accelerator_library()) {
      *spec->mutable_accelerator_library() = newest.accelerator_library();
    }
    *spec->mutable_libraries() = newest.libraries();
    *spec->mutable_push() = newest.push();
    *spec->mutable_command() = newest.command();
  });
  apply_newest(HaveSameModelName, [&](const Case& newest) {
    if (newest.has_model()) *spec->mutable_model() = newest.model();
    *spec->mutable_model_files() = newest.model_files();
  });
  return baseline;
}

size_t FindNewestVersion(std::span<const BaselineCandidate> candidates, size_t index) {
  const size_t newest = FindNewestRelated(candidates, index, [](const Case& a, const Case& b) {
    return HaveSameModelName(a, b) && HaveSameBuild(a, b) &&
           a.key().signature() == b.key().signature() && HaveSameValues(a.key(), b.key()) &&
           FormatShapes(a.key().input_shapes()) == FormatShapes(b.key().input_shapes());
  });
  return ComputeProgramDigest(candidates[newest].result.case_()) ==
                 ComputeProgramDigest(candidates[index].result.case_())
             ? index
             : newest;
}

void ClearExpectedOutputs(Case* spec) {
  spec->clear_references();
  spec->clear_expect_top();
  spec->clear_tie();
}

void CheckBaselineFiles(const Case& base, const Case& next, Comparison* comparison) {
  if (!comparison->problem().empty()) return;
  if (ComputeInputDigest(base) != ComputeInputDigest(next)) {
    if (!base.inputs().empty() && !next.inputs().empty()) {
      return ReplaceOutcomeWithProblem("the baseline and NEW ran with different input files",
                                       comparison);
    }
    comparison->add_notes("one side ran with input files, and the other with generated inputs");
  }
  const std::string& base_parent = base.model().origin().parent();
  const std::string& next_parent = next.model().origin().parent();
  if (base_parent.empty() || next_parent.empty() || base_parent == next_parent) return;
  comparison->add_notes(fmt::format(
      R"(the baseline's {} was under "{}" and NEW's is under "{}", which are treated as )"
      "two checkouts of one model; if they are different models, give each a --case-name",
      base.model().name(), base_parent, next_parent));
}

void CheckBaselineKeys(const CaseKey& base, const CaseKey& next, Comparison* comparison) {
  if (!comparison->problem().empty()) return;
  const bool have_same_shapes =
      FormatShapes(base.input_shapes()) == FormatShapes(next.input_shapes());
  const std::string base_shapes = FormatShapesBriefly(base.input_shapes());
  const std::string next_shapes = FormatShapesBriefly(next.input_shapes());
  const bool is_same_request =
      base.signature() == next.signature() && IsSameShapeRequest(base, next) &&
      FormatShapes(base.requested_shapes()) == FormatShapes(next.requested_shapes());
  std::string problem;
  if (base.signature() != next.signature() && !base.signature().empty() &&
      !next.signature().empty()) {
    problem = fmt::format(R"(the baseline ran signature "{}" and NEW ran signature "{}")",
                          base.signature(), next.signature());
  } else if (!have_same_shapes && !is_same_request) {
    problem =
        fmt::format("the baseline ran at input shape {} and NEW at {}", base_shapes, next_shapes);
  }
  if (!problem.empty()) return ReplaceOutcomeWithProblem(problem, comparison);
  if (!have_same_shapes) {
    comparison->add_notes(
        fmt::format("the model's input shape changed from {} to {}", base_shapes, next_shapes));
  }
  if (SerializeOptions(base) == SerializeOptions(next)) return;
  comparison->add_notes(fmt::format(
      R"(the options changed since the baseline, from "{}" to "{}"{})", FormatConfiguration(base),
      FormatConfiguration(next),
      comparison->method() == "stored" ? ""
                                       : "; both sides ran with NEW's CPUs, clocks and pacing"));
}

}  // namespace paddock
