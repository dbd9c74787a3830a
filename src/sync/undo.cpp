// SPDX-License-Identifier: GPL-2.0-or-later
// An undo goes by states and not by steps: it makes each thing what it was before the run, whatever
// it is now. So it serves for a run that was killed, and can be repeated.
#include <fmt/core.h>

#include <algorithm>

#include "sync/packages/kernel.hpp"
#include "sync/packages/packages.hpp"
#include "sync/run.hpp"
#include "sync/services.hpp"

namespace cairn::sync {
namespace {

using Type = Item::Type;

Run choose_run(Tree& tree, std::optional<int> wanted) {
    std::set<int> undone;
    for (const int number : run_numbers(tree)) {
        if (wanted && number != *wanted) {
            continue;
        }
        Run run = read_run(tree, number);
        if (wanted || (run.undoes == 0 && !undone.contains(number) && !run.entries.empty())) {
            return run;
        }
        if (run.succeeded) {
            undone.insert(run.undoes);
        }
    }
    throw Error{wanted ? fmt::format("the journal has no run {}", *wanted)
                       : "there is no run to undo"};
}

Edit reverse_of(Tree& tree, const Entry& entry) {
    const std::string path = entry.path();
    const bool in_place = entry.undo.front() == "attributes";
    Edit edit{{entry.change.kind, entry.change.target, "restored"},
              path,
              tree.look(path, in_place ? Tree::Depth::status : Tree::Depth::content),
              entry.item_before(),
              in_place};
    if (edit.change.kind.empty() && edit.before.type != Type::folder &&
        edit.after.type != Type::folder) {
        edit.change.kind = "file";
    }
    if (in_place ? edit.before.type != edit.after.type
                 : edit.before.type == Type::other ||
                       (edit.before.type == Type::folder && edit.after.exists())) {
        throw Error{path + " is left alone: it has become something else since"};
    }
    if (in_place) {
        edit.change.detail = describe_attributes(edit.before, edit.after);
    } else if (edit.after.type == Type::file) {
        auto content = entry.change.saved.starts_with(state_folder)
                           ? tree.read(clean_path(entry.change.saved))
                           : std::nullopt;
        if (!content) {
            throw Error{fmt::format("the saved copy of {} is gone", path)};
        }
        edit.after.content = std::move(*content);
    } else if (!edit.after.exists()) {
        edit.change.detail = "removed";
    }
    return edit;
}

void restore(Target& target, const std::vector<const Entry*>& entries) {
    std::vector<Edit> edits;
    for (const Entry* const entry : entries) {
        target.report.step("looking at", entry->path());
        target.report.attempt([&] {
            if (Edit edit = reverse_of(target.tree, *entry); !edit.before.is_like(edit.after)) {
                edits.push_back(std::move(edit));
            }
        });
    }
    target.apply(std::move(edits));
}

void undo_paths(Target& target, const Run& run) {
    // The first entry for a path tells how it was before the run.
    std::map<std::string, const Entry*> first;
    for (const Entry& entry : run.entries) {
        if (entry.fate == Entry::Fate::failed || entry.path().empty()) {
            continue;
        }
        first.try_emplace(entry.path(), &entry);
        if (!entry.change.local_edit) {
            target.state.baselines.erase(entry.change.target);
        }
        if (entry.change.kind == "kernel") {
            note_default_kernel(target, "");
        }
    }
    // Where a directory has come, what is in it goes first.
    std::vector<const Entry*> plain;
    std::vector<const Entry*> folders;
    for (auto one = first.begin(); one != first.end(); ++one) {
        target.report.attempt([&] {
            const bool is_folder =
                one->second->undo.front() == "path" &&
                one->second->item_before().type != Type::folder &&
                target.tree.look(one->first, Tree::Depth::status).type == Type::folder;
            (is_folder ? folders : plain).push_back(one->second);
        });
    }
    restore(target, plain);
    std::reverse(folders.begin(), folders.end());
    for (const Entry* const entry : folders) {
        const std::string path = entry->path();
        const bool has_old = entry->item_before().exists();
        if (target.is_dry() || target.tree.list(path).empty()) {
            target.apply({{{entry->change.kind, entry->change.target, "removed"},
                           path,
                           target.tree.look(path, Tree::Depth::status),
                           {}}});
        } else if (!has_old && !PathFilter{{path}}.admits(std::string{state_folder})) {
            target.report.warning(path + " stays, since it is not empty");
        }
        if (has_old && !target.is_dry()) {
            restore(target, {entry});
        }
    }
}

}  // namespace

void undo_run(const Request& request, std::optional<int> number, Reporter& report) {
    report.step("opening", request.root);
    Target target{request.root, report};
    if (!request.dry_run && !run_numbers(target.tree).empty()) {
        target.lock(request.patience);
    }
    const Run run = choose_run(target.tree, number);
    report.fact("undone", std::to_string(run.number));
    target.begin({.host = run.host, .undoes = run.number});
    std::map<std::string, bool> services;
    for (const Entry& entry : run.entries) {
        if (entry.fate != Entry::Fate::failed && entry.undo.size() == 2 &&
            entry.undo[0] == "service") {
            services.emplace(entry.change.target, entry.undo[1] == "on");
        }
    }
    // A service stops before its files go, and starts once they are back.
    const auto switch_services = [&](bool on) {
        auto chosen = services;
        std::erase_if(chosen, [&](const auto& service) { return service.second != on; });
        report.attempt([&] { sync_services(target, chosen); });
    };
    switch_services(false);
    report.attempt([&] { undo_paths(target, run); });
    report.attempt([&] {
        PackageWishes packages = wishes_before(run, {});
        try {
            if (!packages.empty()) {
                packages = wishes_before(
                    run, read_desired(identify_host(request, report), report).packages);
            }
        } catch (const Error&) {
            // Only old packages need the configuration, for their sources.
            if (!packages.wanted.empty()) {
                throw;
            }
        }
        if (!packages.empty()) {
            sync_packages(target, packages, [] { return true; });
        }
    });
    switch_services(true);
    target.finish();
}

}  // namespace cairn::sync
