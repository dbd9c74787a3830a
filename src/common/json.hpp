// SPDX-License-Identifier: GPL-2.0-or-later
// Builds the JSON that commands print, through json-c.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct json_object;

namespace cairn {

/// Converts from the plain types, so that `Json::object().set("nid", 12)` reads as it should.
class Json {
  public:
    /// null
    Json() = default;
    /// Bytes that are not UTF-8 become U+FFFD, so the output is always valid JSON.
    Json(std::string_view text);
    Json(const std::string& text) : Json{std::string_view{text}} {}
    Json(const char* text) : Json{std::string_view{text}} {}
    Json(bool value);
    Json(double value);
    template <std::signed_integral T>
    Json(T value) : Json{from_signed(value)} {}
    template <std::unsigned_integral T>
    Json(T value) : Json{from_unsigned(value)} {}

    static Json object();
    static Json array();

    /// Sets a member of an object.
    Json& set(const char* key, Json value);
    /// Adds to the end of an array.
    Json& append(Json value);

    /// On one line, without a line end.
    [[nodiscard]] std::string text() const;

  private:
    struct Release {
        void operator()(json_object* value) const noexcept;
    };

    static Json adopt(json_object* value);
    static Json from_signed(std::int64_t value);
    static Json from_unsigned(std::uint64_t value);

    std::unique_ptr<json_object, Release> value_;
};

Json json_array(const auto& items, const auto& convert) {
    Json array = Json::array();
    for (const auto& item : items) {
        array.append(convert(item));
    }
    return array;
}

Json json_array(const auto& items) {
    return json_array(items, [](const auto& item) { return Json{item}; });
}

inline Json text_or_null(std::string_view text) {
    return text.empty() ? Json{} : Json{text};
}

template <std::integral T>
Json number_or_null(const std::optional<T>& number) {
    return number ? Json{*number} : Json{};
}

}  // namespace cairn
