#pragma once

#include "host/store/sql/database.h"

namespace paddock {

// A real database whose clock is ahead by `*clock_offset_ms`.
class ClockOffsetDatabase final : public Database {
 public:
  ClockOffsetDatabase(std::unique_ptr<Database> real, const int64_t* clock_offset_ms)
      : real_(std::move(real)), clock_offset_ms_(clock_offset_ms) {}

  TypeNames type_names() const override { return real_->type_names(); }
  absl::StatusOr<SqlRows> Query(const std::string& sql,
                                const std::vector<SqlValue>& values) override {
    return real_->Query(sql, values);
  }
  absl::StatusOr<int64_t> Begin() override {
    ASSIGN_OR_RETURN(const int64_t now_ms, real_->Begin());
    return now_ms + *clock_offset_ms_;
  }
  absl::Status Sync() override { return real_->Sync(); }
  absl::Status BackUp(const std::filesystem::path& directory) override {
    return real_->BackUp(directory);
  }

 private:
  std::unique_ptr<Database> real_;
  const int64_t* clock_offset_ms_;
};

}  // namespace paddock
