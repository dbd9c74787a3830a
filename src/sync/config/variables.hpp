// SPDX-License-Identifier: GPL-2.0-or-later
// Turns a reference copy into a node's file, and an edited file back into a reference copy.
#pragma once

#include <map>
#include <optional>
#include <string>

namespace cairn::sync {

struct Variables {
    std::string begin = "@";
    std::string end = "@";
    std::map<std::string, std::string, std::less<>> values;
    /// The text of notify_header.
    std::string header;

    /// `location` names the reference copy in the header. A value is not searched for further
    /// variables, and a text with a NUL byte stays as it is. Throws an Error if the text asks for a
    /// header and there is none.
    [[nodiscard]] std::string expand(std::string text, std::string_view location) const;

    /// The text that expands to `edited`, with the variables of `original` in each line that the
    /// edit left alone. Nothing if there is no such text.
    [[nodiscard]] std::optional<std::string> contract(const std::string& edited,
                                                      std::string_view original,
                                                      std::string_view location) const;
};

}  // namespace cairn::sync
