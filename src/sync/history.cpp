// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/history.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "common/deadline.hpp"
#include "common/lock.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"
#include "sync/lines.hpp"

namespace cairn::sync {
namespace {

constexpr std::string_view format = "cairn-sync-state";

/// There is one for each file, so this copies no more than the path.
bool read_baseline(std::string_view line, Baselines& baselines) {
    Baseline baseline;
    for (std::uint64_t* const number : {&baseline.node, &baseline.source, &baseline.text}) {
        const auto tab = line.rfind('\t');
        const auto value = parse_integer<std::uint64_t>(line.substr(tab + 1), 16);
        if (!value) {
            return false;
        }
        *number = *value;
        line = line.substr(0, tab);
    }
    return baselines.emplace(percent_decode(line.substr(line.find('\t') + 1)), baseline).second;
}

bool read_line(std::string_view line, State& state) {
    if (line.starts_with("file\t")) {
        return read_baseline(line, state.baselines);
    }
    const Records fields = decode_line(line);
    const auto is = [&](std::string_view what, std::size_t count) {
        return fields.size() == count + 1 && fields[0] == what;
    };
    if (is("compared", 1)) {
        state.compared = parse_integer<std::time_t>(fields[1]).value_or(0);
    } else if (is("runs", 2)) {
        state.last_run = parse_integer<int>(fields[1]).value_or(0);
        state.pruned = parse_integer<int>(fields[2]).value_or(0);
    } else if (is("packages", 1)) {
        state.package_stamp = fields[1];
    } else if (is("reboot", 3)) {
        state.kernel = fields[1];
        state.boot = fields[2];
        state.reboot_asked = fields[3] == "asked";
    } else {
        return false;
    }
    return true;
}

}  // namespace

std::string state_path(std::string_view name) {
    return path_in(state_folder, name);
}

State load_state(Tree& tree, Reporter& report) {
    const std::string file = state_path("state");
    report.step("reading", file);
    const std::string text = tree.look(file, Tree::Depth::content).content;
    State state;
    const auto lines = stored_lines(text, format, tree.outside(file));
    state.baselines.reserve(lines.size());
    int damaged = 0;
    for (int number = 1; const std::string_view line : lines) {
        ++number;
        damaged = read_line(line, state) || damaged != 0 ? damaged : number;
    }
    if (damaged != 0) {
        report.warning(fmt::format("{}:{}: this line is damaged", tree.outside(file), damaged));
        state.compared = 0;
    }
    return state;
}

void save_state(Tree& tree, const State& state) {
    Words lines;
    for (const auto& [path, one] : state.baselines) {
        lines.push_back(fmt::format("{}\t{:x}\t{:x}\t{:x}", encode_line({"file", path}), one.text,
                                    one.source, one.node));
    }
    std::sort(lines.begin(), lines.end());
    lines.push_back(fmt::format("compared\t{}", state.compared));
    lines.push_back(fmt::format("runs\t{}\t{}", state.last_run, state.pruned));
    lines.push_back(encode_line({"packages", state.package_stamp}));
    lines.push_back(
        encode_line({"reboot", state.kernel, state.boot, state.reboot_asked ? "asked" : ""}));
    tree.write_private(state_path("state"), format_line(format) + join(lines, "\n") + '\n');
    tree.flush();
}

UniqueFd lock_state(Tree& tree, milliseconds patience, Reporter& report, bool& waited) {
    const std::string folder{state_folder};
    report.step("locking", folder, patience);
    tree.make_folders(folder, 0700);
    const FolderPtr found = tree.folders().find(folder);
    if (!found->trusted) {
        throw Error{tree.outside(folder) + " or a folder above it can be changed by other users"};
    }
    if (const Item now = tree.look(found->path, Tree::Depth::status); (now.mode & 077) != 0) {
        tree.set_attributes(found->path, now, {now.type, 0700, now.owner, now.group});
    }
    UniqueFd lock = tree.open(state_path("lock"), O_RDWR | O_CREAT, 0600);
    const auto take = [&] {
        if (try_lock(lock.get(), folder)) {
            return true;
        }
        waited = true;
        return false;
    };
    if (!wait_until(Deadline{patience}, take)) {
        throw Error{fmt::format("another run has held the lock in {} for {}", tree.outside(folder),
                                format_duration(patience))};
    }
    tree.folders().forget();
    return lock;
}

UniqueFd lock_accounts(Tree& tree, Reporter& report) {
    const std::string file = "/etc/.pwd.lock";
    if (!tree.folders().find("/etc")) {
        return {};
    }
    // As long as lckpwdf(3) waits.
    const milliseconds patience = std::chrono::seconds{15};
    report.step("locking", file, patience);
    UniqueFd lock = tree.open(file, O_WRONLY | O_CREAT, 0600);
    const struct flock whole { .l_type = F_WRLCK, .l_whence = SEEK_SET };
    if (!wait_until(Deadline{patience},
                    [&] { return ::fcntl(lock.get(), F_SETLK, &whole) == 0; })) {
        throw Error{"another program keeps the account files locked"};
    }
    return lock;
}

}  // namespace cairn::sync
