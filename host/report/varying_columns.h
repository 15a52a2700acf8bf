// Finds the settings that vary among a job's results. Only FormatLabel escapes control characters.
#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "proto/result.pb.h"

namespace paddock::cli {

using Results = std::vector<const Result*>;

class VaryingColumns {
 public:
  explicit VaryingColumns(const Results& results);

  // The setup columns show how a model was run (accelerator, cache and so on). These functions
  // return their headings and a result's cells. A cell is empty if the setting does not vary.
  static std::vector<std::string> GetSetupHeadings();
  std::vector<std::string> GetSetupCells(const Result& result) const;

  // The non-default settings that are common to all results, such as "accelerator gpu".
  std::vector<std::string> GetCommonSetup(const Result& result) const;

  // The device, and the result's value for each setting that varies.
  std::string FormatLabel(const Result& result) const;

  // Whether each setting differs among the results.
  bool round = false;
  bool name = false;
  bool runtime = false;
  bool threads = false;
  bool cpus = false;

 private:
  struct Setting {
    std::string name;
    std::string content;  // hashes, since different builds often have the same name
    bool operator==(const Setting&) const = default;
  };
  std::vector<Setting> GetSetup(const Case& spec) const;
  void FindCommonInputOptions(const Results& results);
  // Formats the signature that ran, and the model's other signatures that did not run in any
  // result.
  std::string FormatSignature(const Result& result) const;

  std::vector<std::vector<Setting>> distinct_values_;  // for each column, in the results' order
  // The serialized dimensions and requested shapes that are common to all cases that have a model.
  std::set<std::string> common_dims_;
  std::set<std::string> common_shapes_;
  std::set<std::pair<std::string, std::string>> run_signatures_;  // (model's hash, signature)
};

}  // namespace paddock::cli
