// Formats the fields of one result. Only FormatResultDetail escapes control characters.
#pragma once

#include <string>
#include <vector>

#include "proto/result.pb.h"

namespace paddock::cli {

// Returns `text` if `condition` is true, and an empty string otherwise.
std::string TextIf(bool condition, std::string text);

// Joins the non-empty elements of `parts`.
std::string JoinNonEmpty(std::vector<std::string> parts, const char* separator = ", ");

// At least three significant digits, and never an exponent.
std::string FormatNumber(double value);

// "2027-01-05 18:30:00", in the local time zone.
std::string FormatLocalTime(const std::string& rfc3339);

// "branch=main commit=1a2b3c"
std::string FormatLabels(const google::protobuf::Map<std::string, std::string>& labels);

// "12.1-12.4", or empty.
std::string FormatMedianInterval(const Latency& latency);

// The requested CPU group and list, such as "big 4-7". Unknown parts are omitted.
std::string FormatCpus(const Result& result);

// "valid", "INVALID" or the status.
std::string FormatResultVerdict(const Result& result);
// The result's verdict, followed by "*" if it is valid and has warnings.
std::string FormatMarkedVerdict(const Result& result);

// "CODE: detail".
std::string FormatFinding(const Finding& finding);

// Every detail of `result`, as indented lines.
std::string FormatResultDetail(const Result& result);

// The measurements of --sustain and --rate; empty if neither option was set.
std::string FormatPacing(const Result& result);

// A one-line summary of an attempt that was retried.
std::string FormatAttempt(const Result& attempt);

}  // namespace paddock::cli
