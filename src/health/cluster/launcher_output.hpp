// SPDX-License-Identifier: GPL-2.0-or-later
// Reads what srun and clush print for many nodes at once.
#pragma once

#include <string_view>

#include "health/cluster/launcher.hpp"

namespace cairn::health {

using Answers = std::map<std::string, Answer>;

/// Goes before a command, and makes it print its answer in the form that Streams reads.
Words framing_command();

/// Joins the lines "LABEL: TEXT" of each label.
class Streams {
  public:
    void add(std::string_view data);

    /// How many answers have come to their end.
    [[nodiscard]] std::size_t ended() const { return ended_; }

    /// Gives each node that `answers` has its answer, if that is whole.
    void fill_in(Answers& answers, Launcher::Kind kind) const;

  private:
    std::map<std::string, std::string> texts_;
    std::size_t ended_ = 0;
    std::string pending_;
};

/// Drops srun's chatter, and puts what the tasks said before what srun said about them.
std::string telling_first(std::string_view errors);

/// What the launcher's error lines say of single nodes.
std::map<std::string, std::string> complaints(std::string_view errors, Launcher::Kind kind);

}  // namespace cairn::health
