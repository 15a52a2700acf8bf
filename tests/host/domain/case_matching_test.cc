#include "host/domain/case_matching.h"

#include <gmock/gmock.h>

#include "host/domain/case_key.h"
#include "tests/support/text_proto.h"

namespace paddock {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pair;

CaseKey MakeKey(const std::string& name, const std::string& fields = "",
                const std::vector<uint32_t>& dims = {}) {
  auto key = testing::ParseTextProto<CaseKey>(fields);
  key.set_name(name);
  if (dims.empty()) return key;
  key.add_requested_shapes()->mutable_dims()->Add(dims.begin(), dims.end());
  *key.mutable_input_shapes() = key.requested_shapes();
  return key;
}

CaseKey MakeThreadsKey(uint32_t threads) {
  CaseKey key = MakeKey("a");
  key.mutable_configuration()->set_threads(threads);
  return key;
}

auto GetPairs(const std::vector<CaseKey>& base, const std::vector<CaseKey>& next,
              ShapeRule rule = ShapeRule::kMustMatch) {
  return PairCases(base, next, rule).value();
}

// Returns -1 for a case with no baseline. The first `newest_count` of `stored` share one job.
std::vector<int> GetBaselineIndexes(const std::vector<CaseKey>& stored,
                                    const std::vector<CaseKey>& next, size_t newest_count = 99) {
  std::vector<BaselineCandidate> candidates;
  for (const CaseKey& key : stored) {
    candidates.push_back({candidates.size() < newest_count ? "newest" : "older"});
    *candidates.back().result.mutable_case_()->mutable_key() = key;
  }
  std::vector<const CaseKey*> keys;
  keys.reserve(next.size());
  for (const CaseKey& key : next) keys.push_back(&key);
  std::vector<int> indexes;
  for (const auto& match : MatchBaselines(keys, candidates)) {
    indexes.push_back(match ? static_cast<int>(*match) : -1);
  }
  return indexes;
}

TEST(PairCases, PairsByNameThenByPosition) {
  const CaseKey one = MakeThreadsKey(1);
  const CaseKey two = MakeThreadsKey(2);
  const CaseKey other = MakeKey("b");
  EXPECT_THAT(GetPairs({one, two}, {other, two, one}), ElementsAre(Pair(1, 1), Pair(0, 2)));
  EXPECT_THAT(GetPairs({other, one}, {two}), ElementsAre(Pair(1, 0)));
  EXPECT_THAT(GetPairs({one}, {other}), ElementsAre(Pair(0, 0)));
  EXPECT_THAT(GetPairs({one, two}, {other}), IsEmpty());
}

TEST(PairCases, PairsDifferentShapesOnlyOnRequest) {
  const CaseKey small = MakeKey("a", "", {1, 16});
  const CaseKey large = MakeKey("a", "", {1, 256});
  EXPECT_THAT(GetPairs({small, large}, {large, small}), ElementsAre(Pair(1, 0), Pair(0, 1)));
  EXPECT_THAT(GetPairs({small}, {large}), IsEmpty());
  EXPECT_THAT(GetPairs({small}, {large}, ShapeRule::kMayDiffer), ElementsAre(Pair(0, 0)));
}

TEST(PairCases, IgnoresDirectoriesOnlyIfUnambiguous) {
  EXPECT_THAT(GetPairs({MakeKey("old/a"), MakeKey("old/b")}, {MakeKey("new/b"), MakeKey("new/a")}),
              ElementsAre(Pair(1, 0), Pair(0, 1)));
  const std::vector base = {MakeKey("x/model"), MakeKey("y/model")};
  const std::vector next = {MakeKey("x/model"), MakeKey("z/model")};
  EXPECT_THAT(GetMessage(PairCases(base, next).status()),
              ::testing::AllOf(HasSubstr("y/model"), HasSubstr("z/model")));
}

TEST(MatchBaselines, ChangedOptionsMatchButAddedCasesDoNot) {
  EXPECT_THAT(GetBaselineIndexes({MakeThreadsKey(1)}, {MakeThreadsKey(2)}), ElementsAre(0));
  EXPECT_THAT(GetBaselineIndexes({MakeThreadsKey(1)}, {MakeThreadsKey(1), MakeThreadsKey(2)}),
              ElementsAre(0, -1));
  EXPECT_THAT(GetBaselineIndexes({MakeThreadsKey(1), MakeThreadsKey(4)},
                                 {MakeThreadsKey(1), MakeThreadsKey(2)}, /*newest_count=*/1),
              ElementsAre(0, -1));
  EXPECT_THAT(GetBaselineIndexes({MakeThreadsKey(1), MakeThreadsKey(2)},
                                 {MakeKey("a", "configuration { threads: 2 cpus: 'big' }")}),
              ElementsAre(1));
}

TEST(MatchBaselines, DifferentShapesAndBuildsNeverMatch) {
  EXPECT_THAT(GetBaselineIndexes({MakeKey("a", "", {1, 16})}, {MakeKey("a", "", {1, 32})}),
              ElementsAre(-1));
  EXPECT_THAT(GetBaselineIndexes({MakeKey("a", "build { pack: '' }")},
                                 {MakeKey("a", "build { pack: 'other' }")}),
              ElementsAre(-1));
  EXPECT_THAT(GetBaselineIndexes({MakeKey("a", "build { runtime_library: 'x/lib.so' }")},
                                 {MakeKey("a", "build { runtime_library: 'y/lib.so' }")}),
              ElementsAre(-1));
}

// A key of a model with the inputs a and b, in which `name` was set to 4x8 and the other is 1x8.
CaseKey MakeNamedShapeKey(const std::string& name, bool has_run) {
  CaseKey key = MakeKey("m", "", {4, 8});
  key.mutable_requested_shapes(0)->set_tensor(name);
  *key.mutable_input_shapes() = key.requested_shapes();
  if (!has_run) return key;
  auto runtime = testing::ParseTextProto<RuntimeInfo>(
      "inputs { name: 'a' shape: [1, 8] } inputs { name: 'b' shape: [1, 8] }");
  runtime.mutable_inputs(name == "a" ? 0 : 1)->set_shape(0, 4);
  ResolveCaseKey(runtime, &key);
  return key;
}

TEST(MatchBaselines, EqualShapesOfDifferentInputsNeverMatch) {
  const CaseKey ran_a = MakeNamedShapeKey("a", /*has_run=*/true);
  const CaseKey ran_b = MakeNamedShapeKey("b", /*has_run=*/true);
  const CaseKey requested_a = MakeNamedShapeKey("a", /*has_run=*/false);
  EXPECT_THAT(GetBaselineIndexes({ran_b}, {requested_a}), ElementsAre(-1));
  EXPECT_THAT(GetBaselineIndexes({ran_b, ran_a}, {requested_a}), ElementsAre(1));
  EXPECT_THAT(GetPairs({ran_b}, {ran_a}), IsEmpty());
  EXPECT_THAT(GetPairs({ran_b, ran_a}, {ran_a, ran_b}), ElementsAre(Pair(1, 0), Pair(0, 1)));
  Comparison comparison;
  CheckBaselineKeys(ran_b, ran_a, &comparison);
  EXPECT_THAT(comparison.problem(), HasSubstr("1x8 and 4x8"));
}

TEST(MatchBaselines, SignaturesDimensionsAndValuesMustBeEqual) {
  for (const auto& [first, second] : {std::pair("signature: 'x'", "signature: 'y'"),
                                      {"dims { name: 'n' size: 2 } input_shapes { dims: 2 }",
                                       "dims { name: 'n' size: 3 } input_shapes { dims: 3 }"},
                                      {"configuration { values { elements: '1' } }",
                                       "configuration { values { elements: '2' } }"}}) {
    const CaseKey one = MakeKey("a", first);
    const CaseKey other = MakeKey("a", second);
    EXPECT_THAT(GetBaselineIndexes({one}, {other}), ElementsAre(-1)) << first;
    EXPECT_THAT(GetBaselineIndexes({one, other}, {other, one}), ElementsAre(1, 0)) << first;
    EXPECT_THAT(GetPairs({one}, {other}), IsEmpty()) << first;
    EXPECT_NE(SerializeIdentity(one), SerializeIdentity(other));
  }
}

TEST(ApplyNewestFiles, TakesNewerModelAndPackFromCasesWithOtherOptions) {
  const auto make_candidate = [](const std::string& job_id, const std::string& fields) {
    BaselineCandidate candidate{job_id};
    *candidate.result.mutable_case_() = testing::ParseTextProto<Case>(
        "model { name: 'net.onnx' sha256: 'old' } key { build { pack: '' } }");
    candidate.result.mutable_case_()->MergeFrom(testing::ParseTextProto<Case>(fields));
    return candidate;
  };
  const std::vector<BaselineCandidate> candidates = {
      make_candidate("other file", "model { name: 'net.ort' sha256: 'unrelated' } runtime: 'x'"),
      make_candidate("other shape",
                     "model { sha256: 'new' } pack { command: 'new' } "
                     "key { input_shapes { dims: 8 } }"),
      make_candidate("same options", "pack { command: 'old' } threads: 4")};
  const BaselineCandidate baseline = ApplyNewestFiles(candidates, 2);
  EXPECT_EQ(baseline.job_id, "other shape");
  EXPECT_EQ(baseline.result.case_().model().sha256(), "new");
  EXPECT_THAT(baseline.result.case_().pack().command(), ElementsAre("new"));
  EXPECT_EQ(baseline.result.case_().threads(), 4);
  // A stored time at another shape is not comparable.
  EXPECT_EQ(FindNewestVersion(candidates, 2), 2);
}

TEST(CheckBaselineKeys, RejectsShapesAndSignaturesThatDifferedAtRunTime) {
  const auto check_keys = [](const CaseKey& base, const CaseKey& next) {
    auto comparison = testing::ParseTextProto<Comparison>("ratio: 0.1 outcome: FASTER");
    CheckBaselineKeys(base, next, &comparison);
    return comparison;
  };
  const CaseKey default_shape = MakeKey("a", "input_shapes { dims: [1, 8] }");
  const Comparison mismatched = check_keys(MakeKey("a", "", {4, 8}), default_shape);
  EXPECT_THAT(mismatched.problem(), HasSubstr("4x8"));
  EXPECT_FALSE(mismatched.has_ratio());
  EXPECT_EQ(mismatched.outcome(), Comparison::UNDECIDED);
  EXPECT_THAT(check_keys(MakeKey("a", "signature: 'encode'"), MakeKey("a", "signature: 'decode'"))
                  .problem(),
              HasSubstr("decode"));
  // The model's own shape is part of its version, so the gate still applies.
  const Comparison resized =
      check_keys(MakeKey("a", "input_shapes { dims: [1, 4] }"), default_shape);
  EXPECT_EQ(resized.outcome(), Comparison::FASTER);
  EXPECT_THAT(resized.notes(), ElementsAre(HasSubstr("from 1x4 to 1x8")));
}

TEST(CaseKey, IdentityUsesResolvedShapesAndSignatures) {
  const auto get_identity = [](CaseKey key, const std::string& runtime) {
    ResolveCaseKey(testing::ParseTextProto<RuntimeInfo>(runtime), &key);
    return SerializeIdentity(key);
  };
  const std::string plain = get_identity(MakeKey("a"), "inputs { name: 'x' shape: [1, 8] }");
  EXPECT_EQ(plain, get_identity(MakeKey("a", "", {1, 8}), "inputs { name: 'y' shape: [1, 8] }"));
  EXPECT_NE(plain, get_identity(MakeKey("a"), "inputs { name: 'x' shape: [1, 9] }"));
  EXPECT_NE(plain, get_identity(MakeKey("a"), "inputs { name: 'x' shape: [1, 8] } signature: 's'"));
}

}  // namespace
}  // namespace paddock
