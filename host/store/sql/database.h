// The database interface of the store. Statements use the SQL subset common to SQLite and
// PostgreSQL, with the parameters $1, $2, ...
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "common/base/status.h"

namespace paddock {

struct Blob {
  std::string bytes;
};
using SqlValue = std::variant<std::monostate, int64_t, std::string, Blob>;

struct SqlRow {
  // Decodes the first sizeof...(Types) columns, for use with a structured binding. Each type is
  // std::string (text or blob), bool, an integer type, or a std::optional of one of those. Without
  // std::optional, NULL is decoded as an empty string or 0.
  template <typename... Types>
  std::tuple<Types...> As() const {
    return DecodeColumns<Types...>(std::index_sequence_for<Types...>());
  }

  // Decodes a row that has one column.
  template <typename Type>
  Type AsScalar() const {
    return DecodeColumn<Type>(0);
  }

  std::vector<SqlValue> values;

 private:
  template <typename Type>
  Type DecodeColumn(size_t column) const {
    const SqlValue& value = values[column];
    if constexpr (std::is_same_v<Type, std::string>) {
      const auto* bytes = std::get_if<std::string>(&value);
      return bytes == nullptr ? std::string() : *bytes;
    } else if constexpr (std::is_integral_v<Type>) {
      const auto* number = std::get_if<int64_t>(&value);
      return static_cast<Type>(number == nullptr ? 0 : *number);
    } else {
      if (std::holds_alternative<std::monostate>(value)) return std::nullopt;
      return DecodeColumn<typename Type::value_type>(column);
    }
  }

  template <typename... Types, size_t... kColumns>
  std::tuple<Types...> DecodeColumns(std::index_sequence<kColumns...> /*columns*/) const {
    return std::tuple<Types...>(DecodeColumn<Types>(kColumns)...);
  }
};
using SqlRows = std::vector<SqlRow>;

// One connection. Not thread-safe, except for Sync.
class Database {
 public:
  struct TypeNames {
    const char* auto_increment_key;  // the type of an auto-incrementing integer primary key
    const char* blob;
    // The CREATE TABLE suffix that clusters rows by primary key.
    const char* clustered_table_suffix;
  };

  virtual ~Database() = default;
  virtual TypeNames type_names() const = 0;
  virtual absl::StatusOr<SqlRows> Query(const std::string& sql,
                                        const std::vector<SqlValue>& values = {}) = 0;
  // Starts a write transaction, which excludes all other writers and ends with the statement COMMIT
  // or ROLLBACK. Returns the database's Unix time in milliseconds. All hosts use that time as their
  // reference clock.
  virtual absl::StatusOr<int64_t> Begin() = 0;
  // Makes earlier commits durable across a power failure; without this call, they survive only a
  // process crash. May be called while another thread uses the connection.
  virtual absl::Status Sync() = 0;
  // Writes a consistent snapshot into the directory, without blocking writers.
  virtual absl::Status BackUp(const std::filesystem::path& directory) = 0;

  absl::Status Execute(const std::string& sql, const std::vector<SqlValue>& values = {}) {
    return Query(sql, values).status();
  }
};

absl::StatusOr<std::unique_ptr<Database>> OpenSqlite(const std::filesystem::path& path);
absl::StatusOr<std::unique_ptr<Database>> OpenPostgres(const std::string& url);

}  // namespace paddock
