// SPDX-License-Identifier: GPL-2.0-or-later
// What list, avail and spider have in common.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/json.hpp"
#include "modules/session.hpp"

namespace cairn::modules {

/// What the user asked to see.
struct Query {
    /// A module is shown if it matches any, or if there are none.
    std::vector<std::string> patterns;
    /// They are Lua patterns; otherwise text, in any letter case.
    bool regexp = false;
    bool terse = false;
    bool json = false;
    bool defaults_only = false;
    /// Only the modules that the user loaded.
    bool brief = false;
    bool terse_extensions = false;
    /// "system" keeps MODULEPATH's folders, where the site's hook would group them.
    std::string style;

    [[nodiscard]] bool matches(Session& session, std::string_view text,
                               const std::string& pattern) const;
    [[nodiscard]] bool selects(Session& session, std::string_view text) const;
};

/// Puts marks such as (D) behind names, and remembers which of them to explain.
class Legend {
  public:
    explicit Legend(Session& session) : session_{session} {}

    /// `more` are further marks; "L" and "D" are known.
    std::string mark(const std::string& name, const std::string& full_name,
                     const Standing& standing, const Properties& properties,
                     const std::vector<std::string>& more = {});
    void explain(const std::string& mark, const std::string& meaning) { meanings_[mark] = meaning; }
    [[nodiscard]] std::string text() const;

  private:
    Session& session_;
    std::map<std::string, std::string> meanings_;
};

bool is_listed(const Standing& standing, bool shows_hidden);

/// By name, and then by version.
bool comes_before(const Version& a, const Version& b, bool ignore_case);

/// " <H>", " <F>" and the like, unless the site has turned them off.
std::string terse_suffix(const Session& session, const Standing& standing);

/// name, version, full_name, file, hidden, forbidden and properties.
Json module_json(const Modulefile& module, const Standing& standing, const Properties& properties);
/// The listing as the site's msgHook leaves it, or else with `advice` at its end.
std::string with_advice(Session& session, std::string_view kind, std::string text,
                        std::string_view advice);

}  // namespace cairn::modules
