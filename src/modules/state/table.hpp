// SPDX-License-Identifier: GPL-2.0-or-later
// The module table: what is loaded, in which order and why.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "modules/state/names.hpp"
#include "modules/state/value.hpp"

namespace cairn::modules {

/// What hide and forbid rules say of a module.
struct Standing {
    /// Soft: unlisted, but can be the default. Hidden: found by its full name only. Hard: absent.
    enum class Hiding { none, soft, hidden, hard };
    enum class Ban { none, soon, now };

    Hiding hiding = Hiding::none;
    bool hidden_when_loaded = false;
    Ban ban = Ban::none;
    std::string ban_message;
    /// The date from which a coming ban holds.
    std::string ban_start;
};

/// The words by which rules and the stored table name these.
Standing::Hiding hiding_named(std::string_view word);
std::string_view name_of(Standing::Hiding hiding);
Standing::Ban ban_named(std::string_view word);
std::string_view name_of(Standing::Ban ban);

/// Such as {"lmod": {"sticky"}}.
using Properties = std::map<std::string, std::set<std::string>, std::less<>>;

struct Dependency {
    /// Its name has no version.
    Request request;
    /// Empty unless just this version will do.
    std::string version;
};

struct Loaded {
    /// A module is pending while its file is being evaluated.
    enum class Status { active, inactive, pending };

    Modulefile module;
    /// The alias by which it was asked for, if any.
    std::string alias;
    /// The version's order, with a mark in front if it is a default.
    std::string weight;
    Standing standing;
    Status status = Status::pending;
    /// The place of an inactive module among those to try again.
    int waiting_place = 0;
    /// 0 if the user loaded it, 1 if such a module did, and so on.
    int depth = 0;
    /// The name of the module that loaded it.
    std::string loaded_by;
    /// How many modules depend on it; nothing unless depends_on loaded it.
    std::optional<int> users;
    Properties properties;
    std::vector<Dependency> needs;
    /// For each depends_on_any, its candidates and the name of the one chosen.
    std::vector<std::vector<Dependency>> needs_any;
    std::vector<std::string> chosen;
    /// Its changes to MODULEPATH as Lua statements, to undo them if its file is gone.
    std::vector<std::string> path_changes;
    /// For each script of source_sh, the Lua statements that it came to.
    std::map<std::string, std::vector<std::string>> sourced;
    /// The files that `inherit` ran, the innermost first.
    std::vector<Modulefile> inherited;
    /// What may not be loaded after it, under LMOD_DOWNSTREAM_CONFLICTS.
    std::vector<Request> conflicts;
    /// In a collection, the hash of its loads.
    std::string hash;
    /// Fields that another tool stored.
    std::vector<Field> unknown;

    [[nodiscard]] bool active() const { return status == Status::active; }
    [[nodiscard]] bool sticky() const;
    /// How many of its statements depend on the module of this name.
    [[nodiscard]] int uses(std::string_view name) const;
};

/// A copy is cheap, and independent of the original.
class Table {
  public:
    [[nodiscard]] const Loaded* find(std::string_view name) const;
    /// The module that `text` names: by name, full name, shortened version or alias.
    [[nodiscard]] const Loaded* match(std::string_view text) const;
    /// The module whose name starts `text`, whatever its version.
    [[nodiscard]] const Loaded* namesake(std::string_view text) const;
    /// Whether a module that fits the request is active or pending.
    [[nodiscard]] bool holds(const Request& request) const;

    /// In load order.
    [[nodiscard]] std::vector<const Loaded*> active() const;
    [[nodiscard]] std::vector<const Loaded*> inactive() const;
    /// How many statements of modules that are not inactive depend on this one.
    [[nodiscard]] int uses(std::string_view name) const;

    /// Null if absent. It is good until the table is next copied.
    Loaded* edit(std::string_view name);
    /// Adds at the end, in place of any module of that name.
    void put(Loaded entry);
    /// Makes it the last active module.
    void activate(std::string_view name);
    void remove(std::string_view name);

    /// The name of each family's member.
    std::map<std::string, std::string, std::less<>> families;
    /// MODULEPATH, now and at the first command.
    std::vector<std::string> path;
    std::optional<std::string> base_path;
    /// In a collection, the use counts of MODULEPATH's entries.
    std::map<std::string, int> path_counts;
    /// For some of MODULEPATH's folders, how many levels a name has at most.
    std::map<std::string, int> name_depths;
    std::vector<Field> unknown;

  private:
    [[nodiscard]] std::size_t place_of(std::string_view name) const;

    std::vector<std::shared_ptr<Loaded>> entries_;
};

}  // namespace cairn::modules
