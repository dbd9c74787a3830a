// SPDX-License-Identifier: GPL-2.0-or-later
// Module names, the order of versions, and what a user or a modulefile asks for.
#pragma once

#include <string>
#include <string_view>

namespace cairn::modules {

/// A text whose byte order is the order of versions: 2.4dev1 < 2.4a1 < 2.4rc1 < 2.4 = 2.4.0 <
/// 2.4-1 < 2.4.1. It is the one that Lmod stores, and that convertToCanonical returns.
std::string version_order(std::string_view version);

/// Whether `start` is a shortened `version`: "1" is for 1.2, 1-a and 1/2, but not for 17.
bool abbreviates(std::string_view start, std::string_view version);

/// "gcc/12", or "gcc" if there is no version.
std::string full_name_of(std::string_view name, std::string_view version);

/// What follows `name/` in `full_name`.
std::string_view version_in(std::string_view full_name, std::string_view name);

/// Whether a shell can have a variable of this name.
bool is_identifier(std::string_view text);

struct Modulefile {
    /// "gcc"
    std::string name;
    /// "12.2", or empty.
    std::string version;
    /// The name by which it is looked up again when MODULEPATH changes.
    std::string user_name;
    std::string file;

    [[nodiscard]] std::string full_name() const { return full_name_of(name, version); }
};

struct Request {
    enum class Selector { best, latest, range };

    /// Drops surrounding space, final slashes and ".lua".
    static Request named(std::string_view text);

    std::string name;
    Selector selector = Selector::best;
    /// The ends of a range; empty where it is open. A `<` or `>` in one excludes that end.
    std::string lowest;
    std::string highest;

    /// True unless this is a range and the version lies outside it.
    [[nodiscard]] bool admits_order(std::string_view order) const;
    [[nodiscard]] bool admits(std::string_view version) const;
    /// "match", "latest", "atleast", "atmost" or "between"
    [[nodiscard]] std::string_view function() const;
    /// As a modulefile writes it: `"gcc/12"`, `atleast("gcc","12")`.
    [[nodiscard]] std::string spelling() const;
};

}  // namespace cairn::modules
