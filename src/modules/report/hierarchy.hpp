// SPDX-License-Identifier: GPL-2.0-or-later
// The modules and extensions that spider shows, in the order in which it shows them.
#pragma once

#include <deque>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "modules/engine/survey.hpp"

namespace cairn::modules {

struct Item {
    /// For an extension, that of the module that provides it.
    const Description* description;
    Standing standing;
    const Version* extension = nullptr;

    [[nodiscard]] bool is_extension() const { return extension != nullptr; }
    [[nodiscard]] const Version& version() const {
        return is_extension() ? *extension : *description->version;
    }
};

using Items = std::vector<const Item*>;

/// Splits items that are in order wherever the name changes.
std::vector<Items> by_name(const Items& items);

class Hierarchy {
  public:
    explicit Hierarchy(Session& session);

    [[nodiscard]] Items where(const std::function<bool(const Item&)>& wanted) const;
    /// Those of this name or full name.
    [[nodiscard]] Items named(std::string_view text) const;
    /// Each way to reach one of them, as the modules to load, with spaces between.
    std::set<std::string> routes_to(const Items& items);
    /// `; did you mean ...`, the versions that there are, or nothing.
    [[nodiscard]] std::string suggestion_for(const std::string& text) const;

    Survey survey;

  private:
    std::deque<Version> extensions_;
    std::vector<Item> items_;
    Items ordered_;
};

}  // namespace cairn::modules
