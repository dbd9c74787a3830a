// SPDX-License-Identifier: GPL-2.0-or-later
// Lua's plain data, outside of Lua: the module table, and the arguments of functions and hooks.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cairn::modules {

struct Field;

class Value {
  public:
    enum class Kind { nil, boolean, number, text, table };

    Value();
    Value(std::string words);
    Value(std::string_view words);
    Value(const char* words);
    Value(bool truth);
    Value(int number);

    static Value table();
    static Value list(const std::vector<std::string>& texts);
    /// Lmod's way to say that there is no text.
    static Value text_or_false(std::string_view words);

    [[nodiscard]] bool is_text() const { return kind == Kind::text; }
    [[nodiscard]] bool is_table() const { return kind == Kind::table; }
    [[nodiscard]] bool is_nil() const { return kind == Kind::nil; }
    /// As in a Lua condition.
    [[nodiscard]] bool truth() const;
    [[nodiscard]] int number_or(int otherwise) const;
    /// Empty unless it is a text or a number.
    [[nodiscard]] std::string words() const;
    /// The words of its items.
    [[nodiscard]] std::vector<std::string> texts() const;

    /// Nil if absent.
    const Value& operator[](std::string_view key) const;
    /// Adds a field that it does not have yet, unless `value` is nil.
    Value& with(std::string_view key, Value value) &;
    Value&& with(std::string_view key, Value value) &&;
    Value& add(Value item);
    /// Removes the field and returns it.
    Value take(std::string_view key);

    /// As Lua source: on one line, or else indented.
    [[nodiscard]] std::string source(bool indented = false) const;

    Kind kind = Kind::nil;
    /// What Lua's tostring gives.
    std::string text;
    std::vector<Value> items;
    std::vector<Field> fields;
};

struct Field {
    std::string key;
    Value value;
};

// These need a complete Field.
inline Value::Value() = default;
inline Value::Value(std::string words) : kind{Kind::text}, text{std::move(words)} {}
inline Value::Value(std::string_view words) : Value{std::string{words}} {}
inline Value::Value(const char* words) : Value{std::string{words}} {}
inline Value::Value(bool truth) : kind{Kind::boolean}, text{truth ? "true" : "false"} {}
inline Value::Value(int number) : kind{Kind::number}, text{std::to_string(number)} {}

using Values = std::vector<Value>;

/// A Lua string literal.
std::string lua_quote(std::string_view text);

}  // namespace cairn::modules
