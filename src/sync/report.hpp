// SPDX-License-Identifier: GPL-2.0-or-later
// What a run tells while it works, and what its caller makes of that.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "common/isolation.hpp"

namespace cairn::sync {

using Words = std::vector<std::string>;
using std::chrono::milliseconds;

struct Change {
    /// file, partial, delete, link, directory, permissions, user, group, service, package, kernel
    std::string kind;
    /// A path as the configuration has it, or a name.
    std::string target;
    /// Never any of a file's content.
    std::string detail;
    /// Whether the file had been edited since a run last saw it right.
    bool local_edit = false;
    /// Where the old content is kept, below the root.
    std::string saved;
};

struct Outcome {
    /// host, cluster, type, directory, commit, run, reboot, held, undone
    std::map<std::string, std::string> facts;
    std::vector<Change> changes;
    /// What waits for the node to be idle.
    std::vector<Change> deferred;
    Words problems;
    Words warnings;
    /// For standard output.
    std::string text;
    /// 0, 1 if anything failed, or 2 for a fault in the request or the configuration.
    int status = 0;

    /// Takes in a message from a Reporter. Throws an Error for any other.
    void add(const Records& message);
    [[nodiscard]] std::string fact(const std::string& name) const;
};

class Reporter {
  public:
    using Sink = std::function<void(const Records&)>;
    explicit Reporter(Sink sink, SharedNote* note = nullptr)
        : sink_{std::move(sink)}, note_{note} {}

    void fact(const std::string& name, const std::string& value) { sink_({"fact", name, value}); }
    void change(const Change& change) { send("change", change); }
    void deferred(const Change& change) { send("deferred", change); }
    void problem(const std::string& text);
    void warning(const std::string& text) { sink_({"warning", text}); }
    void text(const std::string& text) { sink_({"text", text}); }
    [[nodiscard]] int problems() const { return problems_; }

    /// Starts the clock of the watchdog anew. `extra` is for a step that has its own deadline.
    void step(std::string_view doing, std::string_view subject, milliseconds extra = {});

    /// An Error from `body` becomes a problem. Returns whether there was none.
    bool attempt(const std::function<void()>& body);

  private:
    void send(const char* what, const Change& change);

    Sink sink_;
    SharedNote* note_;
    std::string step_;
    int problems_ = 0;
};

/// Runs `body` in a child, which is killed if one step takes longer than `timeout`. All messages
/// go to `sink`, an exception or the deadline as a problem.
void run_watched(milliseconds timeout, const std::function<void(Reporter&)>& body,
                 const Reporter::Sink& sink);

}  // namespace cairn::sync
