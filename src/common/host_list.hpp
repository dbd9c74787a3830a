// SPDX-License-Identifier: GPL-2.0-or-later
// Reads host lists. libslurm's reader is not used: it names no cause, and bounds no expansion.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/node_ids.hpp"

namespace cairn {

/// What an item of only digits and dashes is, such as "12-14".
enum class Digits { nids, name };

/// The names in Slurm host lists such as "cn[01-04],login", and the NIDs in "12-14", as written.
/// Throws a UsageError for a malformed list or more than `most` names.
std::vector<std::string> expand_hosts(std::string_view text, std::size_t most = longest_nid_list,
                                      Digits digits = Digits::nids);

}  // namespace cairn
