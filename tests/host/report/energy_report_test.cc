#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "host/report/export/formats.h"
#include "host/report/job_report.h"
#include "host/report/result_format.h"
#include "tests/host/report/parse_message.h"

namespace paddock::cli {
namespace {

using ::testing::HasSubstr;

Job MakeJobWithEnergy() {
  return Parse<Job>(R"(
      job: 'j1' state: DONE
      results {
        device {id: 'a' serial: 'S'} case {name: 'net'} round: 1 status: OK valid: true
        latency_ms {p50: 2} sensors {name: 'power' unit: 'W'}
        raw {launches {start_ms: 1 latency_ms: 2} sensors {name: 'power' at_ms: 900 values: 2.5}}
        energy {
          source: 'power-rails' watts: 2.5 idle_watts: 0.5 window_s: 4 inferences: 64
          joules_per_inference: 0.125 joules_per_inference_low: 0.12
          joules_per_inference_high: 0.13
          rails {name: 'gpu\x1b' joules_per_inference: 0.025}
          rails {name: 'cpu' joules_per_inference: 0.1}
        }
      })");
}

TEST(EnergyReportTest, TerminalReportHasTotalAndRails) {
  for (const Detail detail : {Detail::kTable, Detail::kFull}) {
    const std::string text = FormatJobReport(MakeJobWithEnergy(), detail, 120);
    EXPECT_THAT(text, HasSubstr("125.0 mJ (95%: 120.0 to 130.0) from power-rails"));
    EXPECT_THAT(text, HasSubstr("2.50 W under load, 0.500 W idle; 64 runs in 4.0 s"));
    EXPECT_THAT(text, HasSubstr("gpu\\x1b: 25.00 mJ"));
    EXPECT_LT(text.find("cpu: 100.0 mJ"), text.find("gpu"));
  }
}

TEST(EnergyReportTest, EveryExportHasEnergyAndSource) {
  for (const auto& [name, expected] :
       {std::pair("json", "0.125"),
        {"jsonl", "0.125"},
        {"csv", ",\"power-rails\",0.125,0.12,0.13,2.5,0.5\r\n"},
        {"markdown", "125.0 mJ"},
        {"junit", "125.0 mJ"},
        {"html", R"(aria-label="power, W")"},
        {"html", "125.0 mJ"},
        {"trace", "0.125"},
        {"google-benchmark", R"("joules_per_inference":0.125)"},
        {"github-action-benchmark", R"("unit":"mJ","value":125,)"},
        {"bencher", R"("value":125,"lower_value":120,"upper_value":130)"}}) {
    const exports::Document document =
        exports::ChooseFormat(name, "").value().write(MakeJobWithEnergy());
    EXPECT_THAT(document.text, HasSubstr(expected)) << name;
    EXPECT_THAT(document.text, ::testing::ContainsRegex("power.?-rails")) << name;
    EXPECT_TRUE(document.notes.empty()) << name;
    if (document.text.starts_with('{') || document.text.starts_with('[')) {
      EXPECT_TRUE(nlohmann::json::accept(document.text)) << name;
    }
  }
}

TEST(EnergyReportTest, SmallValueHasThreeSignificantDigits) {
  EXPECT_EQ(FormatNumber(0.0000123), "0.0000123");
}

}  // namespace
}  // namespace paddock::cli
