// SPDX-License-Identifier: GPL-2.0-or-later
// slurm.conf and plugstack.conf as lines, for those who must read them while Slurm may be unable
// to.
#pragma once

#include <string>
#include <vector>

#include "common/error.hpp"

namespace cairn {

struct SlurmLine {
    Location where;
    /// Trimmed, without its comment, and joined to the lines that continue it.
    std::string text;

    /// The first word and the second, where `=` also ends the first: "NodeName" and "n[1-4]".
    [[nodiscard]] std::string key() const;
    [[nodiscard]] std::string value() const;
    /// "FILE:LINE"
    [[nodiscard]] std::string place() const;
};

/// As Slurm reads a path with wildcards.
std::vector<std::string> paths_matching(const std::string& pattern);

/// $SLURM_CONF, or the one in Slurm's configuration folder.
std::string slurm_conf_path();

/// With the lines of each included file in place of its `include`, but none of `except`. A file
/// that is absent has none; `in_vain` gets each `include` that names no file.
std::vector<SlurmLine> read_slurm_lines(const std::string& path, const std::string& except = "",
                                        std::vector<SlurmLine>* in_vain = nullptr);

}  // namespace cairn
