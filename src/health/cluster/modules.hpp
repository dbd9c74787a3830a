// SPDX-License-Identifier: GPL-2.0-or-later
// Cluster Checker's modules that one node can run alone, and what the others borrow from them.
#pragma once

#include <sys/stat.h>

#include <optional>

#include "health/arguments.hpp"
#include "health/context.hpp"
#include "health/mask.hpp"

namespace cairn::health {

Check make_clean_ipc(const Words& words);
Check make_process_check(const Words& words);
Check make_disk_bandwidth(const Words& words);
Check make_stray_uids(const Words& words);
Check make_x11_clients(const Words& words);

/// The lowest speed, in MB/s, of the tests that disk_bandwidth's arguments ask for.
double measure_disk(const Words& words, const Context& context);

/// A finite number above 0.
std::optional<double> parse_positive(std::string_view text);

struct Trees {
    Words roots;
    /// Over whole paths. A folder that matches is not entered.
    std::vector<Mask> excluded;
    /// Then what cannot be reached below a root, such as a user's FUSE mount, is passed over.
    bool are_for_users = false;
};

/// Reads --path=FOLDER and --exclude=M. Without a path, the roots are `usual`.
Trees read_trees(const Words& words, const Words& usual);

/// Visits all that the trees hold, without following a link below a root or entering another file
/// system. A root that does not exist holds nothing. Throws if a part cannot be read, or shortly
/// before the deadline.
void walk(const Trees& trees, const Context& context,
          const std::function<void(const std::string&, const struct stat&)>& visit);

}  // namespace cairn::health
