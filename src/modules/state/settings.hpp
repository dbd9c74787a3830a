// SPDX-License-Identifier: GPL-2.0-or-later
// Lmod's LMOD_* settings: from the site's lmod_config.lua, or the environment, or by default.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "modules/state/environment.hpp"

namespace cairn::modules {

/// The release of Lmod whose behaviour this is, as modulefiles and tools are told.
constexpr std::string_view lmod_version = "9.2.9";

class Settings {
  public:
    /// Takes the values that the variables have now. Modules that change them later have no
    /// effect on this command.
    explicit Settings(const Environment& environment);

    /// Empty if it is unset and has no default.
    [[nodiscard]] const std::string& text(std::string_view name) const;
    /// False if it is empty, or "no" in one of its spellings.
    [[nodiscard]] bool on(std::string_view name) const;
    void assign(const std::string& name, std::string value);

    [[nodiscard]] const std::map<std::string, std::string, std::less<>>& all() const {
        return values_;
    }
    [[nodiscard]] static bool is_default(std::string_view name, std::string_view value);

  private:
    std::map<std::string, std::string, std::less<>> values_;
};

}  // namespace cairn::modules
