#include "host/domain/case_key.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "common/base/npy_header.h"
#include "common/base/sha256.h"
#include "host/domain/android_build.h"
#include "host/domain/input_format.h"

namespace paddock {
namespace {

KeyFile ToKeyFile(const FileRef& file) {
  return {.name = file.name(),
          .content_digest = file.sha256(),
          .origin = file.has_origin() ? &file.origin() : nullptr};
}

KeyFile GetModelKeyFile(const Case& spec) {
  KeyFile model = ToKeyFile(spec.model());
  model.is_model = true;
  return model;
}

KeyFile GetPackKeyFile(const Pack& pack) {
  std::string content =
      absl::StrJoin(pack.command(), "\n") + absl::StrJoin(pack.environment(), "\n");
  for (const FileRef& file : pack.files()) content += file.sha256();
  // No file name contains a slash, so this name cannot collide with a file name.
  return {.name = "pack/" + pack.runtime(),
          .content_digest = ComputeSha256(content),
          .origin = pack.has_origin() ? &pack.origin() : nullptr};
}

CaseKey::Build MakeBuildKey(const Case& spec, const CaseKeyLookups& lookups) {
  const auto get_prefixed_name = [&](const FileRef& file) {
    return file.name().empty() ? "" : AddPrefix(lookups.get_prefix(ToKeyFile(file)), file.name());
  };
  CaseKey::Build build;
  build.set_runtime_library(get_prefixed_name(spec.runtime_library()) +
                            FormatAndroidDependencies(spec));
  if (spec.has_pack()) build.set_pack(lookups.get_prefix(GetPackKeyFile(spec.pack())));
  build.set_tool(get_prefixed_name(spec.tool()));
  build.set_accelerator_library(get_prefixed_name(spec.accelerator_library()));
  for (const FileRef& file : spec.libraries()) build.add_libraries(get_prefixed_name(file));
  for (const FileRef& file : spec.push()) {
    if (const std::string label = get_prefixed_name(file); label != file.name()) {
      build.add_pushed_files(label);
    }
  }
  std::ranges::sort(*build.mutable_libraries());
  std::ranges::sort(*build.mutable_pushed_files());
  *build.mutable_library_paths() = spec.library_paths();
  *build.mutable_dsp_paths() = spec.dsp_paths();
  return build;
}

CaseKey::Configuration MakeConfigurationKey(const Case& spec) {
  CaseKey::Configuration configuration;
  configuration.set_threads(std::max(spec.threads(), 1U));
  configuration.set_cpus(absl::AsciiStrToLower(spec.cpus()));
  configuration.set_accelerator(spec.accelerator());
  configuration.set_accelerator_device(spec.accelerator_device());
  *configuration.mutable_accelerator_options() = spec.accelerator_options();
  if (spec.has_sustain_s()) configuration.set_sustain_s(spec.sustain_s());
  if (spec.has_rate_hz()) configuration.set_rate_hz(spec.rate_hz());
  if (spec.has_pause_s()) configuration.set_pause_s(spec.pause_s());
  configuration.set_lock_clocks(spec.lock_clocks());
  configuration.set_compile_only(spec.compile_only());
  configuration.set_compile_cache(spec.compile_cache());
  configuration.set_model_memory(spec.model_memory());
  configuration.set_buffers(spec.buffers());
  *configuration.mutable_tool_arguments() = spec.tool_arguments();
  configuration.set_when(spec.when());
  return configuration;
}

void AddRequestedShapes(const Case& spec, const CaseKeyLookups& lookups, CaseKey* key) {
  *key->mutable_requested_shapes() = spec.shapes();
  std::vector<std::vector<uint32_t>> unmatched_shapes;
  for (const Shape& shape : spec.shapes()) unmatched_shapes.push_back(SqueezeShape(shape));
  for (int index = 0; index < spec.inputs_size(); ++index) {
    std::optional<Shape> shape = lookups.get_input_shape(index);
    if (!shape) continue;
    // A --shape and an .npy may describe the same input.
    if (const auto match = std::ranges::find(unmatched_shapes, SqueezeShape(*shape));
        match != unmatched_shapes.end()) {
      unmatched_shapes.erase(match);
      continue;
    }
    shape->set_tensor(spec.inputs(index).tensor());
    *key->add_requested_shapes() = *std::move(shape);
  }
}

void ResolveKeyAndConfiguration(const RuntimeInfo& runtime, Case* spec) {
  ResolveCaseKey(runtime, spec->mutable_key());
  spec->set_configuration(FormatConfiguration(spec->key()));
}

}  // namespace

std::string GetDefaultCaseName(const Case& spec) {
  constexpr size_t kMaxDefaultNameBytes = 60;
  if (spec.probe()) return "probe";
  if (spec.has_model()) return std::filesystem::path(spec.model().name()).stem();
  std::string name = absl::StrJoin(spec.command(), " ");
  if (name.size() <= kMaxDefaultNameBytes) return name;
  size_t end = kMaxDefaultNameBytes - 9;
  while ((name[end] & 0xc0) == 0x80) --end;  // Do not split a UTF-8 sequence.
  // The hash distinguishes long commands that start with the same text.
  return name.substr(0, end) + "..." + ComputeSha256(name).substr(0, 6);
}

std::vector<KeyFile> ListKeyFiles(const Case& spec) {
  std::vector<KeyFile> files;
  if (spec.has_model()) files.push_back(GetModelKeyFile(spec));
  if (spec.has_pack()) files.push_back(GetPackKeyFile(spec.pack()));
  for (const FileRef* file : {&spec.runtime_library(), &spec.tool(), &spec.accelerator_library()}) {
    if (!file->name().empty()) files.push_back(ToKeyFile(*file));
  }
  for (const FileRef& file : spec.libraries()) files.push_back(ToKeyFile(file));
  for (const FileRef& file : spec.push()) files.push_back(ToKeyFile(file));
  return files;
}

std::string AddPrefix(const std::string& prefix, const std::string& name) {
  return prefix.empty() ? name : prefix + "/" + name;
}

CaseKey BuildCaseKey(const Case& spec, const CaseKeyLookups& lookups) {
  CaseKey key;
  key.set_name(
      AddPrefix(spec.has_model() ? lookups.get_prefix(GetModelKeyFile(spec)) : "", spec.name()));
  key.set_runtime(spec.runtime());
  *key.mutable_build() = MakeBuildKey(spec, lookups);
  *key.mutable_configuration() = MakeConfigurationKey(spec);
  *key.mutable_configuration()->mutable_values() = spec.values();
  key.set_signature(spec.signature());
  *key.mutable_dims() = spec.dims();
  AddRequestedShapes(spec, lookups, &key);
  *key.mutable_input_shapes() = key.requested_shapes();
  return key;
}

std::optional<Shape> ParseNpyShape(std::string_view file_head) {
  const std::optional<NpyFields> fields = ParseNpyFields(file_head);
  if (!fields) return std::nullopt;
  Shape shape;
  for (const int64_t size : fields->shape) shape.add_dims(std::min<int64_t>(size, UINT32_MAX));
  return shape;
}

void ResolveCaseKey(const RuntimeInfo& runtime, CaseKey* key) {
  if (!runtime.signature().empty()) key->set_signature(runtime.signature());
  if (runtime.inputs().empty()) return;
  key->clear_input_shapes();
  for (const Tensor& input : runtime.inputs()) {
    Shape* shape = key->add_input_shapes();
    shape->set_tensor(input.name());
    *shape->mutable_dims() = input.shape();
  }
}

void ResolveResultKeys(Result* result) {
  Case* spec = result->mutable_case_();
  MarkSoftwareRenderer(result->delegation(), spec->mutable_key());
  if (spec->has_base()) {
    MarkSoftwareRenderer(result->base().delegation(), spec->mutable_base()->mutable_key());
  }
  ResolveKeyAndConfiguration(result->runtime(), spec);
  if (spec->has_base()) ResolveKeyAndConfiguration(result->base().runtime(), spec->mutable_base());
}

std::vector<std::string> FormatConfigurationParts(const CaseKey& key) {
  const CaseKey::Configuration& options = key.configuration();
  const CaseKey::Build& build = key.build();
  std::vector<std::string> parts;
  const auto add_part_if = [&](bool applies, const std::string& part) {
    if (applies) parts.push_back(part);
  };
  const auto add_setting = [&](const char* name, const std::string& value) {
    if (!value.empty()) parts.push_back(absl::StrCat(name, " ", value));
  };
  add_part_if(!key.runtime().empty(), key.runtime());
  add_part_if(true,
              options.threads() > 1 ? fmt::format("{} threads", options.threads()) : "1 thread");
  add_setting("signature", key.signature());
  add_setting("cpus", options.cpus());
  add_setting("accelerator", options.accelerator() + build.accelerator_library());
  add_setting("device", options.accelerator_device());
  if (options.software_renderer()) parts.emplace_back("software renderer");
  add_setting("options", absl::StrJoin(options.accelerator_options(), " "));
  add_part_if(!key.dims().empty(), FormatDimensions(key.dims()));
  if (key.requested_shapes_size() > kMaxListedShapes) {
    add_setting("shapes", FormatShapesBriefly(key.requested_shapes()));
  } else {
    for (const Shape& shape : key.requested_shapes()) {
      add_setting("shape", absl::StrJoin(shape.dims(), "x"));
    }
  }
  add_setting("values", FormatInputValues(options.values()));
  add_setting("input", options.inputs());
  if (options.has_sustain_s()) {
    parts.push_back(fmt::format("sustained {:g} s", options.sustain_s()));
  }
  if (options.has_rate_hz()) parts.push_back(fmt::format("{:g} Hz", options.rate_hz()));
  if (options.has_pause_s()) parts.push_back(fmt::format("pause {:g} s", options.pause_s()));
  add_part_if(options.lock_clocks(), "clocks locked");
  add_part_if(options.compile_only(), "compile only");
  add_setting("cache", options.compile_cache());
  add_setting("memory", options.model_memory());
  add_setting("buffers", options.buffers());
  add_setting("library", build.runtime_library());
  add_part_if(build.has_pack(), build.pack().empty() ? "own pack" : "own pack " + build.pack());
  add_setting("tool", build.tool());
  add_setting("arguments", absl::StrJoin(options.tool_arguments(), " "));
  add_setting("libraries", absl::StrJoin(build.libraries(), " "));
  add_setting("library path", absl::StrJoin(build.library_paths(), ":"));
  add_setting("DSP path", absl::StrJoin(build.dsp_paths(), ";"));
  add_setting("push", absl::StrJoin(build.pushed_files(), " "));
  add_setting("when", options.when());
  return parts;
}

std::string FormatConfiguration(const CaseKey& key) {
  return absl::StrJoin(FormatConfigurationParts(key), ", ");
}

std::string FormatShape(const Shape& shape) {
  return shape.dims().empty() ? "scalar" : absl::StrJoin(shape.dims(), "x");
}

std::string FormatShapes(const ShapeList& shapes) {
  return absl::StrJoin(shapes, " and ",
                       [](std::string* text, const Shape& shape) { *text += FormatShape(shape); });
}

// CaseKey has no map, so protobuf writes its fields in the order of their numbers.
std::string SerializeIdentity(const CaseKey& key) {
  CaseKey identity = key;
  identity.clear_requested_shapes();
  identity.clear_dims();
  // A new version of a model may rename its tensors.
  for (Shape& shape : *identity.mutable_input_shapes()) shape.clear_tensor();
  return identity.SerializeAsString();
}

std::string SerializeInputOptions(const CaseKey& key) {
  std::vector<std::string> options;
  for (const Dimension& dimension : key.dims()) {
    options.push_back(fmt::format(";dim {}={}", dimension.name(), dimension.size()));
  }
  for (const InputValue& value : key.configuration().values()) {
    options.push_back(";value " + ComputeSha256(value.SerializeAsString()));
  }
  std::ranges::sort(options);
  return options.empty() ? "" : ComputeSha256(absl::StrJoin(options, ""));
}

std::string SerializeWorkload(const CaseKey& key) {
  CaseKey workload;
  workload.set_signature(key.signature());
  // If no shape is requested, the model's own shape applies. Omit that shape, because a vendor tool
  // does not report it.
  if (!key.requested_shapes().empty() || !key.dims().empty()) {
    *workload.mutable_input_shapes() = key.input_shapes();
  }
  *workload.mutable_configuration()->mutable_values() = key.configuration().values();
  CaseKey::Configuration* pacing = workload.mutable_configuration();
  pacing->set_inputs(key.configuration().inputs());
  pacing->set_sustain_s(key.configuration().sustain_s());
  pacing->set_rate_hz(key.configuration().rate_hz());
  pacing->set_pause_s(key.configuration().pause_s());
  return SerializeIdentity(workload);
}

std::string ComputeProgramDigest(const Case& spec) {
  std::vector<std::string> digests;
  for (const KeyFile& file : ListKeyFiles(spec)) digests.push_back(file.content_digest);
  for (const FileRef& file : spec.model_files()) digests.push_back(file.sha256());
  for (const Pack& build : spec.android_builds()) {
    for (const FileRef& file : build.files()) digests.push_back(file.sha256());
  }
  std::ranges::sort(digests);
  return ComputeSha256(absl::StrJoin(digests, "") + absl::StrJoin(spec.command(), "\n"));
}

std::string ComputeInputDigest(const Case& spec) {
  std::string digests;
  for (const Input& input : spec.inputs()) digests += input.file().sha256();
  return digests.empty() ? "" : ComputeSha256(digests);
}

std::vector<uint32_t> SqueezeShape(const Shape& shape) {
  std::vector<uint32_t> dims(shape.dims().begin(), shape.dims().end());
  std::erase(dims, 1);
  return dims;
}

void MarkSoftwareRenderer(const Delegation& delegation, CaseKey* key) {
  if (delegation.software()) key->mutable_configuration()->set_software_renderer(true);
}

}  // namespace paddock
