// A case's results over time. docs/history.md describes the method.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "proto/compare.pb.h"

namespace paddock {

// Builds the series that `result` belongs to. If `result` is valid and has a primary metric, the
// series has one point, with the value of that metric.
Series BuildSeries(const Case& spec, const Device& device, const Result& result);

// Adds the input shapes to the configuration text of series that would otherwise have identical
// text. This happens when a new version of a model has a different fixed shape.
void DistinguishConfigurations(const std::vector<Series*>& series_list);

// Estimates the standard deviation of the logarithms of `values`, excluding level shifts.
double EstimateNoiseSigma(std::span<const double> values);

// Returns the indexes at which the level of `values` changes by more than `threshold`. All values
// must be positive.
std::vector<size_t> FindLevelShifts(std::span<const double> values, double threshold);

std::vector<double> GetPointValues(const Series& series);
void AddChangePoints(double threshold, Series* series);

}  // namespace paddock
