// SPDX-License-Identifier: GPL-2.0-or-later
// What bash asks for and reports while it runs one line, and the verdict that follows from it.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "common/channel.hpp"
#include "health/node.hpp"

namespace cairn::health {

/// Throws an Error for a message that lacks a field of its kind. A site's script can write one.
void require_well_formed(const Records& message);

class Callbacks {
  public:
    /// `name` is that of the line's step.
    Callbacks(std::string name, Node& node) : name_{std::move(name)}, node_{node} {}

    /// For a well-formed message. Nothing for one that bash does not wait on.
    std::optional<Records> answer(const Records& message);

    /// Once the line has ended with `status`.
    [[nodiscard]] Verdict verdict(const std::string& line, int status, std::string output) const;

    /// Keeps the first of the gravest kind.
    void note(Verdict verdict);

  private:
    Records call_check(const Records& message);

    std::string name_;
    Node& node_;
    std::optional<Verdict> gravest_;
};

/// Less the variables that are bash's own.
Scope scope_from_bash(std::span<const std::string> fields);

}  // namespace cairn::health
