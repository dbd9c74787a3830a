// SPDX-License-Identifier: GPL-2.0-or-later
// What modulefiles say of themselves, and the hierarchy that they span. A file is evaluated only
// if the index has no description that still holds.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "modules/engine/streams.hpp"
#include "modules/session.hpp"

namespace cairn::modules {

/// It points into its survey and the catalog.
struct Description {
    using Texts = std::vector<std::string_view>;

    const Version* version;
    /// Why the evaluation stopped early, with the file and the line.
    std::string_view problem;
    /// False if the problem may be due to something that a real load would have set.
    bool is_broken = false;
    std::string_view help;

    [[nodiscard]] Texts whatis() const;
    /// The text of the whatis line that starts with "KEY:".
    [[nodiscard]] std::string_view fact(std::string_view key) const;
    /// The folders that it adds to MODULEPATH.
    [[nodiscard]] Texts folders() const;
    [[nodiscard]] Texts extensions() const;
    [[nodiscard]] Properties properties() const;

    std::string_view packed_whatis;
    std::string_view packed_folders;
    std::string_view packed_extensions;
    std::string_view packed_properties;
};

/// The description, if the index's note is one that holds for this module in this environment.
std::optional<Description> read_note(std::string_view note, const Version& version,
                                     const Environment& environment);

class Survey {
  public:
    /// Full names to load, one after the other.
    using Route = std::vector<std::string>;

    /// Describes the modules of MODULEPATH and, if `whole`, of each folder that they can add to it.
    Survey(Session& session, bool whole);

    /// Those of one tree lie together.
    [[nodiscard]] const std::vector<Description>& modules() const { return modules_; }

    /// Each way to make the tree's modules available. An empty route means that they are.
    const std::vector<Route>& routes_to(const Tree* tree);

    /// Names the broken files, but no more than a screen can bear.
    void warn_of_broken_files() const;

  private:
    Description describe(const Version& version);
    std::string evaluate(const Version& version, Inputs& inputs);
    std::vector<Route> find_routes(const Tree* tree, std::vector<const Tree*>& visited,
                                   int& budget);

    Session& session_;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
    std::vector<Description> modules_;
    std::deque<std::string> notes_;
    std::map<const Tree*, std::vector<const Version*>> openers_;
    std::map<const Tree*, std::vector<Route>> routes_;
    std::optional<Diversion> input_;
    std::optional<Diversion> output_;
    std::optional<Diversion> errors_;
};

}  // namespace cairn::modules
