// SPDX-License-Identifier: GPL-2.0-or-later
#include "inventory/sqlite.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include "common/deadline.hpp"
#include "common/error.hpp"
#include "common/text.hpp"

namespace cairn::inventory {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::milliseconds lock_patience = 30s;
constexpr std::chrono::milliseconds query_time = 10s;
constexpr std::size_t most_query_rows = 1'000'000;
constexpr int longest_query_value = 1 << 20;

int allow_reading(void* /*unused*/, int action, const char* /*table*/, const char* /*column*/,
                  const char* /*database*/, const char* /*view*/) {
    return action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_FUNCTION ||
                   action == SQLITE_RECURSIVE
               ? SQLITE_OK
               : SQLITE_DENY;
}

}  // namespace

Rows::Rows(Database& database, sqlite3_stmt* statement)
    : database_{&database}, statement_{statement, sqlite3_reset} {}

bool Rows::next() {
    return database_->check(sqlite3_step(statement_.get())) == SQLITE_ROW;
}

std::string Rows::text(int column) const {
    const unsigned char* const bytes = sqlite3_column_text(statement_.get(), column);
    return bytes == nullptr ? "" : reinterpret_cast<const char*>(bytes);
}

std::int64_t Rows::number(int column) const {
    return sqlite3_column_int64(statement_.get(), column);
}

std::optional<std::int64_t> Rows::number_or_null(int column) const {
    return sqlite3_column_type(statement_.get(), column) == SQLITE_NULL
               ? std::nullopt
               : std::optional{number(column)};
}

void Rows::bind(std::string_view value) {
    database_->check(sqlite3_bind_text64(statement_.get(), ++bound_,
                                         value.empty() ? "" : value.data(), value.size(),
                                         SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Rows::bind(std::optional<std::int64_t> value) {
    ++bound_;
    database_->check(value ? sqlite3_bind_int64(statement_.get(), bound_, *value)
                           : sqlite3_bind_null(statement_.get(), bound_));
}

Database::Database(std::string path, bool is_writable)
    : path_{std::move(path)}, handle_{nullptr, sqlite3_close_v2} {
    sqlite3* raw = nullptr;
    const int status = sqlite3_open_v2(
        path_.c_str(), &raw,
        (is_writable ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY) | SQLITE_OPEN_NOMUTEX,
        nullptr);
    handle_.reset(raw);
    if (status == SQLITE_CANTOPEN) {
        throw SystemError{"cannot open " + path_, sqlite3_system_errno(raw)};
    }
    check(status);
    // Or a misspelt "column" would be a string, and could select every node.
    sqlite3_db_config(raw, SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
    sqlite3_busy_timeout(raw, static_cast<int>(lock_patience.count()));
}

int Database::check(int status) const {
    if (status != SQLITE_OK && status != SQLITE_ROW && status != SQLITE_DONE) {
        throw Error{fmt::format("{}: {}", path_, sqlite3_errmsg(handle_.get()))};
    }
    return status;
}

void Database::script(const char* sql) {
    check(sqlite3_exec(handle_.get(), sql, nullptr, nullptr, nullptr));
}

sqlite3_stmt* Database::prepared(const char* sql) {
    auto found = statements_.find(sql);
    if (found == statements_.end()) {
        sqlite3_stmt* raw = nullptr;
        check(sqlite3_prepare_v2(handle_.get(), sql, -1, &raw, nullptr));
        found = statements_.emplace(sql, Statement{raw, sqlite3_finalize}).first;
    }
    return found->second.get();
}

int Database::changes() const {
    return sqlite3_changes(handle_.get());
}

std::vector<std::string> Database::users_query(const std::string& sql) {
    const auto unguard = [](sqlite3* handle) {
        sqlite3_set_authorizer(handle, nullptr, nullptr);
        sqlite3_progress_handler(handle, 0, nullptr, nullptr);
    };
    const std::unique_ptr<sqlite3, decltype(unguard)> guarded{handle_.get(), unguard};
    Deadline deadline{query_time};
    sqlite3_limit(handle_.get(), SQLITE_LIMIT_LENGTH, longest_query_value);
    sqlite3_set_authorizer(handle_.get(), allow_reading, nullptr);
    sqlite3_progress_handler(
        handle_.get(), 1000, [](void* end) { return int{static_cast<Deadline*>(end)->passed()}; },
        &deadline);
    const std::string only_select = "the query must be one SELECT";
    const auto judge = [&](int status) {
        if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) {
            return status;
        }
        throw UsageError{status == SQLITE_AUTH ? only_select
                         : status == SQLITE_INTERRUPT
                             ? "the query took longer than " + format_duration(query_time)
                             : std::string{"the query failed: "} + sqlite3_errmsg(handle_.get())};
    };
    const char* rest = sql.c_str();
    const auto next_statement = [&] {
        sqlite3_stmt* raw = nullptr;
        judge(sqlite3_prepare_v2(handle_.get(), rest, -1, &raw, &rest));
        return Statement{raw, sqlite3_finalize};
    };
    const Statement statement = next_statement();
    // VACUUM asks the authorizer nothing.
    if (!statement || next_statement() || sqlite3_stmt_readonly(statement.get()) == 0) {
        throw UsageError{only_select};
    }
    std::vector<std::string> values;
    const Rows rows{*this, statement.get()};
    while (judge(sqlite3_step(statement.get())) == SQLITE_ROW) {
        values.push_back(rows.text(0).substr(0, 256));
        if (values.size() > most_query_rows) {
            throw UsageError{fmt::format("the query gives more than {} rows", most_query_rows)};
        }
    }
    return values;
}

Transaction::Transaction(Database& database, Kind kind) : database_{database} {
    database_.script(kind == Kind::read      ? "BEGIN"
                     : kind == Kind::durable ? "PRAGMA synchronous = FULL; BEGIN IMMEDIATE"
                                             : "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE");
}

Transaction::~Transaction() {
    try {
        if (is_open_) {
            database_.script("ROLLBACK");
        }
    } catch (const Error&) {
        // After some faults, SQLite has rolled back by itself.
    }
}

void Transaction::commit() {
    database_.script("COMMIT");
    is_open_ = false;
}

}  // namespace cairn::inventory
