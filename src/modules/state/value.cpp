// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/state/value.hpp"

#include <algorithm>
#include <array>

#include "common/text.hpp"
#include "modules/state/names.hpp"

namespace cairn::modules {
namespace {

const Value nil;

bool is_keyword(std::string_view word) {
    static constexpr auto keywords = std::to_array<std::string_view>(
        {"and",      "break",  "do",   "else", "elseif", "end",  "false", "for",
         "function", "goto",   "if",   "in",   "local",  "nil",  "not",   "or",
         "repeat",   "return", "then", "true", "until",  "while"});
    return std::binary_search(keywords.begin(), keywords.end(), word);
}

void write_quoted(std::string& out, std::string_view text) {
    const auto is_special = [](unsigned char c) { return c < ' ' || c == '"' || c == '\\'; };
    out += '"';
    for (auto start = text.begin(); start != text.end();) {
        const auto special = std::find_if(start, text.end(), is_special);
        out.append(start, special);
        if (special == text.end()) {
            break;
        }
        const std::string code = std::to_string(*special);
        out += '\\';
        out += *special >= ' ' ? std::string{*special} : std::string(3 - code.size(), '0') + code;
        start = special + 1;
    }
    out += '"';
}

/// A negative `depth` keeps all on one line.
void write(std::string& out, const Value& value, int depth) {
    if (!value.is_table()) {
        value.is_text() ? write_quoted(out, value.text)
                        : void(out += value.is_nil() ? "nil" : value.text);
        return;
    }
    const auto break_line = [&](int level) {
        if (depth >= 0) {
            (out += '\n').append(static_cast<std::size_t>(level) * 2, ' ');
        }
    };
    const int inner = depth < 0 ? depth : depth + 1;
    out += '{';
    for (const Value& item : value.items) {
        break_line(inner);
        write(out, item, inner);
        out += ',';
    }
    for (const auto& [key, member] : value.fields) {
        break_line(inner);
        if (is_identifier(key) && !is_keyword(key)) {
            out += key;
        } else {
            write_quoted(out += '[', key);
            out += ']';
        }
        write(out += depth < 0 ? "=" : " = ", member, inner);
        out += ',';
    }
    if (out.back() == ',') {
        break_line(depth);
    }
    out += '}';
}

}  // namespace

Value Value::table() {
    Value value;
    value.kind = Kind::table;
    return value;
}

Value Value::list(const std::vector<std::string>& texts) {
    Value value = table();
    value.items.assign(texts.begin(), texts.end());
    return value;
}

Value Value::text_or_false(std::string_view words) {
    return words.empty() ? Value{false} : Value{words};
}

bool Value::truth() const {
    return !is_nil() && (kind != Kind::boolean || text == "true");
}

int Value::number_or(int otherwise) const {
    return parse_integer<int>(std::string_view{text}.substr(0, text.find('.'))).value_or(otherwise);
}

std::string Value::words() const {
    return is_text() || kind == Kind::number ? text : "";
}

std::vector<std::string> Value::texts() const {
    std::vector<std::string> result;
    result.reserve(items.size());
    for (const Value& item : items) {
        result.push_back(item.words());
    }
    return result;
}

const Value& Value::operator[](std::string_view key) const {
    for (const Field& field : fields) {
        if (field.key == key) {
            return field.value;
        }
    }
    return nil;
}

Value& Value::with(std::string_view key, Value value) & {
    if (!value.is_nil()) {
        fields.push_back({std::string{key}, std::move(value)});
    }
    return *this;
}

Value&& Value::with(std::string_view key, Value value) && {
    return std::move(with(key, std::move(value)));
}

Value& Value::add(Value item) {
    items.push_back(std::move(item));
    return *this;
}

Value Value::take(std::string_view key) {
    for (Field& field : fields) {
        if (field.key == key) {
            Value taken = std::move(field.value);
            std::swap(field, fields.back());
            fields.pop_back();
            return taken;
        }
    }
    return {};
}

std::string Value::source(bool indented) const {
    std::string out;
    write(out, *this, indented ? 0 : -1);
    return out;
}

std::string lua_quote(std::string_view text) {
    std::string out;
    write_quoted(out, text);
    return out;
}

}  // namespace cairn::modules
