// SPDX-License-Identifier: GPL-2.0-or-later
// Whether a site's prolog, or the like, runs one of Cairn's programs.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/error.hpp"

namespace cairn::setup {

struct Program {
    std::string path;
    /// If there is one, a call counts only with this first argument.
    std::string command;
};

struct Call {
    /// The line is 0 if no script lies between.
    Location where;
    /// Of an `exit` or `exec` above the call that is not indented, and so may end the script; or 0.
    int exit_line = 0;
};

/// By a full path, outside a comment.
bool calls(std::string_view line, const Program& program);

/// The first line that does.
std::optional<Call> call_in_script(const Program& program, std::string_view text,
                                   const std::string& file);

/// `pattern` is a hook's value in slurm.conf. It may name the program itself.
std::optional<Call> find_call(const Program& program, const std::string& pattern);

}  // namespace cairn::setup
