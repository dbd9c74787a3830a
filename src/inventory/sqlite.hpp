// SPDX-License-Identifier: GPL-2.0-or-later
// SQLite with owners for its handles, and errors that name the file.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

struct sqlite3;
struct sqlite3_stmt;

namespace cairn::inventory {

class Database;

/// A statement that is being run. It is made ready for its next use when this ends.
class Rows {
  public:
    Rows(Database& database, sqlite3_stmt* statement);

    bool next();
    /// NULL reads as empty, and as 0.
    [[nodiscard]] std::string text(int column) const;
    [[nodiscard]] std::int64_t number(int column) const;
    [[nodiscard]] std::optional<std::int64_t> number_or_null(int column) const;

    void bind(std::string_view value);
    void bind(std::optional<std::int64_t> value);

  private:
    Database* database_;
    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
    int bound_ = 0;
};

/// For one thread at a time.
class Database {
  public:
    /// The file must exist, or be ":memory:".
    Database(std::string path, bool is_writable);

    void script(const char* sql);

    /// `sql` is a literal, and is compiled once. The values take the places of its `?`.
    template <typename... Values>
    Rows select(const char* sql, const Values&... values) {
        Rows rows{*this, prepared(sql)};
        (rows.bind(values), ...);
        return rows;
    }

    /// Returns how many rows it changed.
    template <typename... Values>
    int run(const char* sql, const Values&... values) {
        select(sql, values...).next();
        return changes();
    }

    /// The first column of a user's SELECT, which can change nothing and has ten seconds. Throws a
    /// UsageError.
    std::vector<std::string> users_query(const std::string& sql);

    [[nodiscard]] const std::string& path() const { return path_; }
    /// Throws an Error unless `status` tells of success.
    int check(int status) const;

  private:
    using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

    sqlite3_stmt* prepared(const char* sql);
    [[nodiscard]] int changes() const;

    std::string path_;
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
    std::unordered_map<const char*, Statement> statements_;
};

/// Rolled back unless committed.
class Transaction {
  public:
    enum class Kind {
        /// Sees one state throughout.
        read,
        /// On the disk once committed.
        durable,
        /// A power cut may take it back, whole.
        quick,
    };

    explicit Transaction(Database& database, Kind kind = Kind::durable);
    Transaction(const Transaction&) = delete;
    Transaction& operator=(const Transaction&) = delete;
    ~Transaction();

    void commit();

  private:
    Database& database_;
    bool is_open_ = true;
};

}  // namespace cairn::inventory
