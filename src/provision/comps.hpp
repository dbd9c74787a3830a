// SPDX-License-Identifier: GPL-2.0-or-later
// A repository's file of package groups.
#pragma once

#include <string>
#include <string_view>

#include "common/error.hpp"

namespace cairn::provision {

/// What stands inside its root element. Throws an Error that names `file`.
inline std::string_view groups_in(std::string_view text, const std::string& file) {
    constexpr std::string_view root = "<comps>";
    const auto start = text.find(root);
    const auto end = text.rfind("</comps>");
    if (start == text.npos || end == text.npos || end < start) {
        throw Error{file + " is no file of package groups"};
    }
    return text.substr(start, end - start).substr(root.size());
}

}  // namespace cairn::provision
