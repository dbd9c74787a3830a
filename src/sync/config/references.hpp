// SPDX-License-Identifier: GPL-2.0-or-later
// The reference copies in const_files/CLUSTER/TYPE.
#pragma once

#include "sync/config/desired.hpp"

namespace cairn::sync {

/// Fills in each rule's reference, and puts each password's hash in place of its file's name.
/// Throws an Error for what looks like a configuration that is only half there.
void read_references(Desired& desired, const Baselines& known, Reporter& report);

/// The rule's reference copy, with its variables expanded.
const std::string& text_of(const Desired& desired, const PathRule& rule);

/// How the header names a reference copy.
std::string header_location(const Reference& reference);

}  // namespace cairn::sync
