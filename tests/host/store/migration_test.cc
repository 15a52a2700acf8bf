// Opens the released store of format 1, on SQLite and as the same tables on PostgreSQL.
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "host/store/attempt_store.h"
#include "host/store/baselines.h"
#include "host/store/file_prefixes.h"
#include "host/store/job_store.h"
#include "host/store/last_job.h"
#include "host/store/result_store.h"
#include "host/store/schedule_store.h"
#include "host/store/series_store.h"
#include "host/store/stored_message.h"
#include "tests/host/store/fixture.h"

namespace paddock {
namespace {

using ::testing::UnorderedElementsAre;

// Copies the tables and rows of `source`, an SQLite store, with the column types of `target`.
void CopyTables(Database& source, Database& target) {
  const Database::TypeNames from = source.type_names();
  const Database::TypeNames to = target.type_names();
  const SqlRows objects = source
                              .Query(
                                  "SELECT type, name, sql FROM sqlite_master WHERE sql IS NOT "
                                  "NULL AND name NOT LIKE 'sqlite%' ORDER BY rowid")
                              .value();
  for (const SqlRow& object : objects) {
    const auto [type, table, definition] = object.As<std::string, std::string, std::string>();
    ASSERT_EQ(target.Execute(absl::StrReplaceAll(
                  definition, {{from.auto_increment_key, to.auto_increment_key},
                               {from.blob, to.blob},
                               {from.clustered_table_suffix, to.clustered_table_suffix}})),
              absl::OkStatus());
    if (type != "table") continue;
    const SqlRows columns = source.Query("SELECT type FROM pragma_table_info($1)", {table}).value();
    std::vector<std::string> parameters;
    for (size_t i = 1; i <= columns.size(); ++i) parameters.push_back(fmt::format("${}", i));
    SqlRows rows = source.Query("SELECT * FROM " + table).value();
    for (SqlRow& row : rows) {
      for (size_t i = 0; i < columns.size(); ++i) {
        const auto* bytes = std::get_if<std::string>(&row.values[i]);
        if (bytes != nullptr && columns[i].AsScalar<std::string>() == from.blob) {
          row.values[i] = Blob{*bytes};
        }
      }
      ASSERT_EQ(target.Execute(fmt::format("INSERT INTO {} VALUES ({})", table,
                                           absl::StrJoin(parameters, ", ")),
                               row.values),
                absl::OkStatus());
    }
  }
}

class Format1Store : public ::testing::TestWithParam<std::string> {
 protected:
  Format1Store() {
    const std::filesystem::path path = directory_.path() / "paddock.db";
    std::filesystem::copy_file(PADDOCK_SOURCE_DIR "/tests/host/store/format-1/paddock.db", path);
    database_ = OpenSqlite(path).value();
    if (GetParam() != "PostgreSQL") return;
    std::unique_ptr<Database> target = OpenPostgres(postgres_.emplace().url()).value();
    CopyTables(*database_, *target);
    database_ = std::move(target);
  }

  void Migrate() { store_ = Store::Open(std::move(database_), "here").value(); }

  template <typename Message>
  void EditStoredMessage(const std::string& table, const std::string& column,
                         const std::string& condition, const std::function<void(Message&)>& edit) {
    const auto rows =
        database_->Query(fmt::format("SELECT {} FROM {} WHERE {}", column, table, condition));
    Message message = ParseRows<Message>(rows).value().at(0);
    edit(message);
    ASSERT_TRUE(
        database_
            ->Execute(fmt::format("UPDATE {} SET {} = $1 WHERE {}", table, column, condition),
                      {Blob{message.SerializeAsString()}})
            .ok());
  }

  // "NAME (CONFIGURATION): POINT COUNT" for each series of the first phone that has a point.
  std::vector<std::string> DescribeSeries(const std::string& project = "default") {
    std::vector<std::string> lines;
    const auto is_first_phone = [](const Device& device) { return device.id() == "54d7e21ed91f"; };
    auto all = ListSeries(*store_, project, "", is_first_phone).value();
    for (auto& [id, series] : all) {
      if (series.points().empty()) continue;
      EXPECT_TRUE(ReadPoints(*store_, id, {}, 100, &series).ok());
      lines.push_back(fmt::format("{} ({}): {}", series.case_name(), series.configuration(),
                                  series.points_size()));
    }
    return lines;
  }

  std::string GetMnistBaselineJob() {
    return ListBaselineCandidates(*store_, {"default", {{"branch", "main"}}}, "mnist")
        .value()
        .at(0)
        .job_id;
  }

  testing::TempDirectory directory_;
  std::optional<testing::PostgresServer> postgres_;
  std::unique_ptr<Database> database_;
  std::unique_ptr<Store> store_;
};

TEST_P(Format1Store, OpensWithAllJobsSeriesAndBaselines) {
  Migrate();
  const std::vector<NumberedJob> jobs = ListJobs(*store_, {"default", 100}).value();
  ASSERT_EQ(jobs.size(), 8);
  for (const auto& [number, job] : jobs) {
    const std::vector<StoredResult> results = ReadResults(*store_, job.job(), 0).value();
    EXPECT_EQ(results.size(), job.result_count());
    for (const StoredResult& stored : results) {
      EXPECT_EQ(stored.result.case_().key().name(), stored.result.case_().name());
      size_t event_count = 0;
      EXPECT_TRUE(ForEachEvent(*store_, {stored.task, stored.result.attempt()}, [&](const Event&) {
                    ++event_count;
                  }).ok());
      EXPECT_GT(event_count, 0);
    }
  }
  EXPECT_THAT(DescribeSeries(),
              UnorderedElementsAre("mnist (onnxruntime, 1 thread): 4",
                                   "kws_ref_model (litert, 1 thread, cpus big): 1",
                                   "kws_ref_model (litert, 1 thread, cpus little): 1",
                                   "sh -c echo hello; echo saved >out.txt (1 thread): 1"));
  EXPECT_EQ(ListJobs(*store_, {"vision", 100}).value().size(), 1);
  EXPECT_EQ(GetMnistBaselineJob(), "93102cc642");
  EXPECT_EQ(FindLastJobId(*store_, "default", "owner").value(), "bfb03ba927");
  EXPECT_EQ(ListSchedules(*store_, "").value().at(0).source_job, 9);
  EXPECT_THAT(
      AssignFilePrefixes(*store_, "default", "mnist.onnx", {{"models", false, "new"}}).value(),
      ::testing::ElementsAre(""));
}

TEST_P(Format1Store, SplitsASeriesThatRanAtTwoShapes) {
  EditStoredMessage<Result>(
      "tasks", "result", "job = 2 AND device = '54d7e21ed91f'",
      [](Result& result) { result.mutable_runtime()->mutable_inputs(0)->set_shape(0, 4); });
  EditStoredMessage<Case>("cases", "spec", "job = 2", [](Case& spec) {
    spec.mutable_inputs(0)->mutable_file()->set_name("batch.npy");
  });
  Migrate();
  EXPECT_THAT(DescribeSeries(), ::testing::Contains("mnist (onnxruntime, 1 thread): 3"));
  EXPECT_THAT(DescribeSeries(),
              ::testing::Contains(::testing::MatchesRegex("mnist .*, shape .x1x28x28.: 1")));
}

TEST_P(Format1Store, SplitsASeriesOfTwoModelsInOneJob) {
  const std::string other_sha256(64, 'b');
  EditStoredMessage<Case>("cases", "spec", "job = 4 AND case_index = 1", [&](Case& spec) {
    spec.set_cpus("big");
    spec.mutable_model()->set_sha256(other_sha256);
  });
  Migrate();
  EXPECT_THAT(DescribeSeries(),
              ::testing::IsSupersetOf({"aeea4368/kws_ref_model (litert, 1 thread, cpus big): 1",
                                       "bbbbbbbb/kws_ref_model (litert, 1 thread, cpus big): 1"}));
  // The file continues its series, also after its content changes.
  for (const std::string& content : {other_sha256, std::string("next version")}) {
    EXPECT_THAT(
        AssignFilePrefixes(*store_, "default", "kws_ref_model.tflite", {{"b", false, content}})
            .value(),
        ::testing::ElementsAre("bbbbbbbb"));
  }
}

TEST_P(Format1Store, RemovesDoctorsResultsFromSeries) {
  EditStoredMessage<Job>("jobs", "header", "number = 5", [](Job& job) { job.set_name("doctor"); });
  EditStoredMessage<Case>("cases", "spec", "job = 5",
                          [](Case& spec) { spec.set_name("a pinned command"); });
  Migrate();
  EXPECT_EQ(DescribeSeries().size(), 3);
  EXPECT_EQ(ReadResults(*store_, "ec4d8ed470", 0).value().size(), 2);
}

ON_BOTH_DATABASES(Format1Store);

}  // namespace
}  // namespace paddock
