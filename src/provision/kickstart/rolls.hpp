// SPDX-License-Identifier: GPL-2.0-or-later
// The files of a list of rolls, in which a later roll's file takes the place of an earlier one's.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "provision/kickstart/graph.hpp"

namespace cairn::provision {

/// Reads each file once, when it is first needed. Several threads may use it.
class Rolls {
  public:
    /// `own_snippets` is the folder of those that come with Cairn. Throws a UsageError for a folder
    /// that is no roll.
    Rolls(Words folders, const std::string& own_snippets);

    const Graph& graph(const std::string& name);
    /// replace-NAME, or else NAME and extend-NAME. Empty if there is no such node.
    std::vector<const Element*> node(const std::string& name);
    /// Null if there is none.
    const Element* snippet(const std::string& name);
    /// Parses every node file and snippet.
    void read_all();

    [[nodiscard]] Words node_names() const;
    [[nodiscard]] Words snippet_names() const;
    /// The path of include/NAME.
    [[nodiscard]] std::optional<std::string> include_path(const std::string& name) const;
    [[nodiscard]] const Words& folders() const { return folders_; }

  private:
    const Element& document(const std::string& path);

    Words folders_;
    /// Paths by names.
    Attributes nodes_;
    Attributes snippets_;
    std::recursive_mutex mutex_;
    std::map<std::string, Element> documents_;
    std::map<std::string, Graph> graphs_;
};

/// A file of a roll, of at most 4 MiB.
std::string read_roll_file(const std::string& path);

}  // namespace cairn::provision
