// SPDX-License-Identifier: GPL-2.0-or-later
#include "placement/settings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/text.hpp"

namespace cairn::placement {
namespace {

const std::vector<std::string>& ordering_names() {
    static const std::vector<std::string> names{"nid", "alps", "hilbert", "curve", "file", "lua"};
    return names;
}

template <typename Parse>
auto parse_entry(const ConfigEntry& entry, Parse parse) {
    try {
        return parse(entry.value);
    } catch (const UsageError& error) {
        throw ConfigError{entry.where, entry.key + ": " + error.what()};
    }
}

}  // namespace

Ordering parse_ordering(std::string_view text) {
    const std::vector<std::string>& names = ordering_names();
    const std::size_t colon = text.find(':');
    const std::string name = to_lower(trim(text.substr(0, colon)));
    const auto found = std::find(names.begin(), names.end(), name);
    const std::string path{colon == std::string_view::npos ? "" : trim(text.substr(colon + 1))};
    if (found == names.end() || path.empty() == (name == "file" || name == "lua")) {
        throw UsageError{fmt::format("{} is not nid, alps, hilbert, curve, file:PATH or lua:PATH{}",
                                     quote(text),
                                     found == names.end() ? did_you_mean(name, names) : "")};
    }
    return {static_cast<Ordering::Kind>(found - names.begin()), path};
}

std::string to_string(const Ordering& ordering) {
    return ordering_names()[static_cast<std::size_t>(ordering.kind)] +
           (ordering.path.empty() ? "" : ":" + ordering.path);
}

std::array<bool, 3> parse_axes(std::string_view text) {
    const std::string axes = equal_ignoring_case(trim(text), "none") ? "" : to_lower(text);
    if (axes.find_first_not_of("xyz, \t") != std::string::npos) {
        throw UsageError{fmt::format("{} is not none, or a list of x, y and z", quote(text))};
    }
    const auto names = [&](char axis) { return axes.find(axis) != std::string::npos; };
    return {names('x'), names('y'), names('z')};
}

std::optional<Settings> read_settings(const Config& config) {
    const auto section =
        config.section("placement", {"choose", "coordinates", "mesh", "order", "prefix"});
    if (!section) {
        return std::nullopt;
    }
    Settings settings;
    if (const ConfigEntry* entry = section->find("order")) {
        settings.order = parse_entry(*entry, parse_ordering);
        if (!settings.order->path.empty() && !settings.order->path.starts_with('/')) {
            entry->refuse("an ordering with an absolute path");
        }
    }
    const std::vector<std::string> choices{"compact", "consecutive", "slurm"};
    if (const auto choice = section->choice("choose", choices)) {
        settings.choose = static_cast<Settings::Choice>(
            std::find(choices.begin(), choices.end(), *choice) - choices.begin());
    }
    if (const ConfigEntry* entry = section->find("mesh")) {
        settings.mesh = parse_entry(*entry, parse_axes);
        if (section->find("coordinates") == nullptr && !config.has_section("sdb")) {
            throw ConfigError{entry->where, "mesh needs coordinates, or an [sdb] section"};
        }
    }
    settings.coordinates = section->path("coordinates").value_or("");
    settings.prefix = to_lower(section->text("prefix").value_or(settings.prefix));
    return settings;
}

}  // namespace cairn::placement
