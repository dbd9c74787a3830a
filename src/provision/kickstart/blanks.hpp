// SPDX-License-Identifier: GPL-2.0-or-later
// In a form, a blank stands for an attribute that differs from node to node. That works only while
// the blank is copied as text. So whatever looks at a value or encodes it calls require_no_blank.
#pragma once

#include <string_view>

#include "common/error.hpp"

namespace cairn::provision {

/// A character that Unicode keeps for a program's own use. A digit follows it.
constexpr std::string_view blank_mark = "\xEF\xB7\x92";

/// The Error makes the form give way to a kickstart for each node.
inline void require_no_blank(std::string_view text) {
    if (text.find(blank_mark) != std::string_view::npos) {
        throw Error{"the character U+FDD2 cannot be used here"};
    }
}

}  // namespace cairn::provision
