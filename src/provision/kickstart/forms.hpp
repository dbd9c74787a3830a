// SPDX-License-Identifier: GPL-2.0-or-later
// When hundreds of nodes install at once, their kickstarts mostly differ only in names and
// addresses. So one is made with blanks, and filled in for each.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "provision/kickstart/kickstart.hpp"

namespace cairn::provision {

/// Several threads may use it. The requests may differ only in their attributes.
class KickstartForms {
  public:
    KickstartForms(Words folders, const std::string& own_snippets)
        : rolls_{std::move(folders), own_snippets} {}

    /// What make_kickstart would give.
    std::string text_for(const KickstartRequest& request);

  private:
    std::optional<std::string> make_form(KickstartRequest request, const Attributes& blanked);

    Rolls rolls_;
    std::mutex mutex_;
    /// By the attributes with their blanks. Nothing where no form will do.
    std::map<Attributes, std::optional<std::string>> forms_;
};

}  // namespace cairn::provision
