// SPDX-License-Identifier: GPL-2.0-or-later
#include "image/sources/paths.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "common/error.hpp"
#include "common/file.hpp"
#include "common/text.hpp"
#include "image/manifest.hpp"

namespace cairn::image {
namespace {

void check_limits(const std::string& path, std::string_view name) {
    if (path.size() > longest_path) {
        throw Error{fmt::format("{} is longer than {} bytes", quote(name), longest_path)};
    }
    if (static_cast<std::size_t>(std::count(path.begin(), path.end(), '/')) > deepest_path) {
        throw Error{fmt::format("{} is more than {} folders deep", quote(name), deepest_path)};
    }
}

}  // namespace

std::string clean_path(std::string_view name) {
    std::string path;
    for (const auto part : split(name, '/')) {
        if (part == "..") {
            throw Error{
                fmt::format("{} has a \"..\" in it, which could lead outside", quote(name))};
        }
        if (!part.empty() && part != ".") {
            path.append("/").append(part);
        }
    }
    check_limits(path, name);
    return path.empty() ? "/" : path;
}

std::string path_below(std::string_view folder, std::string_view path) {
    return folder == "/" ? std::string{path} : fmt::format("{}{}", folder, path == "/" ? "" : path);
}

std::string follow_links(std::string_view path, const LinkReader& target_of) {
    std::string reached;
    for (PathWalk walk{path}; !walk.done();) {
        const std::string part = walk.next();
        if (part == "..") {
            reached.resize(reached.empty() ? 0 : reached.rfind('/'));
            continue;
        }
        const std::size_t parent = reached.size();
        check_limits(reached.append("/").append(part), path);
        if (const auto target = target_of(reached)) {
            if (!walk.follow(*target)) {
                throw Error{quote(path) +
                            " leads through a loop of symbolic links, or more than 40"};
            }
            reached.resize(target->starts_with('/') ? 0 : parent);
        }
    }
    return reached.empty() ? "/" : reached;
}

std::string host_path(const std::string& root, std::string_view path) {
    return path_below(root, follow_links(path, [&](const std::string& inner) {
                          return read_link(AT_FDCWD, root + inner);
                      }));
}

std::string host_path_of_name(const std::string& root, std::string_view path) {
    return path_in(host_path(root, parent_folder(path)), last_part(path));
}

}  // namespace cairn::image
