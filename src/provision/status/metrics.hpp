// SPDX-License-Identifier: GPL-2.0-or-later
// The cluster's state in Prometheus's text format.
#pragma once

#include <map>
#include <string>

#include "provision/status/snapshot.hpp"

namespace cairn::provision {

std::string cluster_metrics(const Snapshot& snapshot);
/// From the counts by HTTP status.
std::string answer_metrics(const std::map<unsigned, std::uint64_t>& answers);

}  // namespace cairn::provision
