#include "host/analysis/profile.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace paddock {
namespace {

using CostAccessor = double (Operator::*)() const;

void RankOperators(std::vector<Operator> ops, CostAccessor get_cost,
                   google::protobuf::RepeatedPtrField<Operator>* ranked) {
  std::ranges::stable_sort(ops, std::greater(), get_cost);
  double total_cost = 0;
  for (const Operator& op : ops) total_cost += (op.*get_cost)();
  double cumulative_cost = 0;
  for (Operator& op : ops) {
    cumulative_cost += (op.*get_cost)();
    if (total_cost > 0) {
      op.set_percent(100 * ((op.*get_cost)() / total_cost));
      op.set_cumulative_percent(100 * (cumulative_cost / total_cost));
    }
    ranked->Add(std::move(op));
  }
}

std::vector<Operator> AggregateByType(const std::vector<Operator>& ops) {
  std::vector<Operator> type_totals;
  std::map<std::string_view, size_t> index_by_type;
  for (const Operator& op : ops) {
    const auto [entry, is_new] = index_by_type.try_emplace(op.type(), type_totals.size());
    Operator& sum = is_new ? type_totals.emplace_back() : type_totals[entry->second];
    sum.set_type(op.type());
    sum.set_ran_on(is_new || sum.ran_on() == op.ran_on() ? op.ran_on() : "several");
    sum.set_op_count(sum.op_count() + 1);
    if (op.has_executions()) sum.set_executions(sum.executions() + op.executions());
    if (op.has_total_ms()) sum.set_total_ms(sum.total_ms() + op.total_ms());
    if (op.has_cycles()) sum.set_cycles(sum.cycles() + op.cycles());
    if (op.has_ms_per_inference()) {
      sum.set_ms_per_inference(sum.ms_per_inference() + op.ms_per_inference());
    }
  }
  return type_totals;
}

}  // namespace

void SummarizeProfile(std::vector<Operator> ops, Profile profile, Result* result) {
  std::erase_if(ops, [](const Operator& op) {
    return !std::isfinite(op.total_ms() + op.ms_per_inference() + op.cycles()) ||
           std::min({op.total_ms(), op.ms_per_inference(), op.cycles()}) < 0;
  });
  if (ops.empty()) return;
  for (Operator& op : ops) {
    if (op.has_total_ms() && profile.iterations() > 0) {
      op.set_ms_per_inference(op.total_ms() / profile.iterations());
    }
    if (op.has_ms_per_inference()) profile.set_ops_ms(profile.ops_ms() + op.ms_per_inference());
  }
  CostAccessor get_cost = &Operator::cycles;
  if (std::ranges::any_of(ops, &Operator::has_total_ms)) get_cost = &Operator::total_ms;
  if (std::ranges::any_of(ops, &Operator::has_ms_per_inference)) {
    get_cost = &Operator::ms_per_inference;
  }
  RankOperators(AggregateByType(ops), get_cost, result->mutable_op_types());
  RankOperators(std::move(ops), get_cost, result->mutable_ops());
  *result->mutable_profile() = std::move(profile);
}

}  // namespace paddock
