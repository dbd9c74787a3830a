// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/state/settings.hpp"

#include <algorithm>
#include <array>

#include "common/text.hpp"

namespace cairn::modules {
namespace {

struct Known {
    std::string_view name;
    std::string_view fallback;
    /// Another variable that stands for it.
    std::string_view older_name;
};

constexpr auto known = std::to_array<Known>({
    {"LMOD_ADMIN_FILE"},
    {"LMOD_ALLOW_TCL_MFILES", "yes"},
    {"LMOD_AUTO_SWAP", "yes"},
    {"LMOD_AVAIL_EXTENSIONS", "yes"},
    {"LMOD_AVAIL_STYLE", "<system>"},
    {"LMOD_CASE_INDEPENDENT_SORTING", "no"},
    {"LMOD_COLORIZE", "yes"},
    {"LMOD_CONFIG_DIR", "/etc/lmod"},
    {"LMOD_DISABLE_NAME_AUTOSWAP", "no", "LMOD_DISABLE_SAME_NAME_AUTOSWAP"},
    {"LMOD_DOT_HIDDEN_LOAD_ALIAS", "no"},
    {"LMOD_DOWNSTREAM_CONFLICTS", "no"},
    {"LMOD_DUPLICATE_PATHS", "no"},
    {"LMOD_EXACT_MATCH", "no"},
    {"LMOD_EXPERT"},
    {"LMOD_EXTENDED_DEFAULT", "yes"},
    {"LMOD_FILE_IGNORE_PATTERNS"},
    {"LMOD_IGNORE_CACHE", "no"},
    {"LMOD_MAXDEPTH"},
    {"LMOD_MPATH_AVAIL", "no"},
    {"LMOD_NEARLY_FORBIDDEN_DAYS", "14"},
    {"LMOD_PACKAGE_PATH"},
    {"LMOD_PAGER", "", "PAGER"},
    {"LMOD_PAGER_OPTS", "-XqMREF"},
    {"LMOD_PIN_VERSIONS", "no"},
    {"LMOD_PREPEND_BLOCK", "normal"},
    {"LMOD_QUARANTINE_VARS"},
    {"LMOD_QUIET"},
    {"LMOD_RC"},
    {"LMOD_REDIRECT", "no"},
    {"LMOD_SHOW_HIDDEN", "no"},
    {"LMOD_SITEPACKAGE_PREPEND"},
    {"LMOD_SITE_MSG_FILE"},
    {"LMOD_SITE_NAME"},
    {"LMOD_SYSHOST"},
    {"LMOD_SYSTEM_DEFAULT_MODULES"},
    {"LMOD_SYSTEM_NAME"},
    {"LMOD_TERM_WIDTH"},
    {"LMOD_TERSE_DECORATIONS", "yes"},
    {"LMOD_TMOD_FIND_FIRST", "no"},
    {"LMOD_TMOD_PATH_RULE", "no"},
    {"LMOD_TRACING", "no"},
    {"MODULEPATH_ROOT"},
    {"MODULES_AUTO_HANDLING", "no"},
});

const std::string none;

}  // namespace

Settings::Settings(const Environment& environment) {
    for (const auto& [name, fallback, older_name] : known) {
        const Setting& value = environment.get(environment.get(name) ? name : older_name);
        values_.emplace(name, value && !trim(*value).empty() ? trim(*value) : fallback);
    }
}

const std::string& Settings::text(std::string_view name) const {
    const auto found = values_.find(name);
    return found == values_.end() ? none : found->second;
}

bool Settings::on(std::string_view name) const {
    const std::string& value = text(name);
    return !value.empty() && value != "no" && (value == "yes" || parse_boolean(value) != false);
}

void Settings::assign(const std::string& name, std::string value) {
    const auto renamed = std::find_if(known.begin(), known.end(),
                                      [&](const Known& entry) { return entry.older_name == name; });
    values_[renamed == known.end() ? name : std::string{renamed->name}] = std::move(value);
}

bool Settings::is_default(std::string_view name, std::string_view value) {
    return std::any_of(known.begin(), known.end(), [&](const Known& entry) {
        return entry.name == name && entry.fallback == value;
    });
}

}  // namespace cairn::modules
