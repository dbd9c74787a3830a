// SPDX-License-Identifier: GPL-2.0-or-later
#include "provision/install_log.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/deadline.hpp"
#include "common/encoding.hpp"
#include "common/error.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"
#include "inventory/life.hpp"

namespace cairn::provision {
namespace {

constexpr off_t longest_log = off_t{16} << 20;

std::string log_of(const inventory::Inventory& inventory, const inventory::Node& node) {
    return inventory.settings() / fmt::format("logs/{}.log", node.name);
}

/// All zero for a file that is absent.
struct stat status_of(const std::string& path) {
    struct stat status {};
    ::stat(path.c_str(), &status);
    return status;
}

bool is_under_way(const inventory::Node& node) {
    return node.state.phase == "booting" || node.state.phase == "installing";
}

bool is_due(const inventory::Node& node) {
    return !is_under_way(node) && node.state.phase != "failed"
               ? node.boot == "install" || (node.boot == "image" && node.state.phase == "new") ||
                     node.state.cycled > node.state.since
               : node.state.cycled >= std::max<inventory::Time>(node.state.since, 1) &&
                     node.state.window == 0;
}

}  // namespace

void append_to_log(inventory::Inventory& inventory, const inventory::Node& node,
                   std::string_view text) {
    const std::string path = log_of(inventory, node);
    make_folders(parent_folder(path), 0700);
    if (take_once(inventory.database(), node, ".log") && exists(path)) {
        move_into_place(path, path + ".old");
    }
    const UniqueFd file = open_file(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (::lseek(file.get(), 0, SEEK_END) < longest_log) {
        write_all(file.get(), text, path);
    }
}

std::string follow_log(inventory::Inventory& inventory, const std::string& name,
                       std::chrono::milliseconds patience,
                       const std::function<void(const std::string&)>& on_line,
                       const std::function<void(const std::string&)>& on_phase) {
    const inventory::Node first = inventory.get(name);
    if (first.state.phase == "new" && !is_due(first)) {
        throw Error{first.name + " has never booted from the network, and is not set to"};
    }
    const std::string path = log_of(inventory, first);
    const struct stat before = status_of(path);
    // The log of an earlier time is not shown.
    ino_t shown =
        is_due(first) || (first.state.phase == "booting" && before.st_mtime < first.state.since)
            ? before.st_ino
            : 0;
    UniqueFd file;
    std::string pending;
    std::string phase;
    for (const Deadline deadline{patience}; !deadline.passed();
         std::this_thread::sleep_for(std::chrono::milliseconds{200})) {
        inventory::Node node = inventory.get(name);
        if (is_under_way(node) && node.state.window <= inventory::now()) {
            node.state.phase = "failed";
        }
        const bool goes_on = is_under_way(node) || is_due(node);
        if (const ino_t now = status_of(path).st_ino;
            now != 0 && std::exchange(shown, now) != now) {
            file = open_file(path, O_RDONLY);
        }
        const std::string current =
            is_due(node) ? "waiting for its network boot" : node.state.phase;
        if (goes_on && std::exchange(phase, current) != current) {
            on_phase(phase);
        }
        pending += file ? read_all(file.get(), path, 2 * longest_log) : "";
        pending += goes_on || pending.empty() || pending.ends_with('\n') ? "" : "\n";
        auto lines = split(pending, '\n');
        const std::string rest{lines.back()};
        lines.pop_back();
        for (const std::string_view line : lines) {
            on_line(one_line(line));
        }
        pending = rest;
        if (!goes_on) {
            on_phase(current);
            return current;
        }
    }
    throw Error{
        fmt::format("{} is still {} after {}", first.name, phase, format_duration(patience))};
}

}  // namespace cairn::provision
