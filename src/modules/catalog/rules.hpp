// SPDX-License-Identifier: GPL-2.0-or-later
// What .modulerc files say: defaults, aliases, and who may see or load what.
#pragma once

#include <ctime>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "modules/state/table.hpp"
#include "modules/state/value.hpp"

namespace cairn::modules {

struct Account {
    std::string name;
    std::vector<std::string> groups;
};

/// One `hide` or `forbid`.
struct Restriction {
    /// What holds while it applies.
    Standing standing;
    std::string soon_message;
    std::optional<std::time_t> after;
    std::optional<std::time_t> before;
    std::vector<std::string> users;
    std::vector<std::string> groups;
    std::vector<std::string> other_users;
    std::vector<std::string> other_groups;

    [[nodiscard]] bool names_people() const;
    [[nodiscard]] bool concerns(const Account& account) const;
    [[nodiscard]] bool holds_at(std::time_t time) const;
};

struct Restrictions {
    /// By name, full name or file.
    std::map<std::string, Restriction, std::less<>> exact;
    /// By Lua pattern.
    std::map<std::string, Restriction, std::less<>> patterns;

    [[nodiscard]] bool empty() const { return exact.empty() && patterns.empty(); }
};

/// The marks that replace the first character of a default's order. Each sorts above the last.
constexpr char tree_default = '^';
constexpr char system_default = 's';
constexpr char user_default = 'u';

struct Rules {
    using Names = std::map<std::string, std::string, std::less<>>;

    /// Takes one call in its Lua form: the function's name, then its arguments. `folder` is the
    /// name that a leading slash stands for. Returns the module that it makes the default, if any.
    /// Throws an Error for a malformed call.
    std::optional<std::string> apply(const Values& call, const std::string& folder);

    /// What an alias or symbolic version stands for, in one step.
    [[nodiscard]] const std::string* target_of(std::string_view name) const;
    /// The same, to the end.
    [[nodiscard]] std::string follow(std::string name) const;

    Names aliases;
    /// Such as "gcc/stable" for "gcc/12.2".
    Names versions;
    /// Aliases that are listed as modules.
    Names virtuals;
    /// The mark of each default that a system or user file sets.
    std::map<std::string, char, std::less<>> defaults;
    Restrictions hidden;
    Restrictions forbidden;
    /// The folders whose rc file has failed, with the reason.
    Names broken_folders;
};

/// Aliases are followed this far, so that a circle of them ends.
constexpr int longest_alias_chain = 32;

}  // namespace cairn::modules
