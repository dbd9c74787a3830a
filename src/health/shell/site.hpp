// SPDX-License-Identifier: GPL-2.0-or-later
// What NHC reads before nhc.conf: its environment, the sysconfig file and the *.nhc scripts.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "health/plan.hpp"
#include "health/shell/source_text.hpp"

namespace cairn::health {

/// This process's environment, less what NHC or bash would not take from it.
Scope inherited_scope();

/// /etc/default/NAME on Debian, else /etc/sysconfig/NAME.
std::string usual_sysconfig(const std::string& name);

/// Adds a sysconfig file's plain assignments. Returns its text as bash is to run it, if it has
/// more.
std::string take_assignments(std::string_view text, const std::string& file, Scope& scope);

/// Adds the variables of `site.sysconfig`. Plain assignments need no bash.
void read_sysconfig(Site& site, bool must_exist = false);

struct Scripts {
    /// In the order in which bash is to read them.
    Words files;
    std::set<std::string> functions;
    /// Those functions that are not from NHC's own files, and so replace a native check.
    std::set<std::string> overrides;
    /// The files that are not NHC's own.
    std::vector<BashText> texts;
};

/// From the first of `folders` that exists. Throws an Error for a file that another user than
/// root or the caller could have written.
Scripts read_scripts(const Words& folders);

/// Adds the functions of NHC's own files, which are large and matter only to shell lines.
void read_nhcs_own_scripts(Scripts& scripts);

}  // namespace cairn::health
