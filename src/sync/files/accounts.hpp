// SPDX-License-Identifier: GPL-2.0-or-later
// Users and groups, as edits to the text of the four account files. Other lines stay as they are.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "sync/config/desired.hpp"

namespace cairn::sync {

/// Groups come first, so that a run that is cut short leaves no user without theirs.
inline const std::array<std::string, 4> account_paths{"/etc/group", "/etc/gshadow", "/etc/shadow",
                                                      "/etc/passwd"};

inline bool is_account_path(const std::string& path) {
    return std::count(account_paths.begin(), account_paths.end(), path) > 0;
}

/// In the order of account_paths; nothing for a file that does not exist.
using AccountTexts = std::array<std::optional<std::string>, 4>;

struct AccountEdits {
    AccountTexts texts;
    std::vector<Change> changes;
    /// One for each account that is left as it was.
    Words problems;
};

AccountEdits edit_accounts(const AccountTexts& texts, const std::vector<Account>& users,
                           const std::vector<Account>& groups);

/// The id of `name` in the text of passwd or group.
std::optional<uid_t> id_in(std::string_view text, std::string_view name);

}  // namespace cairn::sync
