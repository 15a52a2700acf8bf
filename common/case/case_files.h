#pragma once

#include <vector>

#include "proto/case.pb.h"

namespace paddock {

// Visits the files that appear in the working directory under their original names.
template <typename Visitor>
void ForEachNamedFile(const Case& spec, Visitor visit) {
  for (const auto* files : {&spec.push(), &spec.model_files(), &spec.libraries()}) {
    for (const FileRef& file : *files) visit(file);
  }
  if (spec.has_accelerator_library()) visit(spec.accelerator_library());
}

// Visits every file of `spec`, excluding those of its base.
template <typename Visitor>
void ForEachFile(const Case& spec, Visitor visit) {
  if (spec.has_model()) visit(spec.model());
  ForEachNamedFile(spec, visit);
  for (const auto* inputs : {&spec.inputs(), &spec.references()}) {
    for (const Input& input : *inputs) visit(input.file());
  }
  for (const FileRef& file : spec.pack().files()) visit(file);
  for (const Pack& build : spec.android_builds()) {
    for (const FileRef& file : build.files()) visit(file);
  }
  if (spec.has_labels()) visit(spec.labels());
  if (spec.has_dataset()) visit(spec.dataset());
  if (spec.has_runtime_library()) visit(spec.runtime_library());
  if (spec.has_tool()) visit(spec.tool());
}

template <typename Visitor>
void ForEachMutableFile(Case& spec, Visitor visit) {
  // The cast is safe: each file is a member of the non-const `spec`.
  ForEachFile(spec, [&](const FileRef& file) { visit(const_cast<FileRef&>(file)); });
}

// Returns the base of `spec`, if it has one, followed by `spec`.
inline std::vector<Case*> GetComparisonSides(Case& spec) {
  if (spec.has_base()) return {spec.mutable_base(), &spec};
  return {&spec};
}

}  // namespace paddock
