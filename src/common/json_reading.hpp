// SPDX-License-Identifier: GPL-2.0-or-later
// Reads JSON through json-c, to which a missing member, or one of what is no object, is null.
#pragma once

#include <json-c/json.h>

#include <memory>
#include <string>
#include <vector>

namespace cairn {

using JsonDocument = std::unique_ptr<json_object, int (*)(json_object*)>;

inline json_object* json_member(json_object* object, const char* key) {
    return json_object_object_get(object, key);
}

/// Empty unless the member is a string.
inline std::string json_string(json_object* object, const char* key) {
    json_object* const value = json_member(object, key);
    return json_object_is_type(value, json_type_string) != 0 ? json_object_get_string(value) : "";
}

/// Empty unless the member is an array.
inline std::vector<json_object*> json_items(json_object* object, const char* key) {
    json_object* const array = json_member(object, key);
    std::vector<json_object*> items(
        json_object_is_type(array, json_type_array) != 0 ? json_object_array_length(array) : 0);
    for (std::size_t i = 0; i < items.size(); ++i) {
        items[i] = json_object_array_get_idx(array, i);
    }
    return items;
}

}  // namespace cairn
