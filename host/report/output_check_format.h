// Formats delegation and output checks. An unknown value is formatted as an empty string.
#pragma once

#include <string>

#include "proto/result.pb.h"

namespace paddock::cli {

// "71.3%". Never rounds to "100%" or "0%".
std::string FormatPercent(double fraction);

// "87.5% fp16".
std::string FormatDelegatedFraction(const Delegation& delegation);
// Like FormatDelegatedFraction, with the accelerator's name, node count and partition count.
std::string FormatDelegationDetail(const Delegation& delegation);

// The largest error and the lowest cosine among the result's agreements.
Agreement GetWorstAgreement(const Result& result);
std::string FormatMaxError(const Agreement& agreement);
std::string FormatCosine(const Agreement& agreement);
std::string FormatAgreement(const Agreement& agreement);

std::string FormatAccuracy(const Accuracy& accuracy);
std::string FormatMetric(const Metric& metric);

}  // namespace paddock::cli
