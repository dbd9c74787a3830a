// SPDX-License-Identifier: GPL-2.0-or-later
// slurm.conf and plugstack.conf as lines, for those who must read them while Slurm may be unable
// to.
#pragma once

#include <optional>
#include <string>
#include <string_view>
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

/// What a reading has come across.
struct SlurmIncludes {
    /// The first file and each included one, by every name that leads to it.
    std::vector<std::string> files;
    /// Each `include` that names no file.
    std::vector<SlurmLine> in_vain;
};

/// With the lines of each included file in place of its `include`, but none of `except`. A file
/// that is absent has none. ld.so.conf can be read so too.
std::vector<SlurmLine> read_slurm_lines(const std::string& path, const std::string& except = "",
                                        SlurmIncludes* includes = nullptr);

/// The last value that slurm.conf gives to `key`, wherever on a line. The keys of nodes and
/// partitions do not count.
std::optional<std::string> slurm_setting(const std::vector<SlurmLine>& lines, std::string_view key);

}  // namespace cairn
