// SPDX-License-Identifier: GPL-2.0-or-later
// The parts that a site can adopt, and the lines that each needs in the site's files.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cairn::setup {

using Words = std::vector<std::string>;

struct Need {
    enum class Kind {
        /// KEY=VALUE in slurm.conf. The first of the values is the one to suggest.
        value,
        /// All the values among those of KEY, which has commas between them.
        items,
        /// KEY names the program, or a script of the site's that calls it.
        program,
        /// KEY has none of the items by which jobs share a node.
        whole_nodes,
        /// PluginDir has Cairn's folder.
        plugin_folder,
        /// A line of plugstack.conf. KEY is the plugin's file.
        spank,
        /// The last session line of the PAM service KEY. In any service, it is a mark.
        pam,
        /// [KEY] in cairn.conf. The values are lines to start from.
        section,
    };
    enum class Role {
        /// If it is met, the site uses the part. The part does not work without it.
        mark,
        required,
        advised,
    };

    Kind kind;
    Role role;
    std::string key;
    Words values;
};

struct Part {
    std::string name;
    std::string summary;
    /// The .deb or RPM that has it, and its files there.
    std::string package;
    Words files;
    std::vector<Need> needs;
    /// What is left to do that is no line in those files.
    Words steps;
    /// Reads its configuration, changes nothing, and fails at a fault.
    Words self_test;
};

/// In the order in which their lines must stand.
const std::vector<Part>& all_parts();

/// Throws a UsageError for an unknown name.
std::vector<Part> parts_named(const Words& names);

}  // namespace cairn::setup
