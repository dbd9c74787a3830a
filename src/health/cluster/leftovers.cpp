// SPDX-License-Identifier: GPL-2.0-or-later
// clean_ipc and process_check: what earlier jobs left on the node.
#include <fmt/core.h>
#include <sys/shm.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "common/account.hpp"
#include "common/error.hpp"
#include "common/file.hpp"
#include "common/text.hpp"
#include "health/cluster/modules.hpp"
#include "health/mask.hpp"
#include "health/node.hpp"

namespace cairn::health {
namespace {

struct IpcKind {
    /// Under /proc/sysvipc.
    std::string_view table;
    std::string_view option;
    std::string_view noun;
};

constexpr std::array<IpcKind, 3> ipc_kinds{{{"sem", "--sem-arrays", "semaphore array"},
                                            {"shm", "--shm-segments", "shared memory segment"},
                                            {"msg", "--msg-queues", "message queue"}}};

struct IpcObject {
    std::int64_t id;
    /// Unlike the owner, a user cannot change it.
    uid_t creator;
    std::time_t changed;
};

std::vector<IpcObject> read_ipc(const Node& node, const IpcKind& kind) {
    const std::string path = fmt::format("{}/sysvipc/{}", node.surroundings().proc, kind.table);
    const std::string text = read_file(path);
    const auto lines = split(trim(text), '\n');
    const auto headings = split_words(lines.front());
    std::vector<IpcObject> objects;
    for (std::size_t row = 1; row < lines.size(); ++row) {
        const auto fields = split_words(lines[row]);
        const auto number = [&](std::string_view heading, int base = 10) {
            const auto column = static_cast<std::size_t>(
                std::find(headings.begin(), headings.end(), heading) - headings.begin());
            const auto value = column < fields.size()
                                   ? parse_integer<std::int64_t>(fields[column], base)
                                   : std::nullopt;
            if (!value) {
                throw Error{fmt::format("{} gives no {} on line {}", path, heading, row + 1)};
            }
            return *value;
        };
        // A segment that is marked for removal goes with the last process that uses it.
        if ((number("perms", 8) & SHM_DEST) == 0) {
            objects.push_back({number(headings.size() > 1 ? headings[1] : "id"),
                               static_cast<uid_t>(number("cuid")), number("ctime")});
        }
    }
    return objects;
}

std::vector<IpcObject> leftover_ipc(Node& node, const IpcKind& kind, bool all_users,
                                    std::size_t allowed) {
    auto objects = read_ipc(node, kind);
    std::erase_if(objects, [&](const IpcObject& object) {
        return !all_users && node.is_system_user(object.creator);
    });
    if (objects.size() <= allowed) {
        return {};
    }
    std::erase_if(objects, [&](const IpcObject& object) {
        return node.may_belong_to_a_job(object.creator, object.changed);
    });
    // A job may have cleaned up and ended since the first look.
    std::vector<std::int64_t> present;
    for (const auto& object : read_ipc(node, kind)) {
        present.push_back(object.id);
    }
    std::sort(present.begin(), present.end());
    std::erase_if(objects, [&](const IpcObject& object) {
        return !std::binary_search(present.begin(), present.end(), object.id);
    });
    return objects.size() <= allowed ? std::vector<IpcObject>{} : objects;
}

/// Looks each user up once, since a directory service may be slow.
class UserLabels {
  public:
    const std::string& of(uid_t user) {
        return labels_.contains(user) ? labels_[user] : labels_[user] = user_label(user);
    }

  private:
    std::map<uid_t, std::string> labels_;
};

/// The kernel cuts a name at 15 characters, so a longer one is taken from the program's path.
std::vector<std::string> names_of(const Node& node, const Process& process) {
    std::vector<std::string> names{process.name};
    constexpr std::size_t kernel_limit = 15;
    if (process.name.size() >= kernel_limit) {
        std::array<char, 4096> path{};
        const std::string link = fmt::format("{}/{}/exe", node.surroundings().proc, process.pid);
        if (::readlink(link.c_str(), path.data(), path.size() - 1) > 0) {
            names.emplace_back(split(path.data(), '/').back());
        }
    }
    return names;
}

}  // namespace

Check make_clean_ipc(const Words& words) {
    bool all_users = false;
    std::map<std::string, std::size_t> allowances;
    const Words options{"--all-users", "--sem-arrays=", "--shm-segments=", "--msg-queues="};
    for (const auto& [name, value] : parse_long_options(words, options)) {
        if (name == "--all-users") {
            all_users = true;
        } else if (const auto count = parse_integer<std::size_t>(value)) {
            allowances[name] = *count;
        } else {
            throw UsageError{fmt::format("{}: {} is not a count", name, quote(value))};
        }
    }
    return [all_users, allowances](Node& node) -> Verdict {
        Words faults;
        UserLabels users;
        for (const IpcKind& kind : ipc_kinds) {
            const auto allowance = allowances.find(std::string{kind.option});
            const std::size_t allowed = allowance == allowances.end() ? 0 : allowance->second;
            Words items;
            for (const auto& object : leftover_ipc(node, kind, all_users, allowed)) {
                items.push_back(fmt::format("id {} of {}", object.id, users.of(object.creator)));
            }
            if (!items.empty()) {
                faults.push_back(fmt::format(
                    "{} leftover {}{}{} ({})", items.size(), kind.noun, items.size() > 1 ? "s" : "",
                    allowed > 0 ? fmt::format(", {} allowed", allowed) : "", list_some(items)));
            }
        }
        return faults.empty() ? Verdict{Status::passed, "no leftover System V IPC"}
                              : Verdict{Status::failed, join(faults, ", ")};
    };
}

Check make_process_check(const Words& words) {
    std::vector<Mask> excluded;
    for (const auto& option : parse_long_options(words, {"--exclude="})) {
        excluded.emplace_back(option.value);
    }
    return [excluded](Node& node) -> Verdict {
        std::vector<const Process*> strays;
        for (const auto& entry : node.processes()) {
            const Process& process = entry.second;
            const auto excludes = [&](const Mask& mask) {
                return mask.matches_any(names_of(node, process));
            };
            if (process.state != 'Z' && process.state != 'X' &&
                !node.is_system_user(process.user) && !node.is_supervised(process) &&
                std::none_of(excluded.begin(), excluded.end(), excludes) &&
                !node.may_belong_to_a_job(process.user, start_time(process), process.session)) {
                strays.push_back(&process);
            }
        }
        Words items;
        UserLabels users;
        for (const Process* const stray : strays) {
            // Its job may have ended since the snapshot, and the process with it.
            const auto now = node.read_process(stray->pid);
            if (now && now->started == stray->started && now->state != 'Z') {
                items.push_back(fmt::format("{} pid {} of {}", quote(stray->name), stray->pid,
                                            users.of(stray->user)));
            }
        }
        if (items.empty()) {
            return {Status::passed, "no stray processes"};
        }
        return {Status::failed, fmt::format("{} stray process{} ({})", items.size(),
                                            items.size() > 1 ? "es" : "", list_some(items))};
    };
}

}  // namespace cairn::health
