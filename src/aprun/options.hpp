// SPDX-License-Identifier: GPL-2.0-or-later
// aprun's command line. Cray's spellings, such as -cc and the colon, are beyond CLI11.
#pragma once

#include "aprun/binding.hpp"
#include "layout/placement.hpp"

namespace cairn::aprun {

struct Program {
    Shape shape;
    Binding binding;
    /// NAME=VALUE
    std::vector<std::string> environment;
    std::vector<std::string> argv;
};

struct Options {
    enum class Action { run, help, version };

    Action action = Action::run;
    /// At least one, if the action is run.
    std::vector<Program> programs;
    /// -B
    bool reserved_sizes = false;
    bool quiet = false;
    bool dry_run = false;
};

/// Throws a UsageError.
Options parse_options(const std::vector<std::string>& words);

}  // namespace cairn::aprun
