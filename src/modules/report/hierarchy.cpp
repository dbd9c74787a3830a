// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/report/hierarchy.hpp"

#include <algorithm>

#include "common/text.hpp"
#include "modules/report/listing.hpp"

namespace cairn::modules {

std::vector<Items> by_name(const Items& items) {
    std::vector<Items> groups;
    for (const Item* item : items) {
        if (groups.empty() || groups.back().front()->version().name != item->version().name) {
            groups.emplace_back();
        }
        groups.back().push_back(item);
    }
    return groups;
}

Hierarchy::Hierarchy(Session& session) : survey{session, true} {
    const bool shows_hidden = session.shows_hidden("spider");
    const bool shows_extensions = session.settings.on("LMOD_AVAIL_EXTENSIONS");
    items_.reserve(survey.modules().size());
    for (const Description& description : survey.modules()) {
        const Standing standing = session.catalog.standing_of(*description.version);
        if (!is_listed(standing, shows_hidden)) {
            continue;
        }
        items_.push_back({&description, standing});
        for (const std::string_view text :
             shows_extensions ? description.extensions() : Description::Texts{}) {
            const std::string name{text.substr(0, text.rfind('/'))};
            const std::string version{version_in(text, name)};
            extensions_.push_back(
                {name, version, "", version_order(version), "", description.version->tree});
            items_.push_back({&description, {}, &extensions_.back()});
        }
    }
    ordered_.reserve(items_.size());
    for (const Item& item : items_) {
        ordered_.push_back(&item);
    }
    const bool ignore_case = session.settings.on("LMOD_CASE_INDEPENDENT_SORTING");
    std::stable_sort(ordered_.begin(), ordered_.end(), [&](const Item* a, const Item* b) {
        return comes_before(a->version(), b->version(), ignore_case);
    });
}

Items Hierarchy::where(const std::function<bool(const Item&)>& wanted) const {
    Items found;
    std::copy_if(ordered_.begin(), ordered_.end(), std::back_inserter(found),
                 [&](const Item* item) { return wanted(*item); });
    return found;
}

Items Hierarchy::named(std::string_view text) const {
    return where([&](const Item& item) {
        const Version& version = item.version();
        return text.starts_with(version.name) &&
               (text == version.name || text == version.full_name());
    });
}

std::set<std::string> Hierarchy::routes_to(const Items& items) {
    std::set<std::string> lines;
    for (const Item* item : items) {
        for (Survey::Route route : survey.routes_to(item->version().tree)) {
            if (item->is_extension()) {
                route.push_back(item->description->version->full_name());
            }
            lines.insert(join(route, " "));
        }
    }
    return lines;
}

std::string Hierarchy::suggestion_for(const std::string& text) const {
    constexpr std::size_t most_versions = 8;
    const std::string name = text.substr(0, text.rfind('/'));
    std::vector<std::string> candidates;
    for (const Item* item : named(name)) {
        candidates.push_back(item->version().full_name());
    }
    candidates.erase(std::unique(candidates.begin(), candidates.end()), candidates.end());
    if (!candidates.empty()) {
        const auto shown = static_cast<std::ptrdiff_t>(std::min(candidates.size(), most_versions));
        const std::string guess = did_you_mean(text, candidates, 2);
        return (guess.empty() ? "." : guess) +
               " There is: " + join({candidates.end() - shown, candidates.end()}, " ");
    }
    for (const Items& group : by_name(ordered_)) {
        candidates.push_back(group.front()->version().name);
    }
    const std::string guess = did_you_mean(text, candidates);
    return guess.empty() ? did_you_mean(name, candidates) : guess;
}

}  // namespace cairn::modules
