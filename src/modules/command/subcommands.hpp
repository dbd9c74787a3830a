// SPDX-License-Identifier: GPL-2.0-or-later
// Each subcommand of `module`.
#pragma once

#include <string>

#include "modules/command/invocation.hpp"
#include "modules/engine/loader.hpp"

namespace cairn::modules {

struct Answer {
    /// For people, or JSON.
    std::string listing;
    /// False if a question such as is-loaded has "no" for its answer.
    bool succeeded = true;
};

/// Throws an Error if the command fails. The session's state is then of no use.
Answer run_subcommand(Loader& loader, const Invocation& invocation);

/// What may follow these words, the last of which is unfinished.
std::vector<std::string> completions(Session& session, std::vector<std::string> words, bool is_ml);

}  // namespace cairn::modules
