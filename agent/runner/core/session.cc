#include "agent/runner/core/session.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "agent/runner/core/cycle_counter.h"
#include "agent/runner/core/input_writer.h"
#include "agent/runner/core/inputs.h"
#include "agent/runner/core/outputs.h"
#include "agent/runner/core/scorer.h"
#include "agent/runner/core/timed_loop.h"

namespace paddock::runner {
namespace {

using Json = nlohmann::json;

constexpr int kProtocolVersion = 1;
constexpr size_t kMaxMessageBytes = size_t{1} << 20;
constexpr int64_t kMaxIterationCount = 100'000;
constexpr int64_t kMaxThreads = 1024;
constexpr int64_t kMaxDurationNs = int64_t{365} * 24 * 3600 * 1'000'000'000;

// A missing field defaults to `min_value`.
int64_t ParseIntegerField(const Json& message, const std::string& key, int64_t min_value,
                          int64_t max_value) {
  const Json value = message.value(key, Json(min_value));
  if (!value.is_number_integer() || value.get<int64_t>() < min_value ||
      value.get<int64_t>() > max_value) {
    throw std::runtime_error(key + " must be an integer from " + std::to_string(min_value) +
                             " to " + std::to_string(max_value) + ", not " + value.dump());
  }
  return value.get<int64_t>();
}

std::vector<InputShape> ParseShapes(const Json& message) {
  std::vector<InputShape> shapes;
  for (const Json& shape : message.value("shapes", Json::array())) {
    shapes.push_back({shape.value("name", ""), shape.at("dims").get<Shape>()});
  }
  return shapes;
}

std::vector<InputValue> ParseValues(const Json& message) {
  std::vector<InputValue> values;
  for (const Json& value : message.value("values", Json::array())) {
    values.push_back(
        {value.value("name", ""), value.at("elements").get<std::vector<std::string>>()});
  }
  return values;
}

std::vector<InputRange> ParseRanges(const Json& message) {
  std::vector<InputRange> ranges;
  for (const Json& range : message.value("ranges", Json::array())) {
    ranges.push_back({range.at("name").get<std::string>(), range.at("low").get<double>(),
                      range.at("high").get<double>()});
  }
  return ranges;
}

// Returns true for `true_value`, false for `false_value`, and nullopt if the field is missing or
// empty.
std::optional<bool> ParseChoiceField(const Json& message, const std::string& key,
                                     const std::string& false_value,
                                     const std::string& true_value) {
  const std::string value = message.value(key, "");
  if (value.empty()) return std::nullopt;
  if (value != false_value && value != true_value) {
    throw std::runtime_error(key + " must be " + false_value + " or " + true_value + ", not " +
                             value);
  }
  return value == true_value;
}

LoadOptions ParseLoadOptions(const Json& message) {
  LoadOptions options{message.at("model").get<std::string>(),
                      static_cast<int>(ParseIntegerField(message, "threads", 1, kMaxThreads))};
  const Json accelerator = message.value("accelerator", Json::object());
  options.accelerator.name = accelerator.value("name", "");
  options.accelerator.library = accelerator.value("library", "");
  options.accelerator.device = accelerator.value("device", "");
  const Json settings = accelerator.value("options", Json::object());
  for (const auto& [key, value] : settings.get<std::map<std::string, std::string>>()) {
    options.accelerator.options.emplace_back(key, value);
  }
  options.profile = message.value("profile", false);
  options.cache_directory = message.value("cache", "");
  options.map_model = ParseChoiceField(message, "model_memory", "copied", "mapped");
  options.copy_buffers = ParseChoiceField(message, "buffers", "shared", "copied").value_or(false);
  options.signature = message.value("signature", "");
  return options;
}

Json IdentityToJson(const RuntimeIdentity& identity) {
  Json json = {{"name", identity.name}, {"version", identity.version}, {"build", identity.build}};
  if (!identity.other_signatures.empty()) {
    json["signature"] = identity.signature;
    json["other_signatures"] = identity.other_signatures;
  }
  if (!identity.kernel_note.empty()) json["kernel_note"] = identity.kernel_note;
  return json;
}

// Detects a runtime that ignores LoadOptions::signature.
void CheckSelectedSignature(const std::string& requested, const RuntimeIdentity& identity) {
  if (requested.empty() || requested == identity.signature) return;
  throw std::runtime_error("--signature: the model has no signature '" + requested + "' on " +
                           identity.name + "; remove the option");
}

Json DelegationToJson(const Delegation& delegation) {
  Json json = {{"accelerator", delegation.accelerator}};
  if (delegation.nodes) json["nodes"] = *delegation.nodes;
  if (delegation.delegated_nodes) json["delegated_nodes"] = *delegation.delegated_nodes;
  if (delegation.partitions) json["partitions"] = *delegation.partitions;
  if (delegation.complete) json["complete"] = *delegation.complete;
  if (!delegation.precision.empty()) json["precision"] = delegation.precision;
  if (!delegation.adapter.empty()) json["adapter"] = delegation.adapter;
  if (delegation.software) json["software"] = *delegation.software;
  if (delegation.is_share_unknown) json["share_unknown"] = true;
  return json;
}

Json OperatorToJson(const OperatorCost& op) {
  Json json = {{"name", op.name},
               {"type", op.type},
               {"ran_on", op.ran_on},
               {"executions", op.executions},
               {"total_ns", op.total_ns}};
  if (op.cycles) json["cycles"] = *op.cycles;
  return json;
}

void CheckModelFile(const std::string& path) {
  std::error_code error;
  const auto bytes = std::filesystem::file_size(path, error);
  if (error) throw std::runtime_error("cannot read the model " + path + ": " + error.message());
  if (bytes == 0) throw std::runtime_error("the model file is empty; export or copy it again");
}

class Session {
 public:
  explicit Session(const RuntimeFactory& open_runtime) : open_runtime_(open_runtime) {}

  Json HandleRequest(const std::string& line) {
    try {
      const Json message = Json::parse(line);
      const auto op = message.at("op").get<std::string>();
      if (op == "load") return HandleLoad(message);
      if (op == "run") return RetryWithDynamicOutputs([&] { return HandleRun(message); });
      if (op == "outputs") return HandleOutputs(message);
      if (op == "score") return RetryWithDynamicOutputs([&] { return HandleScore(message); });
      if (op == "profile") return HandleProfile(message);
      return {{"error", "unknown op '" + op + "'; expected load, run, outputs, profile or score"}};
    } catch (const Unsupported& error) {
      return {{"error", error.what()}, {"unsupported", true}};
    } catch (const Json::exception& error) {
      return {{"error", std::string("malformed message: ") + error.what()}};
    } catch (const std::bad_alloc&) {
      return {{"error", "out of memory; use a smaller model or shape"}};
    } catch (const std::exception& error) {
      return {{"error", error.what()}};
    }
  }

 private:
  // If the request throws DynamicOutputsRequired, reloads the model and repeats the whole request,
  // so that no iteration's time includes the failure or the reload.
  template <typename Handler>
  Json RetryWithDynamicOutputs(const Handler& handle_request) {
    try {
      return handle_request();
    } catch (const DynamicOutputsRequired&) {
      if (has_dynamic_outputs_ || has_run_) throw;
    }
    has_dynamic_outputs_ = true;
    ReloadModel();
    return handle_request();
  }

  void ReloadModel() {
    runtime_.reset();
    can_profile_ = false;
    HandleLoad(Json(load_request_));
  }

  Json HandleLoad(const Json& message) {
    if (runtime_) throw std::runtime_error("a model is already loaded; start another runner");
    LoadOptions options = ParseLoadOptions(message);
    options.has_dynamic_outputs = has_dynamic_outputs_;
    const Preprocess preprocess = ParsePreprocess(message.value("preprocess", ""));
    const auto seed = message.value("seed", uint64_t{0});
    CheckModelFile(options.model_path);
    std::unique_ptr<Runtime> runtime = open_runtime_();

    const int64_t load_start_ns = clock_.NowNs();
    std::vector<TensorSpec> inputs = runtime->Load(options);
    const int64_t load_ns = clock_.NowNs() - load_start_ns;
    CheckSelectedSignature(options.signature, runtime->GetIdentity());

    const auto plan = PlanInputs(inputs, ParseShapes(message), ParseFileList(message, "inputs"),
                                 ParseValues(message), ParseRanges(message));
    for (size_t i = 0; i < plan.size(); ++i) inputs[i] = plan[i].spec;
    const int64_t prepare_start_ns = clock_.NowNs();
    runtime->Prepare(inputs);
    const int64_t prepare_ns = clock_.NowNs() - prepare_start_ns;

    model_ = {WriteInputs(*runtime, plan, preprocess, seed), runtime->GetOutputSpecs()};
    const std::vector<std::string> generated_inputs = ListGeneratedInputs(plan);
    has_generated_inputs_ = !generated_inputs.empty();
    runtime_ = std::move(runtime);
    can_profile_ = options.profile;
    load_request_ = message;
    preprocess_ = preprocess;
    Json reply = {{"protocol", kProtocolVersion},
                  {"features", Json::array({"signature", "values"})},
                  {"runtime", IdentityToJson(runtime_->GetIdentity())},
                  {"load_ns", load_ns},
                  {"prepare_ns", prepare_ns},
                  {"inputs", SpecsToJson(model_.inputs)},
                  {"generated_inputs", generated_inputs},
                  {"outputs", SpecsToJson(model_.outputs)}};
    if (options.accelerator.is_requested())
      reply["delegation"] = DelegationToJson(runtime_->GetDelegation());
    return reply;
  }

  Json HandleRun(const Json& message) {
    if (!runtime_) throw std::runtime_error("no model is loaded; send load first");
    const RunRequest request{ParseIntegerField(message, "count", 1, kMaxIterationCount),
                             ParseIntegerField(message, "budget_ns", 0, kMaxDurationNs),
                             ParseIntegerField(message, "pause_ns", 0, kMaxDurationNs),
                             ParseIntegerField(message, "period_ns", 0, kMaxDurationNs)};
    Meter* meter = message.value("count_cycles", false) ? &cycle_counter_ : nullptr;
    const auto run_inference = [this] { runtime_->Invoke(); };
    cycle_counter_.ReadAndReset();  // Discards the counts of a failed run.
    has_outputs_ = false;
    const Timings timings = loop_.Run(request, run_inference, meter);
    if (!has_run_ && has_generated_inputs_)
      CheckOutputsNotEmpty(model_, runtime_->GetOutputSpecs());
    has_run_ = true;
    has_outputs_ = true;

    Json reply = {{"start_ns", timings.start_ns}, {"duration_ns", timings.duration_ns}};
    const Counts counts = cycle_counter_.ReadAndReset();
    if (counts.cycles) reply["cycles"] = *counts.cycles;
    if (counts.instructions) reply["instructions"] = *counts.instructions;
    if (counts.counted_ns) reply["counted_ns"] = *counts.counted_ns;
    if (counts.user_mode_only) reply["user_mode_only"] = true;
    return reply;
  }

  Json HandleProfile(const Json& message) {
    if (!can_profile_)
      throw std::runtime_error("op 'profile' is allowed only once, after a load with profile=true");
    const int64_t count = ParseIntegerField(message, "count", 1, kMaxIterationCount);
    const int64_t budget_ns = ParseIntegerField(message, "budget_ns", 0, kMaxDurationNs);
    can_profile_ = false;
    has_outputs_ = false;
    runtime_->BeginProfile();
    const int64_t begin_ns = clock_.NowNs();
    int64_t iterations = 0;
    int64_t inference_ns = 0;
    while (iterations < count) {
      const int64_t start_ns = clock_.NowNs();
      runtime_->Invoke();
      const int64_t end_ns = clock_.NowNs();
      runtime_->CollectProfile();
      inference_ns += end_ns - start_ns;
      ++iterations;
      if (budget_ns > 0 && end_ns - begin_ns >= budget_ns) break;
    }
    has_outputs_ = true;
    Json ops = Json::array();
    for (const OperatorCost& op : runtime_->EndProfile()) ops.push_back(OperatorToJson(op));
    if (ops.empty())
      throw Unsupported("the runtime reported no operator timings; run without --profile");
    return {{"iterations", iterations}, {"inference_ns", inference_ns}, {"ops", ops}};
  }

  Json HandleOutputs(const Json& message) {
    if (!has_outputs_) throw std::runtime_error("there are no outputs yet; send run first");
    Json reply = DescribeOutputs(*runtime_, model_, message);
    const std::string kernel_note = runtime_->GetIdentity().kernel_note;
    if (!kernel_note.empty()) reply["kernel_note"] = kernel_note;
    return reply;
  }

  Json HandleScore(const Json& message) {
    if (!runtime_) throw std::runtime_error("no model is loaded; send load first");
    if (model_.inputs.empty())
      throw std::runtime_error("--dataset needs a model that has an input");
    const int64_t budget_ns = ParseIntegerField(message, "budget_ns", 0, kMaxDurationNs);
    has_outputs_ = false;
    // `scorer_` is moved to a local so that an exception discards the totals and a retry cannot
    // skip the invalid entry.
    std::unique_ptr<Scorer> scorer = std::move(scorer_);
    if (!scorer) {
      scorer = std::make_unique<Scorer>(message.at("dataset").get<std::string>(), model_.inputs[0],
                                        preprocess_, [this](bool reload) -> Runtime& {
                                          if (reload) ReloadModel();
                                          return *runtime_;
                                        });
    }
    const int64_t begin_ns = clock_.NowNs();
    const Accuracy& accuracy = scorer->accuracy();
    do {
      scorer->ScoreNextExample();
    } while (!accuracy.done && (budget_ns == 0 || clock_.NowNs() - begin_ns < budget_ns));
    scorer_ = std::move(scorer);
    return {{"count", accuracy.count},
            {"top1", accuracy.top1},
            {"top5", accuracy.top5},
            {"done", accuracy.done}};
  }

  const RuntimeFactory& open_runtime_;
  // The counter is created before the runtime, so that the runtime's threads inherit it.
  CycleCounter cycle_counter_{FindCorePmus()};
  std::unique_ptr<Runtime> runtime_;
  Clock clock_;
  TimedLoop loop_{clock_};
  bool has_generated_inputs_ = false;
  bool has_dynamic_outputs_ = false;
  bool has_run_ = false;  // A run request has succeeded.
  bool has_outputs_ = false;
  bool can_profile_ = false;
  Json load_request_;
  ModelInterface model_;
  Preprocess preprocess_;
  std::unique_ptr<Scorer> scorer_;
};

bool SendReply(int socket, const Json& reply) {
  // Tensor names and runtime messages can contain invalid UTF-8.
  const std::string line = reply.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t sent = TEMP_FAILURE_RETRY(send(socket, rest.data(), rest.size(), MSG_NOSIGNAL));
    if (sent < 0) return false;
    rest.remove_prefix(static_cast<size_t>(sent));
  }
  return true;
}

}  // namespace

void ServeRequests(int socket, const RuntimeFactory& open_runtime) {
  Session session(open_runtime);
  std::string pending;
  std::array<char, 4096> chunk{};
  while (pending.size() <= kMaxMessageBytes) {
    if (const size_t end = pending.find('\n'); end != std::string::npos) {
      if (!SendReply(socket, session.HandleRequest(pending.substr(0, end)))) return;
      pending.erase(0, end + 1);
      continue;
    }
    const ssize_t received = TEMP_FAILURE_RETRY(read(socket, chunk.data(), chunk.size()));
    if (received <= 0) return;
    pending.append(chunk.data(), static_cast<size_t>(received));
  }
  SendReply(socket, {{"error", "a message exceeds the limit of 1 MiB"}});
}

}  // namespace paddock::runner
