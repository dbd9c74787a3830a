// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/engine/loader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/text.hpp"
#include "modules/engine/effects.hpp"

namespace cairn::modules {
namespace {

/// Loading a loaded module unloads it first, so a graph of unguarded loads takes exponential time.
/// Once one file has been loaded this often, a module that is loaded already is left alone.
constexpr int storm_loads = 500;
constexpr int most_loads_of_a_file = 10 * storm_loads;
constexpr int deepest_reconciling = 100;

/// Counts a level of nesting while it lives.
class Nesting {
  public:
    explicit Nesting(int& depth) : depth_{++depth} {}
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --depth_; }

  private:
    int& depth_;
};

Value hook_subject(const Modulefile& module) {
    return Value::table().with("fn", module.file).with("modFullName", module.full_name());
}

}  // namespace

Wish Wish::again(const Loaded& entry) {
    return {.request = {entry.alias.starts_with(entry.module.name + '/') &&
                                entry.alias == entry.module.full_name()
                            ? entry.alias
                            : entry.module.user_name},
            .users = entry.users,
            .depth = entry.depth,
            .loaded_by = entry.loaded_by,
            .search = Catalog::Search::quick};
}

std::vector<Wish> wishes_for(const std::vector<Request>& requests) {
    std::vector<Wish> wishes;
    wishes.reserve(requests.size());
    for (const Request& request : requests) {
        wishes.push_back({request});
    }
    return wishes;
}

Loader::Loader(Session& session) : session_{session} {
    session.outside.perform = [this](const Statement& statement) {
        take_effect(*this, statement, Mode::load);
    };
}

void Loader::require(const std::vector<Wish>& wishes) {
    for (const Wish& wish : wishes) {
        required_[wish.request.name] = {wish.request, session_.frames().empty()};
    }
}

std::vector<Request> Loader::missing() {
    std::vector<Request> requests;
    for (const auto& [text, requirement] : required_) {
        const Loaded* entry = requirement.name.empty() ? session_.table.match(text)
                                                       : session_.table.find(requirement.name);
        if (entry == nullptr || entry->status == Loaded::Status::inactive ||
            (requirement.name.empty() && !session_.catalog.find(requirement.request))) {
            requests.push_back(requirement.request);
        }
    }
    return requests;
}

bool Loader::load(const std::vector<Wish>& wishes, Mode mode) {
    bool all = true;
    for (const Wish& wish : wishes) {
        if (!load_one(wish, mode)) {
            all = false;
            if (&wish != wishes.data() || !session_.frames().empty()) {
                deferred_.push_back(wish);
            }
        }
    }
    settle();
    if (session_.frames().empty() && reconciling_ == 0 && family_swaps_ == 0 &&
        std::exchange(hierarchy_moved_, false)) {
        for (const Wish& wish : std::exchange(deferred_, {})) {
            load({wish}, mode);
        }
    }
    return all;
}

/// False if there is no such module.
bool Loader::load_one(const Wish& wish, Mode mode) {
    auto found = session_.catalog.find(wish.request, wish.search);
    if (!found) {
        return false;
    }
    if (const auto requirement = required_.find(wish.request.name);
        requirement != required_.end()) {
        requirement->second.name = found->module.name;
    }
    const Loaded* present = session_.table.find(found->module.name);
    if (present == nullptr || !present->active()) {
        bring_in(wish, *found, mode);
    } else if (!is_storm_ || present->module.file != found->module.file) {
        replace(wish, std::move(*found), mode);
    }
    return true;
}

void Loader::replace(const Wish& wish, Found found, Mode mode) {
    const Modulefile old = session_.table.find(found.module.name)->module;
    if (old.version != found.module.version && session_.settings.on("LMOD_DISABLE_NAME_AUTOSWAP")) {
        const std::string wanted = found.module.full_name();
        throw Failure{
            fmt::format("{0} is loaded, and this site does not replace one version by another "
                        "unasked. Use \"module swap {0} {1}\".",
                        old.full_name(), wanted),
            "e_No_AutoSwap",
            Value::table()
                .with("sn", old.name)
                .with("oldFullName", old.full_name())
                .with("oldVersion", old.version)
                .with("newFullName", wanted)
                .with("newVersion", found.module.version)};
    }
    const std::vector<Tree*> path = session_.catalog.path();
    take_out(*session_.table.find(old.name));
    settle();
    // The old module may have offered the new one's folder.
    if (path != session_.catalog.path()) {
        const auto again = session_.catalog.find(wish.request, wish.search);
        if (!again) {
            return;
        }
        found = *again;
    }
    bring_in(wish, found, mode);
    settle();
}

void Loader::refuse_cycle(const Modulefile& module) const {
    // A file may load itself once: it can have changed what made it do so.
    std::vector<std::string> names;
    int rounds = 0;
    for (const Frame* frame : session_.frames()) {
        if (frame->module.file == module.file && frame->mode != Mode::unload) {
            ++rounds;
            names.clear();
        }
        if (rounds > 0) {
            names.push_back(frame->module.full_name());
        }
    }
    if (rounds > 1) {
        throw Failure{fmt::format("a cycle of dependencies: {} -> {}", join(names, " -> "),
                                  module.full_name()),
                      "e_Inf_Loop", hook_subject(module)};
    }
}

void Loader::refuse_conflict(const Modulefile& module) const {
    for (const Loaded* other : session_.table.active()) {
        for (const Request& conflict : other->conflicts) {
            if ((conflict.name == module.name || conflict.name == module.full_name()) &&
                conflict.admits(module.version)) {
                throw Failure{
                    fmt::format("{0} cannot be loaded beside {1}. Use \"module unload {1}\" first.",
                                module.full_name(), other->module.full_name()),
                    "e_Conflict_Downstream",
                    Value::table()
                        .with("userName", module.user_name)
                        .with("fullNameUpstream", other->module.full_name())};
            }
        }
    }
}

/// False if the module has left itself out.
bool Loader::evaluate_for_load(Frame& frame, const Standing& standing) {
    const Modulefile& module = frame.module;
    const std::string reason = standing.ban_message.empty() ? "" : ": " + standing.ban_message;
    if (standing.ban == Standing::Ban::now) {
        throw Failure{module.full_name() + " is forbidden" + reason, "e_Forbidden",
                      Value::table().with("fullName", module.full_name())};
    }
    const Session::Scope scope{session_, frame};
    try {
        session_.evaluate();
    } catch (const Break&) {
        return false;
    }
    if (standing.ban == Standing::Ban::soon) {
        session_.inform(fmt::format("{} will be forbidden from {}{}", module.full_name(),
                                    standing.ban_start, reason));
    }
    // It may have loaded another version of itself.
    if (const Loaded* entry = session_.table.find(module.name);
        entry != nullptr && entry->module.file == module.file) {
        session_.table.activate(module.name);
        loaded[module.full_name()] = module.file;
        if (session_.has_hook("load")) {
            session_.call_hook("load", {hook_subject(module)});
        }
    }
    return true;
}

void Loader::bring_in(const Wish& wish, const Found& found, Mode mode) {
    const Modulefile& module = found.module;
    refuse_cycle(module);
    if (session_.settings.on("LMOD_DOWNSTREAM_CONFLICTS")) {
        refuse_conflict(module);
    }
    const int count = ++load_counts_[module.file];
    is_storm_ = is_storm_ || count > storm_loads;
    if (count > most_loads_of_a_file) {
        throw Failure{fmt::format("{} is loaded and unloaded without end", module.full_name())};
    }
    if (session_.settings.on("LMOD_TRACING")) {
        session_.trace(fmt::format("Loading: {} ({})", module.user_name, module.file));
    }
    Table before = session_.table;
    const Environment::Mark mark = session_.environment.mark();
    session_.table.put({.module = module,
                        .alias = found.alias,
                        .weight = found.weight,
                        .standing = found.standing,
                        .depth = wish.depth.value_or(session_.frames().size()),
                        .loaded_by = wish.loaded_by.value_or(session_.frame().module.name),
                        .users = wish.users,
                        .chosen = wish.chosen});
    Frame frame{module, mode,
                [&](const Statement& statement) { take_effect(*this, statement, mode); }};
    const bool stays = evaluate_for_load(frame, found.standing);
    const auto rivals = rivals_.extract(module.name);
    if (!stays) {
        session_.table = std::move(before);
        session_.environment.roll_back(mark);
        required_.erase(wish.request.name);
    } else if (!rivals.empty()) {
        // It was loaded on top of the modules that it replaces. Now all go, and it comes alone.
        const Nesting swapping{family_swaps_};
        for (const std::string& name : rivals.mapped()) {
            if (const Loaded* rival = session_.table.find(name);
                rival != nullptr && rival->active()) {
                const std::string old = rival->module.full_name();
                session_.inform(fmt::format("{} replaces {}, which is of the same family.",
                                            module.full_name(), old),
                                "m_Family_Swap",
                                Value::table()
                                    .with("oldFullName", old)
                                    .with("newFullName", module.full_name()));
                std::erase_if(required_,
                              [&](const auto& each) { return each.second.name == name; });
                unload({{name}});
            }
        }
        unload({{module.name}});
        needs_checking = true;
        load_one(wish, mode);
    }
}

void Loader::join_family(const std::string& family) {
    const Modulefile& module = session_.frame().module;
    std::string& member = session_.table.families[family];
    const Loaded* rival = session_.table.find(member);
    if (rival != nullptr && rival->active() && member != module.name &&
        session_.settings.text("LMOD_EXPERT").empty()) {
        if (!session_.settings.on("LMOD_AUTO_SWAP")) {
            throw Failure{
                fmt::format("only one {0} can be loaded, and {1} is. Use \"module swap {1} {2}\".",
                            family, member, module.full_name()),
                "e_Family_Conflict",
                Value::table()
                    .with("name", family)
                    .with("oldName", member)
                    .with("fullName", module.full_name())};
        }
        rivals_[module.name].push_back(member);
    }
    member = module.name;
}

void Loader::take_out(const Loaded& entry) {
    Frame frame{entry.module, Mode::unload, [this](const Statement& statement) {
                    take_effect(*this, statement, Mode::unload);
                }};
    const Modulefile& module = frame.module;
    const std::string path_changes = join(entry.path_changes, "\n");
    if (session_.settings.on("LMOD_TRACING")) {
        session_.trace(fmt::format("Unloading: {} ({})", module.user_name, module.file));
    }
    if (entry.sticky()) {
        sticky_.push_back(entry);
    }
    session_.table.edit(module.name)->status = Loaded::Status::pending;
    {
        const Session::Scope scope{session_, frame};
        try {
            session_.evaluate();
        } catch (const Failure& failure) {
            session_.warn(fmt::format("{} may be unloaded only in part: {}", module.full_name(),
                                      failure.what()));
        } catch (const Error& error) {
            session_.warn(
                fmt::format("what {} has set stays set: {}", module.full_name(), error.what()));
            session_.evaluate_lua(path_changes, module.file);
        }
        session_.table.remove(module.name);
        std::erase_if(session_.table.families,
                      [&](const auto& family) { return family.second == module.name; });
        if (session_.has_hook("unload")) {
            session_.call_hook("unload", {hook_subject(module)});
        }
    }
    const auto& frames = session_.frames();
    if (std::none_of(frames.begin(), frames.end(),
                     [](const Frame* outer) { return outer->mode == Mode::unload; })) {
        session_.environment.end_lingering();
    }
}

/// An inactive dependency that nothing waits for any more goes too.
void Loader::forget_inactive(const std::string& name) {
    const Loaded gone = *session_.table.find(name);
    session_.table.remove(name);
    std::vector<std::string> unwanted;
    const auto waiting = session_.table.inactive();
    for (const Loaded* entry : waiting) {
        const std::string& other = entry->module.name;
        if (entry->users && gone.uses(other) > 0 && session_.table.uses(other) == 0 &&
            std::none_of(waiting.begin(), waiting.end(),
                         [&](const Loaded* each) { return each->uses(other) > 0; })) {
            unwanted.push_back(other);
        }
    }
    for (const std::string& other : unwanted) {
        if (session_.table.find(other) != nullptr) {
            forget_inactive(other);
        }
    }
}

void Loader::unload(const std::vector<Request>& requests) {
    for (const Request& request : requests) {
        if (const auto found = required_.find(request.name);
            found != required_.end() && !found->second.by_user) {
            required_.erase(found);
        }
        const Loaded* entry = session_.loaded_as(request);
        if (entry == nullptr) {
            if (session_.frames().empty() && !is_purging_ && family_swaps_ == 0) {
                session_.inform(fmt::format("{} is not loaded.", quote(request.name)),
                                "m_Unload_unknown", Value::table().with("modName", request.name));
            }
        } else if (entry->active()) {
            take_out(*entry);
        } else if (entry->status == Loaded::Status::inactive) {
            forget_inactive(std::string{entry->module.name});
        }
    }
    settle();
}

void Loader::unload_unless_sticky(const std::vector<Request>& requests, bool force) {
    sticky_.clear();
    unload(requests);
    needs_checking = true;
    std::vector<std::string> kept;
    std::vector<std::string> lost;
    auto sticky = std::exchange(sticky_, {});
    for (; !force && !sticky.empty(); sticky.pop_back()) {
        const Loaded& entry = sticky.back();
        const Request request{entry.module.user_name};
        if (const auto found = session_.catalog.find(request);
            found && found->module.file == entry.module.file) {
            load({{request}});
        }
        (session_.table.holds({entry.module.name}) ? kept : lost)
            .push_back(entry.module.full_name());
    }
    if (!kept.empty()) {
        session_.inform(
            "These sticky modules stay loaded unless you give --force: " + join(kept, " "),
            "m_Sticky_Mods");
    }
    if (!lost.empty()) {
        session_.inform("These sticky modules are no longer available: " + join(lost, " "),
                        "m_Sticky_Unstuck");
    }
}

void Loader::purge(bool force) {
    std::vector<Request> requests;
    for (const auto& entries : {session_.table.active(), session_.table.inactive()}) {
        for (const Loaded* entry : entries) {
            requests.push_back({entry->module.name});
        }
    }
    std::reverse(requests.begin(), requests.end());
    is_purging_ = true;
    unload_unless_sticky(requests, force);
    is_purging_ = false;
}

void Loader::path_changed() {
    session_.follow_module_path();
    path_changed_ = true;
}

void Loader::settle() {
    if (follows_path && path_changed_ && session_.frames().empty() && family_swaps_ == 0) {
        reconcile();
    }
}

/// Its count of users is carried over, less those that go in the meantime.
void Loader::reload(const Loaded& entry) {
    Wish wish = Wish::again(entry);
    const std::string name = entry.module.name;
    const int users_before = session_.table.uses(name);
    take_out(entry);
    settle();
    if (wish.users) {
        wish.users = std::max(0, *wish.users - users_before + session_.table.uses(name));
    }
    load({wish});
}

void Loader::reconcile(bool all) {
    const Nesting nesting{reconciling_};
    if (reconciling_ > deepest_reconciling) {
        throw Failure{"the loaded modules change MODULEPATH back and forth without end"};
    }
    path_changed_ = false;
    const Table before = session_.table;
    auto entries = before.active();
    const auto waiting = before.inactive();
    entries.insert(entries.end(), waiting.begin(), waiting.end());
    std::vector<Loaded> seen;
    for (const Loaded* earlier : entries) {
        const Loaded* entry = session_.table.find(earlier->module.name);
        if (entry == nullptr) {
            continue;
        }
        seen.push_back(*entry);
        Wish wish = Wish::again(*entry);
        const auto found = session_.catalog.find(wish.request, wish.search);
        if (entry->active() && (all || !found || found->module.file != entry->module.file)) {
            reload(seen.back());
            hierarchy_moved_ = true;
        } else if (!entry->active() && found) {
            wish.users =
                wish.users ? std::optional{session_.table.uses(entry->module.name)} : std::nullopt;
            load({wish});
            hierarchy_moved_ = true;
        }
    }
    int place = 0;
    for (Loaded& entry : seen) {
        ++place;
        if (!session_.table.holds({entry.module.name})) {
            session_.table.put({.module = std::move(entry.module),
                                .weight = std::move(entry.weight),
                                .status = Loaded::Status::inactive,
                                .waiting_place = place,
                                .depth = entry.depth,
                                .loaded_by = std::move(entry.loaded_by),
                                .users = entry.users,
                                .needs = std::move(entry.needs)});
        }
    }
}

}  // namespace cairn::modules
