// SPDX-License-Identifier: GPL-2.0-or-later
// Setup and doctor look up paths from a site's files, and any of those may lie on a dead server.
#pragma once

#include <chrono>
#include <functional>
#include <string>

namespace cairn::setup {

/// Runs `command` in a child, and passes on what it prints, returns or throws. If a step takes too
/// long, throws an Error that names it. The caller must have one thread.
int watched(const std::function<int()>& command);

/// While it lives, `what` is the step that a watched command waits for.
class Awaiting {
  public:
    struct Step {
        std::string what;
        std::chrono::seconds patience{10};
    };

    explicit Awaiting(Step step);
    explicit Awaiting(std::string what) : Awaiting{Step{std::move(what)}} {}
    Awaiting(const Awaiting&) = delete;
    Awaiting& operator=(const Awaiting&) = delete;
    ~Awaiting();

  private:
    Step outer_;
};

}  // namespace cairn::setup
