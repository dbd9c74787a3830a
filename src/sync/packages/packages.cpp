// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/packages/packages.hpp"

#include <fmt/core.h>
#include <fnmatch.h>
#include <sys/utsname.h>

#include <algorithm>

#include "common/paths.hpp"
#include "common/text.hpp"
#include "sync/lines.hpp"
#include "sync/packages/sources.hpp"

namespace cairn::sync {
namespace {

using Packages = std::vector<Package>;

const Package* find_in(const Packages& packages, const Package& wish) {
    const auto found = std::find_if(packages.begin(), packages.end(),
                                    [&](const Package& one) { return wish.covers(one); });
    return found == packages.end() ? nullptr : &*found;
}

Package any_version(const Package& package) {
    return {package.name, package.arch};
}

bool follows_repositories(const PackageWishes& wishes) {
    return wishes.updates || std::any_of(wishes.wanted.begin(), wishes.wanted.end(),
                                         [](const PackageWish& wish) { return wish.latest; });
}

/// Of the lists and the database. sqlite touches its log on every read, so only that one's size
/// counts.
std::string local_stamp(Tree& tree, const PackageWishes& wishes, bool is_rpm) {
    std::string text = fmt::format("{} {}\n", wishes.updates, join(wishes.exclude, " "));
    for (const auto* const list : {&wishes.wanted, &wishes.unwanted}) {
        for (const PackageWish& wish : *list) {
            text += fmt::format("{} {} ", wish.package.label(), wish.latest);
        }
        text += '\n';
    }
    const std::string database =
        is_rpm ? rpm_database(tree).value_or("/var/lib/rpm/rpmdb.sqlite") : dpkg_status;
    const auto real = tree.folders().follow(database);
    if (const auto status = real ? tree.status(*real) : std::nullopt) {
        const auto log = tree.status(*real + "-wal");
        text +=
            fmt::format("{} {} {}.{} {}", status->st_ino, status->st_size, status->st_mtim.tv_sec,
                        status->st_mtim.tv_nsec, log ? log->st_size : 0);
    }
    return text;
}

void require_releases(const PackageWishes& wishes) {
    for (const auto* const list : {&wishes.wanted, &wishes.unwanted}) {
        for (const PackageWish& wish : *list) {
            if (!wish.package.version.empty() &&
                wish.package.version.find('-') == std::string::npos) {
                throw ConfigError{wish.where, "an RPM's version needs release= too"};
            }
        }
    }
}

void refuse_rpm_options(const PackageWishes& wishes) {
    for (const PackageWish& wish : wishes.wanted) {
        if (wish.no_dependencies || wish.force || wish.ignore_size || wish.multi ||
            !wish.relocations.empty() ||
            (wish.alongside && !is_kernel_package(wish.package.name))) {
            throw ConfigError{wish.where,
                              "this line has an option that only rpm knows, and the node has "
                              "dpkg; [Packages] manager chooses between them"};
        }
    }
}

/// Of several architectures, the machine's own.
Package choose(const Packages& offered, const PackageWish& wish) {
    Packages fitting;
    std::copy_if(offered.begin(), offered.end(), std::back_inserter(fitting),
                 [&](const Package& one) { return wish.package.covers(one); });
    if (fitting.empty()) {
        throw Error{"no repository has " + wish.package.label()};
    }
    utsname system{};
    ::uname(&system);
    const Package* const native = find_in(fitting, {wish.package.name, system.machine});
    return native != nullptr ? *native : fitting.back();
}

Packages updates_for(PackageManager& manager, const PackageWishes& wishes,
                     const Packages& installed) {
    Words following;
    Packages frozen;
    for (const Package& package : installed) {
        bool stays =
            std::any_of(wishes.exclude.begin(), wishes.exclude.end(), [&](const auto& glob) {
                return ::fnmatch(glob.c_str(), package.name.c_str(), 0) == 0;
            });
        for (const PackageWish& wish : wishes.wanted) {
            if (any_version(wish.package).covers(package)) {
                stays = !wish.latest && (stays || !wish.package.version.empty());
                if (wish.latest) {
                    following.push_back(package.name);
                }
            }
        }
        if (stays) {
            frozen.push_back(package);
        }
    }
    for (const PackageWish& wish : wishes.unwanted) {
        if (wish.package.version.empty()) {
            frozen.push_back(wish.package);
        }
    }
    if (!wishes.updates && following.empty()) {
        return {};
    }
    return manager.upgrades(wishes.updates ? Words{} : following, frozen);
}

Transaction plan(PackageManager& manager, const PackageWishes& wishes, const Packages& installed) {
    Transaction transaction;
    for (const Package& package : installed) {
        const auto wish =
            std::find_if(wishes.unwanted.begin(), wishes.unwanted.end(),
                         [&](const PackageWish& one) { return one.package.covers(package); });
        if (wish != wishes.unwanted.end()) {
            transaction.removals.push_back(*wish);
            transaction.removals.back().package = package;
        }
    }
    Packages unversioned;
    for (const PackageWish& wish : wishes.wanted) {
        if (const Package* const present = find_in(installed, wish.package); present == nullptr) {
            transaction.installs.push_back({wish});
            if (wish.package.version.empty()) {
                unversioned.push_back(wish.package);
            }
        } else if (!wish.package.version.empty()) {
            transaction.pinned.push_back(*present);
        }
    }
    const Packages offered = unversioned.empty() ? Packages{} : manager.newest(unversioned);
    for (auto& [wish, file] : transaction.installs) {
        if (wish.package.version.empty()) {
            wish.package = choose(offered, wish);
            wish.latest = true;
        }
    }
    for (const PackageWish& wish : wishes.unwanted) {
        transaction.unwanted.push_back(wish.package);
    }
    for (const Package& update : updates_for(manager, wishes, installed)) {
        if (std::none_of(transaction.unwanted.begin(), transaction.unwanted.end(),
                         [&](const Package& one) { return one.covers(update); }) &&
            std::none_of(
                transaction.installs.begin(), transaction.installs.end(),
                [&](const auto& one) { return any_version(one.wish.package).covers(update); })) {
            transaction.installs.push_back(
                {{.package = update, .latest = true, .alongside = is_kernel_package(update.name)}});
        }
    }
    // An upgrade removes the old version by itself.
    std::erase_if(transaction.removals, [&](const PackageWish& old) {
        return std::any_of(
            transaction.installs.begin(), transaction.installs.end(), [&](const auto& one) {
                return !one.wish.alongside && any_version(one.wish.package).covers(old.package);
            });
    });
    return transaction;
}

Packages predict(Packages packages, const Transaction& transaction) {
    for (const PackageWish& wish : transaction.removals) {
        std::erase(packages, wish.package);
    }
    for (const auto& install : transaction.installs) {
        Package added = install.wish.package;
        if (const Package* const old = find_in(packages, any_version(added));
            old != nullptr && added.arch.empty()) {
            added.arch = old->arch;
        }
        std::erase_if(packages, [&](const Package& old) {
            return !install.wish.alongside && any_version(added).covers(old);
        });
        packages.push_back(added);
    }
    return packages;
}

std::vector<Entry> entries_between(const Packages& before, const Packages& after) {
    std::map<std::pair<std::string, std::string>,
             std::pair<std::set<std::string>, std::set<std::string>>>
        versions;
    for (const Package& package : before) {
        versions[{package.name, package.arch}].first.insert(package.version);
    }
    for (const Package& package : after) {
        auto& [gone, come] = versions[{package.name, package.arch}];
        if (gone.erase(package.version) == 0) {
            come.insert(package.version);
        }
    }
    std::vector<Entry> entries;
    for (const auto& [key, sets] : versions) {
        const auto add = [&, &name = key.first, &arch = key.second](const std::string& old,
                                                                    const std::string& now) {
            const std::string detail = old.empty()   ? "installed " + now
                                       : now.empty() ? "removed " + old
                                                     : fmt::format("{} -> {}", old, now);
            entries.push_back({{"package", name, detail}, false, {"package", arch, old, now}});
        };
        const auto& [gone, come] = sets;
        if (gone.size() == 1 && come.size() == 1) {
            add(*gone.begin(), *come.begin());
            continue;
        }
        for (const std::string& version : gone) {
            add(version, "");
        }
        for (const std::string& version : come) {
            add("", version);
        }
    }
    return entries;
}

void refuse_removing_running_kernel(const Transaction& transaction) {
    utsname system{};
    ::uname(&system);
    for (const PackageWish& wish : transaction.removals) {
        const Package& package = wish.package;
        if ((is_kernel_package(package.name) && !package.name.ends_with("-devel") &&
             package.version + "." + package.arch == system.release) ||
            package.name == fmt::format("linux-image-{}", system.release)) {
            throw Error{package.label() +
                        " is the running kernel; it can go after a reboot into another"};
        }
    }
}

void carry_out(const PackageContext& context, PackageManager& manager, Transaction transaction,
               const Packages& before, std::vector<Entry> planned) {
    Target& target = context.target;
    Sources sources{context, manager};
    for (auto& [wish, file] : transaction.installs) {
        if (!wish.latest &&
            (!wish.package.arch.empty() || !wish.stem.empty() || !wish.checksum.empty())) {
            file = sources.fetch(wish);
        }
    }
    const std::size_t first = target.announce(planned);
    const bool went_well = target.report.attempt([&] { manager.commit(transaction); });
    // The record is of what happened, which takes in dependencies and obsoleted packages.
    const Packages after = manager.installed();
    std::vector<Entry> actual = entries_between(before, after);
    for (std::size_t index = 0; index < planned.size(); ++index) {
        const Entry& entry = planned[index];
        const auto found = std::find_if(actual.begin(), actual.end(), [&](const Entry& one) {
            return one.change.target == entry.change.target && one.undo == entry.undo;
        });
        target.settle(first + index, entry.change, found != actual.end());
        if (found != actual.end()) {
            actual.erase(found);
        }
    }
    for (std::size_t index = target.announce(actual); const Entry& entry : actual) {
        target.settle(index++, entry.change, true);
    }
    for (const PackageWish& wish : context.wishes.wanted) {
        if (went_well && find_in(after, wish.package) == nullptr) {
            target.report.problem(ConfigError{
                wish.where,
                wish.package.label() +
                    " is not installed after the changes; does another package replace it?"}
                                      .what());
        }
    }
}

}  // namespace

bool sync_packages(Target& target, const PackageWishes& wishes,
                   const std::function<bool()>& may_change) {
    Tree& tree = target.tree;
    target.report.step("looking at", "the package database");
    const bool is_rpm = wishes.manager.empty() ? !tree.status(dpkg_status) || rpm_database(tree)
                                               : wishes.manager == "rpm";
    const std::string mirrors =
        follows_repositories(wishes) ? repository_stamp(target, wishes, is_rpm) : "none";
    const auto stamp = [&] {
        return mirrors.empty()
                   ? ""
                   : fmt::format("{:x}", fingerprint(local_stamp(tree, wishes, is_rpm) + mirrors));
    };
    const std::string stamp_before = stamp();
    if (!stamp_before.empty() && stamp_before == target.state.package_stamp) {
        return true;
    }
    is_rpm ? require_releases(wishes) : refuse_rpm_options(wishes);
    // A real run works beside its state, so that the next one clears away what a killed one left.
    std::optional<ScratchFolder> scratch;
    const std::string work = state_path("work");
    if (target.is_dry()) {
        scratch.emplace("cairn-sync");
    } else {
        tree.remove_all(work);
        tree.make_folders(work, 0700);
    }
    const PackageContext context{
        target, wishes, scratch ? scratch->path() : tree.outside(tree.folders().find(work)->path)};
    const auto manager = is_rpm ? make_rpm_manager(context) : make_apt_manager(context);
    const int problems = target.report.problems();
    bool is_deferred = false;
    target.report.attempt([&] {
        const Packages before = manager->installed();
        const Transaction transaction = plan(*manager, wishes, before);
        const std::vector<Entry> planned = entries_between(before, predict(before, transaction));
        if (planned.empty()) {
            target.state.package_stamp = stamp_before;
            return;
        }
        if (tree.is_live()) {
            refuse_removing_running_kernel(transaction);
        }
        is_deferred = !may_change();
        if (is_deferred || target.is_dry()) {
            for (const Entry& entry : planned) {
                is_deferred ? target.report.deferred(entry.change)
                            : target.report.change(entry.change);
            }
            is_deferred = true;
            return;
        }
        carry_out(context, *manager, transaction, before, planned);
        if (target.report.problems() == problems && !follows_repositories(wishes)) {
            target.state.package_stamp = stamp();
        }
    });
    if (!scratch) {
        target.report.step("removing", work, wishes.timeout);
        tree.remove_all(work);
    }
    return !is_deferred && target.report.problems() == problems;
}

PackageWishes wishes_before(const Run& run, PackageWishes today) {
    const std::vector<PackageWish> listed = std::exchange(today.wanted, {});
    today.unwanted.clear();
    today.updates = false;
    for (const Entry& entry : run.entries) {
        if (entry.fate == Entry::Fate::failed || entry.undo.size() != 4 ||
            entry.undo[0] != "package") {
            continue;
        }
        const Package old{entry.change.target, entry.undo[1], entry.undo[2]};
        const Package now{entry.change.target, entry.undo[1], entry.undo[3]};
        PackageWish wish{.package = old, .alongside = is_kernel_package(old.name)};
        for (const PackageWish& line : listed) {
            if (line.package.name == old.name && line.package.covers(old) &&
                !line.package.version.empty()) {
                wish = line;
                break;
            }
            if (line.package.name == old.name) {
                wish = line;
                wish.package = old;
                wish.latest = false;
                wish.stem = wish.checksum = "";
            }
        }
        if (!old.version.empty()) {
            today.wanted.push_back(wish);
        }
        if (!now.version.empty()) {
            today.unwanted.push_back({.package = now, .no_dependencies = wish.no_dependencies});
        }
    }
    return today;
}

}  // namespace cairn::sync
