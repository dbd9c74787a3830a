// SPDX-License-Identifier: GPL-2.0-or-later
// Names within a root that is not the machine's own: no name and no link leads out of it.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "common/paths.hpp"

namespace cairn::image {

constexpr std::size_t deepest_path = 256;

/// "/etc/x" for "etc/x", "./etc//x/" and "/etc/x". Throws an Error for a ".." part, and for a path
/// that is too long or too deep.
std::string clean_path(std::string_view name);

/// The clean path `path`, moved below the clean path `folder`.
std::string path_below(std::string_view folder, std::string_view path);

/// The target, if a path is a symbolic link.
using LinkReader = std::function<std::optional<std::string>(const std::string& path)>;

/// The clean path, free of symbolic links, that `path` leads to. It need not exist.
std::string follow_links(std::string_view path, const LinkReader& target_of);

/// The machine's own path for `path` of the tree at `root`, with links followed inside the tree.
std::string host_path(const std::string& root, std::string_view path);

/// As host_path, but the last part is not followed.
std::string host_path_of_name(const std::string& root, std::string_view path);

}  // namespace cairn::image
