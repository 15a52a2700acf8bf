#include "agent/runner/onnxruntime/onnxruntime_loader.h"

#include <fcntl.h>
#include <onnxruntime/onnxruntime_session_options_config_keys.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <fstream>
#include <mutex>
#include <nlohmann/json.hpp>
#include <system_error>

#include "agent/runner/core/vulkan_observer.h"

namespace paddock::runner::ort {
namespace {

// ONNX Runtime detects the format by the file name's suffix, but the model's file on a device has
// no suffix.
bool IsOrtFormat(const std::string& path) {
  std::array<char, 8> head{};
  std::ifstream(path, std::ios::binary).read(head.data(), head.size());
  return std::string_view(&head[4], 4) == "ORTM";
}

// A cached partition is a single node, so the original node counts and types are saved with the
// cache.
void SavePlacement(const Placement& placement, const std::filesystem::path& path) {
  const Delegation& delegation = placement.delegation;
  nlohmann::json saved = {{"types", placement.node_types}, {"precision", delegation.precision}};
  if (delegation.nodes && delegation.delegated_nodes) {
    saved["nodes"] = *delegation.nodes;
    saved["delegated_nodes"] = *delegation.delegated_nodes;
  }
  std::ofstream file(path);
  file << saved.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) << std::flush;
  if (!file) throw std::runtime_error("cannot write the compilation cache; free up storage");
}

void RestorePlacement(const std::filesystem::path& path, Placement& placement) {
  const auto saved = nlohmann::json::parse(std::ifstream(path), nullptr, false);
  if (!saved.is_object()) throw std::runtime_error("the compilation cache is corrupt; clear it");
  if (!saved.contains("nodes")) return;
  saved.at("types").get_to(placement.node_types);
  saved.at("precision").get_to(placement.delegation.precision);
  placement.delegation.nodes = saved.at("nodes").get<int64_t>();
  placement.delegation.delegated_nodes = saved.at("delegated_nodes").get<int64_t>();
}

void AppendLogLine(void* log, OrtLoggingLevel /*severity*/, const char* /*category*/,
                   const char* /*id*/, const char* /*location*/, const char* message) {
  static std::mutex mutex;  // A provider may log from its own threads.
  const std::scoped_lock lock(mutex);
  static_cast<std::string*>(log)->append(message).append("\n");
}

}  // namespace

Loader::Loader(const Api& api, OrtEnv* environment, LoadOptions options)
    : api_(api),
      environment_(environment),
      options_(std::move(options)),
      cached_model_(std::filesystem::path(options_.cache_directory) / "compiled.onnx"),
      cached_placement_(std::filesystem::path(options_.cache_directory) / "placement.json"),
      is_ort_format_(IsOrtFormat(options_.model_path)),
      is_cached_(!options_.cache_directory.empty() && std::filesystem::exists(cached_placement_)) {
  if (options_.accelerator.is_requested()) {
    provider_.emplace(api, environment, options_.accelerator, options_.threads);
  }
  CheckRequest();
  if (options_.map_model.has_value()) MapModel();
}

void Loader::CheckRequest() const {
  if (options_.map_model.value_or(false) && !is_ort_format_) {
    throw Unsupported(
        "ONNX Runtime always copies an .onnx file while parsing it; to map the model, convert it "
        "to the .ort format");
  }
  if (options_.cache_directory.empty()) return;
  if (is_ort_format_)
    throw Unsupported(
        "an .ort model is already optimized; use the .onnx model with a compilation cache");
  if (options_.map_model.has_value()) {
    throw Unsupported(
        "ONNX Runtime does not support --model-memory with a compilation cache; remove "
        "--model-memory");
  }
  if (provider_ && !provider_->can_cache()) {
    throw Unsupported("ONNX Runtime has no compilation cache for " + options_.accelerator.name);
  }
}

void Loader::MapModel() {
  const size_t bytes = mapping_bytes_ = std::filesystem::file_size(options_.model_path);
  const int file = open(options_.model_path.c_str(), O_RDONLY | O_CLOEXEC);
  void* address = file < 0 ? MAP_FAILED : mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, file, 0);
  const int error = errno;
  if (file >= 0) close(file);
  if (address == MAP_FAILED) {
    throw std::system_error(error, std::generic_category(), "cannot map the model");
  }
  mapping_.reset(address, [bytes](void* start) { munmap(start, bytes); });
}

void Loader::AddConfigEntry(OrtSessionOptions* session_options, const char* key,
                            const std::string& value) const {
  api_.CheckStatus(api_->AddSessionConfigEntry(session_options, key, value.c_str()));
}

void Loader::UseCache(OrtSessionOptions* session_options) const {
  if (is_cached_) {
    if (!provider_)
      api_.CheckStatus(api_->SetSessionGraphOptimizationLevel(session_options, ORT_DISABLE_ALL));
  } else if (provider_) {
    std::filesystem::remove(cached_model_);  // ONNX Runtime does not overwrite this file.
    AddConfigEntry(session_options, kOrtSessionOptionEpContextEnable, "1");
    AddConfigEntry(session_options, kOrtSessionOptionEpContextFilePath, cached_model_);
  } else {
    api_.CheckStatus(api_->SetOptimizedModelFilePath(session_options, cached_model_.c_str()));
    // Otherwise the cached model would refer to external data files outside the cache directory.
    AddConfigEntry(session_options, kOrtSessionOptionsOptimizedModelExternalInitializersFileName,
                   "weights");
  }
}

OwnedPointer<OrtSession> Loader::CreateSession(const ProfileFiles& profile,
                                               std::string* verbose_log) {
  OrtSessionOptions* session_options = nullptr;
  api_.CheckStatus(api_->CreateSessionOptions(&session_options));
  const OwnedPointer<OrtSessionOptions> owned_session_options(session_options,
                                                              api_->ReleaseSessionOptions);
  // ONNX Runtime pins its threads only if it chooses the thread count, so always set the count.
  const bool provider_has_threads = provider_ && provider_->has_own_threads();
  api_.CheckStatus(
      api_->SetIntraOpNumThreads(session_options, provider_has_threads ? 1 : options_.threads));
  if (!profile.trace_prefix.empty()) {
    api_.CheckStatus(api_->EnableProfiling(session_options, profile.trace_prefix.c_str()));
  }
  if (verbose_log != nullptr) {
    api_.CheckStatus(api_->SetSessionLogSeverityLevel(session_options, ORT_LOGGING_LEVEL_VERBOSE));
    api_.CheckStatus(api_->SetUserLoggingFunction(session_options, AppendLogLine, verbose_log));
  }
  for (const auto& [name, size] : dimensions_) {
    api_.CheckStatus(api_->AddFreeDimensionOverrideByName(session_options, name.c_str(), size));
  }
  if (is_ort_format_)
    AddConfigEntry(session_options, kOrtSessionOptionsConfigLoadModelFormat, "ORT");
  if (options_.map_model.value_or(false)) {
    AddConfigEntry(session_options, kOrtSessionOptionsConfigUseORTModelBytesDirectly, "1");
    AddConfigEntry(session_options, kOrtSessionOptionsConfigUseORTModelBytesForInitializers, "1");
  }
  if (!options_.cache_directory.empty()) UseCache(session_options);
  if (provider_) provider_->AppendTo(session_options, profile.qnn_events);

  OrtSession* session = nullptr;
  const std::string path = is_cached_ ? cached_model_.string() : options_.model_path;
  OrtStatus* status =
      mapping_ ? api_->CreateSessionFromArray(environment_, mapping_.get(), mapping_bytes_,
                                              session_options, &session)
               : api_->CreateSession(environment_, path.c_str(), session_options, &session);
  if (status != nullptr) ThrowLoadError(api_.ConsumeStatusMessage(status));
  // If the model is copied instead of mapped, the mapped pages must not count as resident memory.
  if (mapping_ && !options_.map_model.value_or(false)) {
    madvise(mapping_.get(), mapping_bytes_, MADV_DONTNEED);
  }
  return {session, api_->ReleaseSession};
}

void Loader::ThrowLoadError(const std::string& reason) const {
  const auto reason_contains = [&](const char* text) {
    return reason.find(text) != std::string::npos;
  };
  if (provider_ && !api_.SupportsVersion(kGraphAssignmentApiVersion) &&
      reason_contains("fallback to CPU EP")) {
    throw Unsupported("the accelerator supports only part of the graph, and " +
                      api_.GetDisplayName() +
                      " does not report partial delegation; use 1.24 or later");
  }
  // "xternal data" matches both "External data" and "external data".
  if (mapping_ && reason_contains("xternal data")) {
    throw Unsupported("ONNX Runtime always maps external data; remove --model-memory");
  }
  if (reason_contains("xternal data")) {
    throw std::runtime_error(
        "the model's weights are in an external data file; upload it with --model-file. " + reason);
  }
  CheckVulkanDevice();
  throw std::runtime_error("ONNX Runtime cannot load the model: " + reason +
                           ". Check that it is a complete .onnx file with standard operators, and "
                           "that any data files were uploaded with it");
}

bool Loader::FixDimensions(const std::vector<std::string>& names, const Shape& shape) {
  if (!provider_ || is_cached_) return false;
  const size_t previous_count = dimensions_.size();
  for (size_t axis = 0; axis < names.size() && axis < shape.size(); ++axis) {
    if (!names[axis].empty()) dimensions_[names[axis]] = shape[axis];
  }
  return dimensions_.size() > previous_count;
}

void Loader::ProbePlacement() {
  std::string verbose_log;
  if (api_.SupportsVersion(kSessionLoggerApiVersion)) CreateSession({}, &verbose_log);
  placement_ = provider_->ParsePlacement(verbose_log);
}

void Loader::RecordPlacement(const OrtSession* session) {
  if (provider_) placement_ = provider_->GetPlacement(session);
  // If no node was delegated there is nothing to cache, and the result reports the CPU fallback.
  if (options_.cache_directory.empty() || placement_.delegation.delegated_nodes == 0) return;
  if (is_cached_) return RestorePlacement(cached_placement_, placement_);
  if (!std::filesystem::exists(cached_model_)) {
    throw Unsupported("this ONNX Runtime provider does not write a compilation cache");
  }
  SavePlacement(placement_, cached_placement_);
  is_cached_ = true;
}

}  // namespace paddock::runner::ort
