// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/target.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "common/installation.hpp"
#include "common/text.hpp"
#include "sync/files/accounts.hpp"

namespace cairn::sync {
namespace {

State without_stamps(State state) {
    state.compared = 0;
    for (auto& [path, baseline] : state.baselines) {
        baseline = {baseline.text};
    }
    return state;
}

/// Tools answer in words that are parsed, and must ask no questions.
Words tool_environment(Words more) {
    more.insert(more.end(), {"LC_ALL=C", "DEBIAN_FRONTEND=noninteractive"});
    return environment_with(more);
}

}  // namespace

bool Target::lock(milliseconds patience) {
    bool waited = false;
    lock_ = lock_state(tree, patience, report, waited);
    return waited;
}

void Target::read_state() {
    const std::uint64_t stamp = tree.look(state_path("state"), Tree::Depth::status).stamp;
    if (stamp == 0 || stamp != std::exchange(state_stamp_, stamp)) {
        state = load_state(tree, report);
    }
}

void Target::begin(const Run& heading) {
    read_state();
    if (lock_) {
        stored_ = state;
        journal_.emplace(tree, state, heading);
    }
}

void Target::finish() {
    if (is_dry()) {
        return;
    }
    report.step("writing", state_folder);
    if (const int run = journal_->end(report.problems() == 0); run != 0) {
        report.fact("run", std::to_string(run));
    }
    if (state == stored_) {
        return;
    }
    // A few new stamps save little, so a run that follows closely on another does not write for
    // them.
    constexpr std::time_t rest = 60;
    constexpr int few = 16;
    const auto file = tree.status(state_path("state"));
    const auto is_new = [&](const auto& one) {
        return stored_.baselines.at(one.first) != one.second;
    };
    if (!file || std::abs(std::time(nullptr) - file->st_mtime) > rest ||
        without_stamps(state) != without_stamps(stored_) ||
        std::count_if(state.baselines.begin(), state.baselines.end(), is_new) > few) {
        save_state(tree, state);
    }
}

std::size_t Target::announce(const std::vector<Entry>& entries) {
    std::size_t next = 0;
    if (!is_dry() && !entries.empty()) {
        for (const Entry& entry : entries) {
            next = journal_->add(entry) + 1;
        }
        journal_->flush();
        next -= entries.size();
    }
    return next;
}

void Target::settle(std::size_t index, const Change& change, bool is_done) {
    if (!is_dry()) {
        journal_->settle(index, is_done);
    }
    if (is_done && !change.kind.empty()) {
        report.change(change);
    }
}

std::set<std::string> Target::apply(std::vector<Edit> edits, const std::vector<Change>& accounts) {
    std::set<std::string> failed;
    UniqueFd account_lock;
    std::vector<Entry> entries;
    std::vector<Edit> ready;
    for (Edit& edit : edits) {
        report.step("saving", edit.path);
        std::string real;
        const bool is_saved = is_dry() || report.attempt([&] {
            if (is_account_path(edit.path) && !account_lock) {
                account_lock = lock_accounts(tree, report);
            }
            // Undo must find it even if a link on the way has changed.
            real = tree.real_place(edit.path);
            if (edit.before.type == Item::Type::file && !edit.in_place) {
                edit.before.extended = tree.look(edit.path, Tree::Depth::extended).extended;
                if (edit.after.type == Item::Type::file && edit.after.extended.empty()) {
                    edit.after.extended = edit.before.extended;
                }
                edit.change.saved = journal_->save(edit.path, edit.before.content);
            }
        });
        if (is_saved) {
            entries.push_back(entry_for(edit, real));
            ready.push_back(std::move(edit));
        } else {
            failed.insert(edit.path);
        }
    }
    for (const Change& change : accounts) {
        entries.push_back({change});
    }
    std::size_t index = announce(entries);
    for (const Edit& edit : ready) {
        report.step("writing", edit.path);
        bool is_done = false;
        try {
            if (!is_dry() && edit.in_place) {
                tree.set_attributes(edit.path, edit.before, edit.after);
            } else if (!is_dry()) {
                tree.replace(edit.path, edit.before, edit.after);
            }
            is_done = true;
        } catch (const Overtaken&) {
            // The next round looks at it again.
        } catch (const Error& error) {
            report.problem(error.what());
            failed.insert(edit.path);
        }
        settle(index++, edit.change, is_done);
    }
    const bool are_written =
        std::none_of(account_paths.begin(), account_paths.end(),
                     [&](const std::string& path) { return failed.contains(path); });
    for (const Change& change : accounts) {
        settle(index++, change, are_written);
    }
    tree.flush();
    report.attempt([&] { label_new_paths(ready); });
    return failed;
}

void Target::label_new_paths(const std::vector<Edit>& edits) {
    if (is_dry() || !tree.is_live() || ::access("/sys/fs/selinux/enforce", F_OK) != 0) {
        return;
    }
    // SELinux labels by the name at creation, which was a temporary one.
    std::string paths;
    for (const Edit& edit : edits) {
        if (edit.after.exists() && !edit.in_place &&
            !edit.after.extended.contains("security.selinux")) {
            paths += tree.real_place(edit.path) + '\n';
        }
    }
    const milliseconds timeout = std::chrono::minutes{1};
    report.step("running", "restorecon", timeout);
    if (const ProcessResult result = paths.empty()
                                         ? ProcessResult{}
                                         : run_process({.argv = {"restorecon", "-i", "-f", "-"},
                                                        .input = paths,
                                                        .timeout = timeout});
        !result.succeeded()) {
        throw_failure("restorecon", result);
    }
}

ProcessResult Target::ask(const Words& argv, milliseconds timeout, const Words& more_environment) {
    report.step("running", join(argv, " "), timeout);
    ProcessResult result = run_process(
        {.argv = argv, .environment = tool_environment(more_environment), .timeout = timeout});
    report.step("reading the answer of", argv.front());
    return result;
}

ProcessResult Target::change_through(const Words& argv, milliseconds timeout,
                                     const std::string& writes_in, const Words& more_environment) {
    const std::string log = state_path("last-output");
    tree.write_private(log, "");
    const UniqueFd output = tree.open(log, O_WRONLY | O_APPEND);
    Words guarded{installation().libexec + "/sync-guard",
                  std::to_string(std::chrono::ceil<std::chrono::seconds>(timeout).count() + 1),
                  tree.root(), tree.is_live() ? "" : writes_in};
    guarded.insert(guarded.end(), argv.begin(), argv.end());
    report.step("running", join(argv, " "), timeout);
    ProcessResult result = run_process({.argv = guarded,
                                        .environment = tool_environment(more_environment),
                                        .input_fd = lock_.get(),
                                        .output_fd = output.get(),
                                        .timeout = timeout});
    report.step("reading the answer of", argv.front());
    tree.folders().forget();
    result.output = tree.read(log).value_or("");
    return result;
}

void throw_failure(std::string_view program, const ProcessResult& result) {
    constexpr std::ptrdiff_t most_lines = 8;
    Words lines;
    for (const std::string_view text :
         {std::string_view{result.output}, std::string_view{result.errors}}) {
        for (const std::string_view line : split(text, '\n')) {
            if (!trim(line).empty()) {
                lines.emplace_back(trim(line));
            }
        }
    }
    lines.erase(lines.begin(), lines.end() - std::min(std::ssize(lines), most_lines));
    throw Error{fmt::format("{} {}{}{}", program,
                            ProcessResult{result.outcome, result.code}.describe(),
                            lines.empty() ? "" : ": ", join(lines, " | "))};
}

Words environment_with(const Words& more) {
    Words replaced;
    for (const std::string& entry : more) {
        replaced.push_back(entry.substr(0, entry.find('=') + 1));
    }
    Words all = environment_without(replaced);
    all.insert(all.begin(), more.begin(), more.end());
    return all;
}

}  // namespace cairn::sync
