// SPDX-License-Identifier: GPL-2.0-or-later
#include "provision/kickstart/rolls.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "common/file.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"

namespace cairn::provision {
namespace {

constexpr std::size_t largest_file = std::size_t{4} << 20;

/// Editors' backups and hidden files do not count.
void note_xml_files(const std::string& folder, Attributes& paths) {
    for (const std::string& name : list_folder(folder)) {
        if (to_lower(name).ends_with(".xml") && !name.starts_with('.')) {
            paths[name.substr(0, name.size() - 4)] = path_in(folder, name);
        }
    }
}

Words keys_of(const Attributes& paths) {
    Words keys;
    for (const auto& entry : paths) {
        keys.push_back(entry.first);
    }
    return keys;
}

}  // namespace

std::string read_roll_file(const std::string& path) {
    return read_file(path, largest_file);
}

Rolls::Rolls(Words folders, const std::string& own_snippets) : folders_{std::move(folders)} {
    note_xml_files(own_snippets, snippets_);
    for (const std::string& folder : folders_) {
        std::error_code unreadable;
        if (!std::filesystem::is_directory(folder, unreadable) ||
            std::ranges::none_of(
                Words{"nodes", "site-nodes", "graphs", "snippets", "RPMS"},
                [&](const std::string& part) { return exists(path_in(folder, part)); })) {
            throw UsageError{folder + " is no roll: that is a folder with nodes/ and graphs/"};
        }
        note_xml_files(path_in(folder, "nodes"), nodes_);
        note_xml_files(path_in(folder, "snippets"), snippets_);
    }
    for (const std::string& folder : folders_) {
        note_xml_files(path_in(folder, "site-nodes"), nodes_);
    }
}

const Element& Rolls::document(const std::string& path) {
    const std::scoped_lock lock{mutex_};
    const auto found = documents_.find(path);
    return found != documents_.end()
               ? found->second
               : documents_.emplace(path, parse_document(read_roll_file(path), path)).first->second;
}

const Graph& Rolls::graph(const std::string& name) {
    const std::scoped_lock lock{mutex_};
    if (const auto found = graphs_.find(name); found != graphs_.end()) {
        return found->second;
    }
    Graph merged;
    bool has_files = false;
    for (const std::string& folder : folders_) {
        Attributes paths;
        note_xml_files(fmt::format("{}/graphs/{}", without_trailing_slashes(folder), name), paths);
        for (const auto& file : paths) {
            merged.add(document(file.second));
            has_files = true;
        }
    }
    if (!has_files) {
        merged.warnings.push_back(fmt::format("no roll has a file in graphs/{}", name));
    }
    return graphs_.emplace(name, std::move(merged)).first->second;
}

std::vector<const Element*> Rolls::node(const std::string& name) {
    if (const auto instead = nodes_.find("replace-" + name); instead != nodes_.end()) {
        return {&document(instead->second)};
    }
    std::vector<const Element*> parts;
    if (const auto own = nodes_.find(name); own != nodes_.end()) {
        parts.push_back(&document(own->second));
        if (const auto more = nodes_.find("extend-" + name); more != nodes_.end()) {
            parts.push_back(&document(more->second));
        }
    }
    return parts;
}

const Element* Rolls::snippet(const std::string& name) {
    const auto found = snippets_.find(name);
    return found == snippets_.end() ? nullptr : &document(found->second);
}

void Rolls::read_all() {
    for (const Attributes* const paths : {&nodes_, &snippets_}) {
        for (const auto& file : *paths) {
            document(file.second);
        }
    }
}

Words Rolls::node_names() const {
    return keys_of(nodes_);
}

Words Rolls::snippet_names() const {
    return keys_of(snippets_);
}

std::optional<std::string> Rolls::include_path(const std::string& name) const {
    for (auto folder = folders_.rbegin(); folder != folders_.rend(); ++folder) {
        if (std::string path = path_in(path_in(*folder, "include"), name); exists(path)) {
            return path;
        }
    }
    return std::nullopt;
}

}  // namespace cairn::provision
