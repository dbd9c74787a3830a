// SPDX-License-Identifier: GPL-2.0-or-later
// The lines that a site has to add for some parts.
#pragma once

#include <string>
#include <vector>

#include "setup/site.hpp"

namespace cairn::setup {

/// The remark for a setting that shares its line.
constexpr const char* keep_other_settings =
    "keeping that line's other settings on a line of their own";

struct Edit {
    std::string file;
    /// The line that the text replaces, or that is to go; 0 for one to add.
    int line = 0;
    std::string text;
    /// Where to put it, if that matters.
    std::string remark;
    /// After `line` if that is continued, and else the same.
    int last_line = 0;

    /// "3", or "3-5" for a continued line
    [[nodiscard]] std::string lines() const;
    /// "add TEXT to FILE", or "change FILE:LINE to TEXT"
    [[nodiscard]] std::string instruction() const;
};

/// For those that are not met. Values that the site has stay, where a key takes several.
std::vector<Edit> edits_for(const Site& site, const std::vector<Need>& needs);

}  // namespace cairn::setup
