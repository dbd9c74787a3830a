// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/state/table.hpp"

#include <algorithm>
#include <array>

namespace cairn::modules {
namespace {

constexpr auto hiding_names = std::to_array<std::string_view>({"normal", "soft", "hidden", "hard"});
constexpr auto ban_names = std::to_array<std::string_view>({"normal", "nearly", "forbid"});

template <typename Enum>
Enum named(const auto& names, std::string_view word) {
    const auto found = std::find(names.begin(), names.end(), word);
    return static_cast<Enum>(found == names.end() ? 0 : found - names.begin());
}

}  // namespace

Standing::Hiding hiding_named(std::string_view word) {
    return named<Standing::Hiding>(hiding_names, word);
}

std::string_view name_of(Standing::Hiding hiding) {
    return hiding_names[static_cast<std::size_t>(hiding)];
}

Standing::Ban ban_named(std::string_view word) {
    return named<Standing::Ban>(ban_names, word);
}

std::string_view name_of(Standing::Ban ban) {
    return ban_names[static_cast<std::size_t>(ban)];
}

bool Loaded::sticky() const {
    const auto found = properties.find("lmod");
    return found != properties.end() && found->second.contains("sticky");
}

int Loaded::uses(std::string_view name) const {
    return static_cast<int>(std::count(chosen.begin(), chosen.end(), name) +
                            std::count_if(needs.begin(), needs.end(), [&](const Dependency& need) {
                                return need.request.name == name;
                            }));
}

std::size_t Table::place_of(std::string_view name) const {
    for (std::size_t place = entries_.size(); place-- > 0;) {
        if (entries_[place]->module.name == name) {
            return place;
        }
    }
    return entries_.size();
}

const Loaded* Table::find(std::string_view name) const {
    const std::size_t place = place_of(name);
    return place < entries_.size() ? entries_[place].get() : nullptr;
}

const Loaded* Table::namesake(std::string_view text) const {
    for (std::size_t end = text.size(); end != std::string_view::npos; end = text.rfind('/')) {
        text = text.substr(0, end);
        if (const Loaded* entry = find(text)) {
            return entry;
        }
    }
    return nullptr;
}

const Loaded* Table::match(std::string_view text) const {
    if (const Loaded* entry = namesake(text)) {
        const Modulefile& module = entry->module;
        const std::string_view version = version_in(text, module.name);
        if (version.empty() || version == module.version || text == module.user_name ||
            abbreviates(version, module.version)) {
            return entry;
        }
    }
    const auto aliased = std::find_if(entries_.begin(), entries_.end(), [&](const auto& entry) {
        return !text.empty() && entry->alias == text;
    });
    return aliased == entries_.end() ? nullptr : aliased->get();
}

bool Table::holds(const Request& request) const {
    const Loaded* entry = match(request.name);
    if (entry == nullptr || entry->status == Loaded::Status::inactive) {
        return false;
    }
    // Here "1.2" stands for 1.2.3, but not for 1.2-gcc: that is another build.
    const Modulefile& module = entry->module;
    const std::string_view version = version_in(request.name, module.name);
    const bool fits = version.empty() || version == module.version ||
                      request.name == module.user_name || request.name == entry->alias ||
                      module.version[version.size()] == '.';
    return fits && request.admits(module.version);
}

std::vector<const Loaded*> Table::active() const {
    std::vector<const Loaded*> found;
    for (const auto& entry : entries_) {
        if (entry->active()) {
            found.push_back(entry.get());
        }
    }
    return found;
}

std::vector<const Loaded*> Table::inactive() const {
    std::vector<const Loaded*> found;
    for (const auto& entry : entries_) {
        if (entry->status == Loaded::Status::inactive) {
            found.push_back(entry.get());
        }
    }
    std::sort(found.begin(), found.end(), [](const Loaded* a, const Loaded* b) {
        return std::tie(a->waiting_place, a->module.user_name) <
               std::tie(b->waiting_place, b->module.user_name);
    });
    return found;
}

int Table::uses(std::string_view name) const {
    int count = 0;
    for (const auto& entry : entries_) {
        count += entry->status == Loaded::Status::inactive ? 0 : entry->uses(name);
    }
    return count;
}

Loaded* Table::edit(std::string_view name) {
    const std::size_t place = place_of(name);
    if (place == entries_.size()) {
        return nullptr;
    }
    auto& entry = entries_[place];
    if (entry.use_count() > 1) {
        entry = std::make_shared<Loaded>(*entry);
    }
    return entry.get();
}

void Table::put(Loaded entry) {
    remove(entry.module.name);
    entries_.push_back(std::make_shared<Loaded>(std::move(entry)));
}

void Table::activate(std::string_view name) {
    edit(name)->status = Loaded::Status::active;
    const auto place = entries_.begin() + static_cast<std::ptrdiff_t>(place_of(name));
    std::rotate(place, place + 1, entries_.end());
}

void Table::remove(std::string_view name) {
    if (const std::size_t place = place_of(name); place < entries_.size()) {
        entries_.erase(entries_.begin() + static_cast<std::ptrdiff_t>(place));
    }
}

}  // namespace cairn::modules
