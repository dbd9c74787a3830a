// SPDX-License-Identifier: GPL-2.0-or-later
// The commands of Tcl modulefiles and rc files, in terms of their Lua counterparts.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "modules/session.hpp"

namespace cairn::modules {

struct TclCall {
    Session& session;
    /// Null in a modulefile.
    const std::function<void(const Values&)>* apply_rule;
    std::string_view command;
    std::vector<std::string> words;
};

struct TclCommand {
    const char* name;
    /// Returns the command's result.
    std::string (*function)(TclCall&);
};

std::span<const TclCommand> tcl_commands();

/// `puts` to stdout, stderr or prestdout.
void tcl_output(Session& session, std::string_view channel, const std::string& text,
                bool ends_line);

}  // namespace cairn::modules
