// SPDX-License-Identifier: GPL-2.0-or-later
#include "health/node.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>

#include "common/account.hpp"
#include "common/error.hpp"
#include "common/file.hpp"
#include "common/text.hpp"
#include "health/checks/process_table.hpp"

namespace cairn::health {
namespace {

using namespace std::chrono_literals;

/// Bounds a walk up the process tree, which a reused id could turn into a loop.
constexpr int most_generations = 1000;

/// The mount table writes a space as \040.
std::string unescape(std::string_view field) {
    std::string text;
    for (; !field.empty(); field.remove_prefix(1)) {
        const auto code = field.size() >= 4 && field.front() == '\\'
                              ? parse_integer<unsigned char>(field.substr(1, 3), 8)
                              : std::nullopt;
        text += code ? static_cast<char>(*code) : field.front();
        field.remove_prefix(code ? 3 : 0);
    }
    return text;
}

uid_t highest_system_id_in(const std::string& login_defs) {
    constexpr uid_t usual = 999;
    uid_t highest = usual;
    const std::string text = read_file_if_present(login_defs).value_or("");
    for (const std::string_view line : split(text, '\n')) {
        const auto words = line.starts_with('#') ? split_words("") : split_words(line);
        const uid_t id = words.size() >= 2 ? parse_integer<uid_t>(words[1]).value_or(0) : 0;
        if (id > 0 && words[0] == "SYS_UID_MAX") {
            return id;
        }
        if (id > 0 && words[0] == "UID_MIN") {
            highest = id - 1;
        }
    }
    return highest;
}

}  // namespace

Node::Node(Surroundings surroundings, const Deadline& deadline)
    : Context{deadline}, surroundings_{std::move(surroundings)} {}

void* Node::find_or_make(std::type_index type, std::shared_ptr<void> (*make)(Node&)) {
    std::shared_ptr<void>& slot = snapshots_[type];
    if (!slot && !snapshot_faults_.contains(type)) {
        try {
            slot = make(*this);
        } catch (const Error& error) {
            snapshot_faults_[type] = error.what();
        }
    }
    return slot ? slot.get() : throw Error{snapshot_faults_[type]};
}

const std::optional<std::string>& Node::read_once(const std::string& path) {
    const auto found = files_.find(path);
    return found != files_.end() ? found->second
                                 : files_.emplace(path, read_file_if_present(path)).first->second;
}

std::optional<Process> Node::read_process(pid_t pid) const {
    const UniqueFd proc = open_file(surroundings_.proc, O_PATH | O_DIRECTORY);
    checks::ListedProcess process{proc.get(), pid};
    return process.status();
}

const std::map<pid_t, Process>& Node::processes() {
    if (processes_) {
        return *processes_;
    }
    auto& table = snapshot<checks::ProcessTable>();
    std::map<pid_t, Process> found;
    for (checks::ListedProcess& process : table.all()) {
        if (const auto& status = process.status(); status && table.is_on_this_node(process)) {
            found.emplace(process.pid(), *status);
        }
    }
    return processes_.emplace(std::move(found));
}

const std::vector<Mount>& Node::mounts() {
    if (mounts_) {
        return *mounts_;
    }
    const std::string table = read_file(surroundings_.proc + "/self/mounts");
    std::vector<Mount> found;
    for (const std::string_view line : split(table, '\n')) {
        if (const auto fields = split(line, ' '); fields.size() >= 4) {
            found.push_back({unescape(fields[0]), unescape(fields[1]), unescape(fields[2]),
                             unescape(fields[3])});
        }
    }
    return mounts_.emplace(std::move(found));
}

const Mount* Node::mount_at(const std::string& path) {
    const auto& all = mounts();
    const auto found = std::find_if(all.rbegin(), all.rend(),
                                    [&](const Mount& mount) { return mount.path == path; });
    return found == all.rend() ? nullptr : &*found;
}

uid_t Node::highest_system_id() {
    if (const std::string text = variable("MAX_SYS_UID"); !text.empty()) {
        if (const auto id = parse_integer<uid_t>(text)) {
            return *id;
        }
        throw Error{fmt::format("MAX_SYS_UID is {}, which is not a user id", quote(text))};
    }
    if (!highest_system_id_) {
        highest_system_id_ = highest_system_id_in(variable("LOGIN_DEFS_SRC", "/etc/login.defs"));
    }
    return *highest_system_id_;
}

bool Node::is_system_user(uid_t user) {
    if (user <= highest_system_id()) {
        return true;
    }
    const auto set = variables.find("NHC_AUTH_USERS");
    const auto [entry, is_new] =
        trusted_ids_.try_emplace(set != variables.end() ? set->second : "root nobody");
    auto& [names, ids] = *entry;
    if (is_new) {
        for (const std::string_view name : split_words(names)) {
            if (const auto id = parse_integer<uid_t>(name)) {
                ids.push_back(*id);
            } else if (const passwd* const account = ::getpwnam(std::string{name}.c_str())) {
                ids.push_back(account->pw_uid);
            }
        }
    }
    return std::count(ids.begin(), ids.end(), user) > 0;
}

const std::string& Node::user_name(uid_t user) {
    std::string& name = user_names_[user];
    if (name.empty()) {
        name = name_of_user(user).value_or(std::to_string(user));
    }
    return name;
}

/// Anyone can give a process any name, so the daemon must also be root's or run as we do.
bool Node::descends_from(const Process& process, std::string_view daemon) {
    const auto& all = processes();
    auto above = all.find(process.parent);
    for (int step = 0; above != all.end() && step < most_generations; ++step) {
        const Process& ancestor = above->second;
        if (ancestor.name.starts_with(daemon) &&
            (ancestor.user == 0 || ancestor.user == ::geteuid())) {
            return true;
        }
        above = all.find(ancestor.parent);
    }
    return false;
}

bool Node::is_supervised(const Process& process) {
    if (process.pid == 1 ||
        (process.user == ::geteuid() &&
         (process.name.starts_with("slurmd") || process.name.starts_with("slurmstepd")))) {
        return true;
    }
    const auto& all = processes();
    auto caller = all.find(::getpid());
    for (int step = 0; caller != all.end() && step < most_generations; ++step) {
        if (caller->first == process.pid) {
            return true;
        }
        caller = all.find(caller->second.parent);
    }
    return descends_from(process, "slurmstepd") || descends_from(process, "slurmd");
}

bool Node::may_belong_to_a_job(uid_t user, std::time_t made, pid_t session) {
    // A live step proves that its user has a job here, and spares the controller a question.
    // The step that runs this check proves nothing: `cairn check --nodes` starts it without a job.
    if (!step_users_) {
        step_users_.emplace();
        const pid_t own_session = ::getsid(0);
        for (const auto& [pid, process] : processes()) {
            if (process.session != own_session && descends_from(process, "slurmstepd")) {
                step_users_->push_back(process.user);
            }
        }
    }
    if (std::count(step_users_->begin(), step_users_->end(), user) > 0) {
        return true;
    }
    const auto& jobs = jobs_of(user);
    return std::any_of(jobs.begin(), jobs.end(), [&](const Job& job) {
        return job.id != surroundings_.starting_job || (job.started != 0 && made > job.started) ||
               (session != 0 && session == job.session);
    });
}

const std::vector<Job>& Node::jobs_of(uid_t user) {
    if (surroundings_.jobs_of && !jobs_.contains(user) && !jobs_fault_) {
        try {
            // A slow controller must not use up the run's time, or the node would get the blame.
            const auto time = std::min<std::chrono::milliseconds>(10s, deadline().left() / 2);
            expect_to_take(time);
            jobs_[user] = surroundings_.jobs_of(user, time);
        } catch (const Error& error) {
            jobs_fault_ = error.what();
        }
    }
    if (jobs_fault_ && !jobs_.contains(user)) {
        throw Error{*jobs_fault_};
    }
    return jobs_[user];
}

std::time_t start_time(const Process& process) {
    timespec now{};
    timespec up{};
    ::clock_gettime(CLOCK_REALTIME, &now);
    ::clock_gettime(CLOCK_BOOTTIME, &up);
    const auto seconds = [](const timespec& time) {
        return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
    };
    const auto ticks = static_cast<double>(::sysconf(_SC_CLK_TCK));
    return static_cast<std::time_t>(seconds(now) - seconds(up) +
                                    static_cast<double>(process.started) / ticks);
}

}  // namespace cairn::health
