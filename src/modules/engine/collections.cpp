// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/engine/collections.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>

#include "common/file.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"
#include "modules/engine/inspect.hpp"
#include "modules/state/table_format.hpp"

namespace cairn::modules {
namespace {

constexpr std::size_t largest_collection = std::size_t{4} << 20;
constexpr std::size_t sha1_digits = 40;

/// The first is the one to write in.
std::vector<std::string> folders_of(const Session& session) {
    return {session.home() + "/.config/lmod/", session.home() + "/.lmod.d/"};
}

/// Clusters that share a home keep their collections apart by this ending.
std::string ending_of(const Session& session) {
    const std::string& system = session.settings.text("LMOD_SYSTEM_NAME");
    return system.empty() ? "" : '.' + system;
}

void check_name(const std::string& name) {
    if (name.empty() || name.find('.') != std::string::npos || name.starts_with('/')) {
        throw Failure{
            fmt::format(
                "{} cannot name a collection: it must hold no dot, and not start with a slash",
                quote(name)),
            "e_No_Period_Allowed", Value::table().with("collection", name)};
    }
}

void add_names(const std::string& folder, const std::string& above, const std::string& ending,
               std::set<std::string>& names) {
    for (const std::string& entry : names_in_folder(folder + above)) {
        const std::string name = above + entry.substr(0, entry.find('.'));
        if (entry.starts_with('.') || entry.starts_with("__") || entry.ends_with('~')) {
            continue;
        }
        if (!is_folder(fmt::format("{}{}{}", folder, above, entry))) {
            if (name + ending == above + entry) {
                names.insert(name);
            }
        } else if (above.empty()) {
            add_names(folder, entry + '/', ending, names);
        }
    }
}

void set_module_path(Loader& loader, const Setting& path) {
    Environment& environment = loader.session().environment;
    environment.set("MODULEPATH", path);
    environment.set("__LMOD_REF_COUNT_MODULEPATH", std::nullopt);
    environment.edit_path("MODULEPATH", ":", true);
    loader.path_changed();
}

}  // namespace

std::optional<std::string> find_collection(const Session& session, const std::string& name) {
    check_name(name);
    std::optional<std::string> newest;
    std::pair<std::time_t, long> newest_time;
    for (const std::string& folder : folders_of(session)) {
        const std::string file = folder + name + ending_of(session);
        struct stat status {};
        if (::stat(file.c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
            if (const std::pair time{status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
                !newest || time > newest_time) {
                newest = file;
                newest_time = time;
            }
        }
    }
    return newest;
}

Table read_collection(const std::string& file) {
    return parse_table(plain_script(read_file(file, largest_collection), file), file);
}

std::vector<std::string> collection_names(const Session& session) {
    std::set<std::string> names;
    for (const std::string& folder : folders_of(session)) {
        add_names(folder, "", ending_of(session), names);
    }
    return {names.begin(), names.end()};
}

void save_collection(Session& session, const std::string& name) {
    check_name(name);
    if (!session.home().starts_with('/')) {
        throw Failure{"HOME is not set, so there is no place for a collection"};
    }
    Table saved = session.table;
    for (const Loaded* entry : session.table.active()) {
        try {
            saved.edit(entry->module.name)->hash = fingerprint(session, entry->module);
        } catch (const Error& error) {
            session.warn(error.what());
        }
    }
    for (const auto& [folder, count] :
         session.environment.edit_path("MODULEPATH", ":", true).counted()) {
        saved.path_counts.emplace(folder, count);
    }
    const std::string file = folders_of(session).front() + name + ending_of(session);
    make_folders(parent_folder(file));
    if (const auto former = read_file_if_present(file)) {
        write_file_atomically(file + '~', *former);
    }
    write_file_atomically(file, "-- -*- lua -*-\n" + table_source(saved, true) + '\n');
}

bool disable_collection(const Session& session, const std::string& name) {
    bool found = false;
    for (; const auto file = find_collection(session, name); found = true) {
        check_system(std::rename(file->c_str(), (*file + '~').c_str()), "cannot rename", *file);
    }
    return found;
}

std::optional<std::string> restore_collection(Loader& loader, const std::string& file) {
    Session& session = loader.session();
    const Table saved = read_collection(file);
    loader.follows_path = false;
    loader.purge(true);
    if (saved.base_path != session.table.base_path) {
        return fmt::format("it was saved when the site's MODULEPATH was {}",
                           quote(saved.base_path.value_or("")));
    }
    set_module_path(loader, join(saved.path, ":"));
    std::vector<Wish> wishes;
    for (const Loaded* entry : saved.active()) {
        Wish& wish = wishes.emplace_back(Wish::again(*entry));
        wish.chosen = entry->chosen;
        if (session.settings.on("LMOD_PIN_VERSIONS")) {
            wish.request.name = entry->module.full_name();
        }
    }
    loader.load(wishes, Mode::restore);
    PathList& path = session.environment.edit_path("MODULEPATH", ":", true);
    for (const auto& [folder, count] : path.counted()) {
        const auto kept = saved.path_counts.find(std::string{folder});
        path.set_count(folder, kept == saved.path_counts.end() ? 1 : kept->second);
    }
    std::vector<std::string> absent;
    std::vector<std::string> changed;
    for (const Loaded* entry : saved.active()) {
        const Loaded* const now = session.table.find(entry->module.name);
        if (now == nullptr) {
            absent.push_back(entry->module.user_name);
        } else if (entry->hash.size() == sha1_digits &&
                   entry->hash != fingerprint(session, now->module)) {
            changed.push_back(now->module.full_name());
        }
    }
    if (!absent.empty()) {
        session.warn(
            "these modules of the collection are no longer available: " + join(absent, " "),
            "w_Mods_Not_Loaded", Value::table().with("module_list", join(absent, " ")));
    }
    return changed.empty() ? Setting{}
                           : "these now load other modules, or change MODULEPATH in another way: " +
                                 join(changed, " ");
}

void return_to_base(Loader& loader) {
    loader.purge(true);
    set_module_path(loader, loader.session().table.base_path);
}

}  // namespace cairn::modules
