// Selects the BASE case for each NEW case. docs/compare.md has the rules.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "common/base/status.h"
#include "proto/compare.pb.h"

namespace paddock {

enum class ShapeRule { kMustMatch, kMayDiffer };

// Pairs the cases of two lists that the user gave as BASE and NEW. Returns (`base` index, `next`
// index) pairs, sorted by the `next` index. Fails if files with the same name could be paired in
// more than one way.
absl::StatusOr<std::vector<std::pair<size_t, size_t>>> PairCases(
    std::span<const CaseKey> base, std::span<const CaseKey> next,
    ShapeRule shape_rule = ShapeRule::kMustMatch);

// The latest labelled result of one series.
struct BaselineCandidate {
  std::string job_id;
  Result result;  // with its case, whose key is resolved
};

// Returns, for each of `keys`, the index of its baseline in `candidates`. All keys and candidates
// have the same case name, and the candidates are ordered newest first.
std::vector<std::optional<size_t>> MatchBaselines(std::span<const CaseKey* const> keys,
                                                  std::span<const BaselineCandidate> candidates);

// MatchBaselines may select an old job because it has the same options, although a newer job has a
// newer version of the model or build. The next two functions update such a match, which is
// `candidates[index]`.

// For a baseline that will be rerun. Returns a copy of `candidates[index]` with the newest versions
// of its files among all candidates.
BaselineCandidate ApplyNewestFiles(std::span<const BaselineCandidate> candidates, size_t index);

// For a baseline whose stored result is used. Finds the newest candidate with the same runtime,
// build and shapes as `candidates[index]`. Returns that candidate's index if its files differ, and
// `index` otherwise.
size_t FindNewestVersion(std::span<const BaselineCandidate> candidates, size_t index);

// Removes the output checks that are valid only for the case's original model and inputs.
void ClearExpectedOutputs(Case* spec);

// Validates a comparison with a baseline, given the shapes and signatures that ran. If those differ
// between `base` and `next`, replaces the outcome with a problem. Otherwise adds a note if any
// option changed.
void CheckBaselineKeys(const CaseKey& base, const CaseKey& next, Comparison* comparison);

// Like CheckBaselineKeys, but checks the input files. Adds a note if the two models came from
// different checkouts.
void CheckBaselineFiles(const Case& base, const Case& next, Comparison* comparison);

}  // namespace paddock
