// Builds, compares and formats CaseKey. docs/history.md has the rules.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "proto/result.pb.h"

namespace paddock {

using ShapeList = google::protobuf::RepeatedPtrField<Shape>;
using DimensionList = google::protobuf::RepeatedPtrField<Dimension>;

// The stem of the model's file name, the command, or "probe".
std::string GetDefaultCaseName(const Case& spec);

// A file or pack whose name is part of a case's key. Its content may change between jobs.
struct KeyFile {
  bool is_model = false;
  std::string name;
  std::string content_digest;
  const FileOrigin* origin = nullptr;  // points into the case; null if the client sent none
};
std::vector<KeyFile> ListKeyFiles(const Case& spec);

// Returns "`prefix`/`name`", or `name` if `prefix` is empty.
std::string AddPrefix(const std::string& prefix, const std::string& name);

// Lookups for the inputs of BuildCaseKey that a Case does not contain.
struct CaseKeyLookups {
  // The directory that distinguishes the file from other files with the same name; empty if none is
  // needed.
  std::function<std::string(const KeyFile&)> get_prefix;
  // The shape in the header of Case.inputs[index]; nullopt if that file is not an .npy.
  std::function<std::optional<Shape>(int index)> get_input_shape;
};
CaseKey BuildCaseKey(const Case& spec, const CaseKeyLookups& lookups);

// Returns the shape in `file_head`, the first bytes of a file, if that file is an .npy.
std::optional<Shape> ParseNpyShape(std::string_view file_head);

// Fills in the input shapes and the signature that `runtime` reports.
void ResolveCaseKey(const RuntimeInfo& runtime, CaseKey* key);

// Resolves the keys of a result's case and of its base, and sets their `configuration` text.
void ResolveResultKeys(Result* result);

// The key without its name, such as "litert, 2 threads, cpus big". Only for display.
std::string FormatConfiguration(const CaseKey& key);
std::vector<std::string> FormatConfigurationParts(const CaseKey& key);
std::string FormatShape(const Shape& shape);
std::string FormatShapes(const ShapeList& shapes);

// Returns bytes that are equal for two keys if and only if the keys identify the same case. The
// store saves the hash of these bytes.
std::string SerializeIdentity(const CaseKey& key);

// Returns text that is equal for two keys with the same --dim and --value options, in any order.
// The text is empty if the key has no such options.
std::string SerializeInputOptions(const CaseKey& key);

// Returns bytes that are equal for two keys with the same signature, requested shapes, inputs and
// pacing, regardless of the runtime and the other options.
std::string SerializeWorkload(const CaseKey& key);

// A digest of the command and of every file that determines what is executed.
std::string ComputeProgramDigest(const Case& spec);

// A digest of the input files' content; empty if the inputs are generated.
std::string ComputeInputDigest(const Case& spec);

// Returns the dimensions other than 1. Requested shapes are compared in this form, because an .npy
// may omit dimensions of size 1.
std::vector<uint32_t> SqueezeShape(const Shape& shape);

// Gives the results of a software renderer a separate key, so that they are never added to a GPU's
// series.
void MarkSoftwareRenderer(const Delegation& delegation, CaseKey* key);

}  // namespace paddock
