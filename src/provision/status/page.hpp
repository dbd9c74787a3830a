// SPDX-License-Identifier: GPL-2.0-or-later
// The status pages. Each is one document, with no script and nothing from elsewhere.
#pragma once

#include <string>

#include "provision/status/snapshot.hpp"

namespace cairn::provision {

std::string cluster_page(const Snapshot& snapshot, const FoldNames& fold);
std::string node_page(const NodeView& view, const std::vector<inventory::Event>& events);

}  // namespace cairn::provision
