// SPDX-License-Identifier: GPL-2.0-or-later
// stray_uids and X11_clients: which files a node has, and whose they are.
#include <fmt/core.h>
#include <fts.h>
#include <grp.h>
#include <pwd.h>

#include <algorithm>
#include <cerrno>
#include <memory>

#include "common/error.hpp"
#include "common/text.hpp"
#include "health/cluster/modules.hpp"
#include "health/node.hpp"

namespace cairn::health {
namespace {

using namespace std::chrono_literals;

/// Asks the name service about each id once.
class Owners {
  public:
    /// "uid 1234" or "gid 1234" if that has no name.
    std::optional<std::string> stranger(const struct stat& file) {
        if (!is_known(users_, file.st_uid, ::getpwuid)) {
            return fmt::format("uid {}", file.st_uid);
        }
        if (!is_known(groups_, file.st_gid, ::getgrgid)) {
            return fmt::format("gid {}", file.st_gid);
        }
        return std::nullopt;
    }

  private:
    static bool is_known(std::map<id_t, bool>& seen, id_t id, const auto& look_up) {
        const auto [entry, is_new] = seen.try_emplace(id);
        if (is_new) {
            errno = 0;
            entry->second = look_up(id) != nullptr;
            // getpwuid(3) lists what "not found" may come as. Anything else is the service's fault.
            if (!entry->second && errno != 0 && errno != ENOENT && errno != ESRCH &&
                errno != EBADF && errno != EPERM) {
                throw SystemError{fmt::format("cannot look up the id {}", id), errno};
            }
        }
        return entry->second;
    }

    std::map<id_t, bool> users_;
    std::map<id_t, bool> groups_;
};

}  // namespace

Trees read_trees(const Words& words, const Words& usual) {
    Trees trees;
    for (const auto& [name, value] : parse_long_options(words, {"--path=", "--exclude="})) {
        if (name == "--exclude") {
            trees.excluded.emplace_back(value);
        } else if (value.starts_with('/')) {
            trees.roots.push_back(value);
        } else {
            throw UsageError{fmt::format("--path: {} is not an absolute path", quote(value))};
        }
    }
    if (trees.roots.empty()) {
        trees.roots = usual;
    }
    return trees;
}

void walk(const Trees& trees, const Context& context,
          const std::function<void(const std::string&, const struct stat&)>& visit) {
    // Users can fill a folder, and that must not pass for a check that is stuck.
    const auto allowed = context.deadline().left() * 3 / 4;
    const Deadline deadline{allowed};
    context.expect_to_take(allowed);

    const auto roots = c_string_array(trees.roots);
    const auto close = [](FTS* opened) { ::fts_close(opened); };
    const std::unique_ptr<FTS, decltype(close)> tree{
        ::fts_open(roots.data(), FTS_PHYSICAL | FTS_COMFOLLOW | FTS_XDEV | FTS_NOCHDIR, nullptr),
        close};
    check_system(tree ? 0 : -1, "cannot read", join(trees.roots, ", "));
    while (FTSENT* const entry = ::fts_read(tree.get())) {
        const std::string path = entry->fts_path;
        if (deadline.passed()) {
            throw Error{"too many files for the time left; it had come to " + quote(path)};
        }
        if (std::any_of(trees.excluded.begin(), trees.excluded.end(),
                        [&](const Mask& mask) { return mask.matches(path); })) {
            ::fts_set(tree.get(), entry, FTS_SKIP);
        } else if (entry->fts_info == FTS_NS || entry->fts_info == FTS_DNR ||
                   entry->fts_info == FTS_ERR) {
            const int code = entry->fts_errno;
            const bool is_users_doing = trees.are_for_users && entry->fts_level > 0 &&
                                        (code == ENAMETOOLONG || code == EACCES ||
                                         code == ENOTDIR || code == ELOOP || code == ENOTCONN);
            if (code != ENOENT && !is_users_doing) {
                throw SystemError{"cannot read " + quote(path), code};
            }
        } else if (entry->fts_info != FTS_DP) {
            visit(path, *entry->fts_statp);
        }
    }
    // fts_read clears errno at the true end.
    check_system(errno == 0 ? 0 : -1, "cannot read all of", join(trees.roots, ", "));
}

Check make_stray_uids(const Words& words) {
    Trees trees = read_trees(words, {"/tmp", "/var/tmp"});
    trees.are_for_users = true;
    return [trees](Node& node) -> Verdict {
        Owners owners;
        std::size_t files = 0;
        std::size_t strays = 0;
        std::map<std::string, std::string> examples;
        walk(trees, node, [&](const std::string& path, const struct stat& file) {
            ++files;
            if (const auto owner = owners.stranger(file)) {
                ++strays;
                std::string& example = examples[*owner];
                example = example.empty() ? path : std::min(example, path);
            }
        });
        if (files == 0) {
            return {Status::unknown, "there is nothing to look at in " + join(trees.roots, ", ")};
        }
        Words items;
        for (const auto& [owner, path] : examples) {
            items.push_back(fmt::format("{} owns {}", owner, quote(path)));
        }
        if (items.empty()) {
            return {Status::passed, "every owner is known in " + join(trees.roots, ", ")};
        }
        return {Status::failed, fmt::format("{} file{} of unknown owners ({})", strays,
                                            strays > 1 ? "s" : "", list_some(items))};
    };
}

Check make_x11_clients(const Words& words) {
    Words clients;
    for (const auto& option : parse_long_options(words, {"--client="})) {
        if (option.value.empty()) {
            throw UsageError{"--client needs a program's name"};
        }
        clients.push_back(option.value);
    }
    if (clients.empty()) {
        clients = {"xauth", "xdpyinfo", "xhost", "xprop", "xrdb", "xset", "xterm", "xwininfo"};
    }
    return [clients](Node& node) -> Verdict {
        Words missing;
        for (const std::string& client : clients) {
            if (!node.find_program(client)) {
                missing.push_back(client);
            }
        }
        return missing.empty() ? Verdict{Status::passed, "installed: " + list_some(clients)}
                               : Verdict{Status::failed, "not installed: " + join(missing, ", ")};
    };
}

}  // namespace cairn::health
