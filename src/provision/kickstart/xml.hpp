// SPDX-License-Identifier: GPL-2.0-or-later
// Rocks' XML as a tree. Its files use attributes as entities without declaring them. Such a
// reference stays in the text as a mark, so one tree serves all nodes, and a value is never markup.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/error.hpp"
#include "inventory/values.hpp"

namespace cairn::provision {

using inventory::Attributes;
using inventory::Words;

struct Element {
    /// In lower case, as are the names of attributes. Empty for a piece of text.
    std::string name;
    std::string text;
    Location where;
    Attributes attributes;
    std::vector<Element> children;

    /// Trimmed; empty if absent.
    [[nodiscard]] std::string attribute(const std::string& key) const;
    /// Throws a ConfigError: "<NAME>: CAUSE".
    [[noreturn]] void refuse(std::string_view cause) const;
    /// Refuses an attribute that is not among the words of `known`.
    void allow_only(std::string_view known) const;
};

/// Reads neither the network nor another file. Throws a ConfigError.
Element parse_document(std::string_view bytes, const std::string& file);
/// Text and elements without a root, as the children of the result.
Element parse_fragment(std::string_view bytes, const std::string& file);

/// Replaces each mark by what `value_of` gives for the entity's name and line.
std::string fill_entities(std::string_view text,
                          const std::function<std::string(const std::string&, int)>& value_of);

}  // namespace cairn::provision
