#pragma once

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>

#include <sstream>
#include <stdexcept>
#include <string>

#include "host/tools/programs.h"

namespace paddock::testing {

// From protobuf's text format.
inline Case ParseCase(const std::string& text) {
  Case spec;
  if (!google::protobuf::TextFormat::ParseFromString(text, &spec))
    throw std::invalid_argument(text);
  return spec;
}

// Throws, which fails the test, if the log is rejected.
inline ToolReport ParseReport(const Tool& tool, const std::string& log,
                              const std::string& spec = "") {
  const absl::StatusOr<ToolReport> report = tool.read_report(ParseCase(spec), log);
  if (!report.ok()) throw std::runtime_error(GetMessage(report.status()));
  return *report;
}

// Empty if the log is accepted.
inline std::string GetParseError(const Tool& tool, const std::string& log,
                                 const std::string& spec = "") {
  return GetMessage(tool.read_report(ParseCase(spec), log).status());
}

// Empty if the report has none.
inline std::string FormatReportDelegation(const ToolReport& report) {
  return report.delegation ? report.delegation->ShortDebugString() : "";
}

inline std::string FormatZeroDelegation(const std::string& accelerator) {
  return "accelerator: \"" + accelerator + "\" share: 0 delegated_nodes: 0 complete: false";
}

// Formats the fields that are set, in field order, with 9 significant digits.
inline std::string FormatLatencyFields(const Latency& latency) {
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  Latency::GetReflection()->ListFields(latency, &fields);
  std::ostringstream text;
  text.precision(9);
  for (const auto* field : fields) {
    text << (field == fields.front() ? "" : " ") << field->name() << "="
         << (field->name() == "count" ? latency.count()
                                      : Latency::GetReflection()->GetDouble(latency, field));
  }
  return text.str();
}

}  // namespace paddock::testing
