// SPDX-License-Identifier: GPL-2.0-or-later
// cairn.conf, for the programs that run around every job.
#pragma once

#include "common/config.hpp"
#include "common/file.hpp"
#include "health/plan.hpp"

namespace cairn::cli {

/// A dead file server is an Error, not a wait.
inline Config read_cairn_conf_in_time(const std::string& file = Config::default_path()) {
    const auto text = health::examine_in_time(
        file, [&] { return read_file_if_present(file, health::largest_file); });
    return Config::parse(text.value_or(""), file);
}

}  // namespace cairn::cli
