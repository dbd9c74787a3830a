// SPDX-License-Identifier: GPL-2.0-or-later
#include "health/registry.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/error.hpp"
#include "common/text.hpp"

namespace cairn::health {
namespace {

const std::vector<Registration>& registry() {
    static const auto all = [] {
        std::vector<Registration> checks;
        for (const auto& list : {nhc_checks(), cluster_checker_checks(), hardware_checks(),
                                 site_checks(), sync_checks()}) {
            checks.insert(checks.end(), list.begin(), list.end());
        }
        return checks;
    }();
    return all;
}

}  // namespace

Words check_names() {
    Words names;
    for (const auto& entry : registry()) {
        names.emplace_back(entry.name);
    }
    return names;
}

const Registration* find_check(std::string_view name) {
    const auto found = std::find_if(registry().begin(), registry().end(),
                                    [&](const Registration& entry) { return entry.name == name; });
    return found == registry().end() ? nullptr : &*found;
}

Check make_check(std::string_view name, const Words& arguments, bool for_this_node) {
    const Registration* const entry = find_check(name);
    if (entry == nullptr) {
        throw UsageError{
            fmt::format("unknown check {}{}", quote(name), did_you_mean(name, check_names()))};
    }
    try {
        Check check = entry->make(arguments);
        if (for_this_node && entry->inspect != nullptr) {
            entry->inspect(arguments);
        }
        return check;
    } catch (const UsageError& error) {
        throw UsageError{fmt::format("{}: {}", name, error.what())};
    }
}

}  // namespace cairn::health
