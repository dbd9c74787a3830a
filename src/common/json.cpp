// SPDX-License-Identifier: GPL-2.0-or-later
#include "common/json.hpp"

#include <json-c/json.h>

#include <new>

#include "common/encoding.hpp"

namespace cairn {
namespace {

json_object* new_string(std::string_view text) {
    const std::string valid = as_utf8(text);
    return json_object_new_string_len(valid.data(), static_cast<int>(valid.size()));
}

}  // namespace

void Json::Release::operator()(json_object* value) const noexcept {
    json_object_put(value);
}

Json Json::adopt(json_object* value) {
    if (value == nullptr) {
        throw std::bad_alloc{};
    }
    Json json;
    json.value_.reset(value);
    return json;
}

Json::Json(std::string_view text) : Json{adopt(new_string(text))} {}

Json::Json(bool value) : Json{adopt(json_object_new_boolean(value ? 1 : 0))} {}

Json::Json(double value) : Json{adopt(json_object_new_double(value))} {}

Json Json::from_signed(std::int64_t value) {
    return adopt(json_object_new_int64(value));
}

Json Json::from_unsigned(std::uint64_t value) {
    return adopt(json_object_new_uint64(value));
}

Json Json::object() {
    return adopt(json_object_new_object());
}

Json Json::array() {
    return adopt(json_object_new_array());
}

Json& Json::set(const char* key, Json value) {
    if (json_object_object_add(value_.get(), key, value.value_.release()) != 0) {
        throw std::bad_alloc{};
    }
    return *this;
}

Json& Json::append(Json value) {
    if (json_object_array_add(value_.get(), value.value_.release()) != 0) {
        throw std::bad_alloc{};
    }
    return *this;
}

std::string Json::text() const {
    return json_object_to_json_string_ext(value_.get(), JSON_C_TO_STRING_NOSLASHESCAPE);
}

}  // namespace cairn
