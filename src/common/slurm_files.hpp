// SPDX-License-Identifier: GPL-2.0-or-later
// slurm.conf and plugstack.conf as lines, for those who must read them while Slurm may be unable
// to.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/error.hpp"

namespace cairn {

struct SlurmLine {
    Location where;
    /// Trimmed, without its comment, and joined to the lines that continue it.
    std::string text;
    /// It is one of several settings on its line.
    bool is_shared = false;
    /// After `where.line` if the line is continued, and else the same.
    int last_line = 0;

    /// The first word and the second, where `=` also ends the first: "NodeName" and "n[1-4]".
    [[nodiscard]] std::string key() const;
    [[nodiscard]] std::string value() const;
    /// "FILE:LINE"
    [[nodiscard]] std::string place() const;
};

/// As Slurm reads a path with wildcards.
std::vector<std::string> paths_matching(const std::string& pattern);

/// Whether both lead to one place, through whatever links. Nothing needs to be there.
bool is_same_path(const std::string& one, const std::string& other);

/// $SLURM_CONF, or the one in Slurm's configuration folder.
std::string slurm_conf_path();

/// What a reading has come across.
struct SlurmIncludes {
    /// The first file and each included one, by every name that leads to it.
    std::vector<std::string> files;
    /// Each `include` that names no file.
    std::vector<SlurmLine> in_vain;
};

enum class Backslashes {
    /// As in plugstack.conf and ld.so.conf.
    are_text,
    /// As in PAM's files: a final one continues the line.
    continue_lines,
    /// As in slurm.conf: any other makes text of the next character, such as `#`.
    also_escape
};

struct SlurmReading {
    /// A file to pass over.
    std::string except;
    Backslashes backslashes = Backslashes::also_escape;
    SlurmIncludes* includes = nullptr;
};

/// With the lines of each included file in place of its `include`. A file that is absent has none.
std::vector<SlurmLine> read_slurm_lines(const std::string& path, const SlurmReading& reading = {});

/// The lines of slurm.conf with each KEY=VALUE by itself. A node's or a partition's stay together.
std::vector<SlurmLine> slurm_settings(const std::vector<SlurmLine>& lines);

/// What to write in slurm.conf so that Slurm reads `text`.
std::string slurm_escape(std::string_view text);

/// From what `scontrol show config` prints. Newer versions number some keys; "Prolog[0]" is given
/// as "Prolog". What is "(null)" has an empty value.
std::vector<SlurmLine> running_settings(std::string_view listing);

/// From what squeue or sinfo prints in a format of two fields. Other lines are passed over.
std::vector<std::pair<std::string, std::string>> listed_pairs(std::string_view listing);

/// The one that counts, or null.
const SlurmLine* last_setting(const std::vector<SlurmLine>& settings, std::string_view key);

}  // namespace cairn
