// SPDX-License-Identifier: GPL-2.0-or-later
// The trees and the rules. choice.cpp chooses among their files.
#include "modules/catalog/catalog.hpp"

#include <dirent.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "common/text.hpp"
#include "modules/lua/data.hpp"
#include "modules/session.hpp"
#include "modules/state/sha1.hpp"

namespace cairn::modules {
namespace {

constexpr std::time_t day = std::time_t{24} * 60 * 60;

/// The file itself, or the files in the folder.
std::vector<std::string> files_at(const std::string& path) {
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0) {
        return {};
    }
    if (!S_ISDIR(status.st_mode)) {
        return {path};
    }
    std::vector<std::string> files;
    for (const std::string& name : names_in_folder(path)) {
        const std::string file = full_name_of(path, name);
        if (!name.ends_with('~') && !name.ends_with(".swp") && name.find('#') > 1 &&
            ::stat(file.c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
            files.push_back(file);
        }
    }
    return files;
}

}  // namespace

Catalog::Catalog(Session& session) : session_{session} {
    helpers_.read_rules = [this](const std::string& file, const std::string& folder, Rules& rules) {
        return read_rules(file, folder, rules, tree_default);
    };
}

Tree& Catalog::tree(const std::string& path) {
    if (trees_.empty()) {
        helpers_.allows_tcl = session_.settings.on("LMOD_ALLOW_TCL_MFILES");
        if (const auto& list = session_.settings.text("LMOD_FILE_IGNORE_PATTERNS"); !list.empty()) {
            helpers_.ignores =
                [this,
                 patterns =
                     read_lua_data("list=" + list, "LMOD_FILE_IGNORE_PATTERNS", "list").texts()](
                    std::string_view name) {
                    return std::any_of(patterns.begin(), patterns.end(), [&](const auto& pattern) {
                        return session_.matches(name, pattern);
                    });
                };
        }
    }
    auto& tree = trees_[path];
    if (!tree) {
        const auto& depths = session_.table.name_depths;
        tree = std::make_unique<Tree>(path, depths.contains(path) ? depths.at(path) : -1, helpers_);
        give_index(*tree);
    }
    return *tree;
}

const std::vector<Tree*>& Catalog::path() {
    if (path_names_ != session_.table.path) {
        path_names_ = session_.table.path;
        path_.clear();
        for (const std::string& name : path_names_) {
            if (!name.empty()) {
                path_.push_back(&tree(name));
            }
        }
    }
    return path_;
}

const std::string* Catalog::text_of(const std::string& file) const {
    for (const auto& [path, tree] : trees_) {
        if (const std::string* text = file.starts_with(path) ? tree->text_of(file) : nullptr) {
            return text;
        }
    }
    return nullptr;
}

void Catalog::give_index(Tree& tree) {
    if (!index_folder_.empty()) {
        // Clusters that share a home have different trees at one path.
        const std::string key = tree.path() + '\n' + session_.settings.text("LMOD_SYSTEM_NAME") +
                                '\n' + session_.environment.get("CHOS").value_or("");
        tree.use_index(index_folder_ + sha1_hex(key));
    }
}

void Catalog::use_indexes() {
    std::string cache = session_.environment.get("XDG_CACHE_HOME").value_or("");
    cache = cache.starts_with('/') ? cache : session_.home() + "/.cache";
    if (session_.home().starts_with('/') && !session_.settings.on("LMOD_IGNORE_CACHE")) {
        index_folder_ = cache + "/cairn/modules/";
    }
    for (const auto& [path, tree] : trees_) {
        give_index(*tree);
    }
}

void Catalog::save_indexes(bool complete) {
    for (const auto& [path, tree] : trees_) {
        if (const Index* index = tree->index()) {
            index->save(complete);
        }
    }
}

std::string Catalog::read_rules(const std::string& file, const std::string& folder, Rules& rules,
                                char mark) {
    std::string chosen;
    try {
        session_.read_rule_file(file, [&](const Values& call) {
            if (const auto name = rules.apply(call, folder)) {
                chosen = *name;
                if (mark != tree_default) {
                    rules.defaults[chosen] = mark;
                }
            }
        });
    } catch (const Error& error) {
        session_.warn(error.what());
        rules.broken_folders[folder] = error.what();
    }
    if (rules.virtuals.contains(chosen)) {
        rules.defaults[chosen] = mark;
    }
    return chosen;
}

const Rules& Catalog::general_rules() {
    if (general_rules_ && rules_read_at_ == session_.environment.edits()) {
        return *general_rules_;
    }
    rules_read_at_ = session_.environment.edits();
    std::string files = session_.settings.text("LMOD_MODULERC");
    // A module may set one of these, with effect at once.
    for (const char* name : {"MODULERCFILE", "LMOD_MODULERCFILE", "LMOD_MODULERC"}) {
        files = session_.environment.get(name).value_or(files);
    }
    if (general_rules_ && files == rule_files_) {
        return *general_rules_;
    }
    rule_files_ = files;
    Rules& rules = general_rules_.emplace();
    std::vector<std::string> system;
    for (const std::string_view path : split(files, ':')) {
        const auto more =
            files_at(path.empty() ? session_.settings.text("LMOD_CONFIG_DIR") + "/rc.lua"
                                  : std::string{path});
        system.insert(system.end(), more.begin(), more.end());
    }
    // The first one has the last word.
    for (auto file = system.rbegin(); file != system.rend(); ++file) {
        read_rules(*file, "", rules, system_default);
    }
    for (const char* name : {"/.modulerc.lua", "/.modulerc"}) {
        if (const std::string file = session_.home() + name; is_file(file)) {
            read_rules(file, "", rules, user_default);
            break;
        }
    }
    return rules;
}

std::string Catalog::follow_aliases(std::string name) {
    for (int step = 0; step < longest_alias_chain; ++step) {
        const std::string* target = general_rules().target_of(name);
        for (Tree* tree : path()) {
            tree->read_rules_along(name);
            target = target != nullptr ? target : tree->rules().target_of(name);
        }
        if (target == nullptr || *target == name) {
            break;
        }
        name = *target;
    }
    return name;
}

const Restriction* Catalog::restriction_on(const Version& version, Restrictions Rules::*kind) {
    const std::array both{&(general_rules().*kind), &(version.tree->rules().*kind)};
    if (both[0]->empty() && both[1]->empty()) {
        return nullptr;
    }
    std::vector<std::string> names{version.name, version.full_name(), version.file,
                                   Request::named(version.file).name};
    for (std::size_t end = version.version.rfind('/'); end != std::string::npos && end > 0;
         end = version.version.rfind('/', end - 1)) {
        names.push_back(full_name_of(version.name, version.version.substr(0, end)));
    }
    for (const std::string& name : names) {
        for (const Restrictions* rules : both) {
            if (const auto found = rules->exact.find(name); found != rules->exact.end()) {
                return &found->second;
            }
        }
    }
    for (const Restrictions* rules : both) {
        for (const auto& rule : rules->patterns) {
            if (std::any_of(names.begin(), names.end(),
                            [&](const auto& name) { return session_.matches(name, rule.first); })) {
                return &rule.second;
            }
        }
    }
    return nullptr;
}

Standing Catalog::standing_of(const Version& version) {
    const auto concerns_caller = [&](const Restriction* rule) {
        return rule != nullptr && (!rule->names_people() || rule->concerns(session_.account()));
    };
    const auto subject = [&] {
        return Value::table()
            .with("fn", version.file)
            .with("fullName", version.full_name())
            .with("sn", version.name)
            .with("mpath", version.tree->path());
    };
    Standing standing;
    const std::time_t now = std::time(nullptr);
    if (const Restriction* rule = restriction_on(version, &Rules::hidden)) {
        if (concerns_caller(rule) && rule->holds_at(now)) {
            standing = {rule->standing.hiding, rule->standing.hidden_when_loaded};
        }
    } else if (version.name.starts_with('.') || version.version.starts_with('.') ||
               version.name.find("/.") != std::string::npos ||
               version.version.find("/.") != std::string::npos) {
        standing.hiding = Standing::Hiding::hidden;
    }
    if (session_.has_hook("isVisibleHook") &&
        !session_.call_hook("isVisibleHook", {subject().with("isVisible", true)})
             .argument["isVisible"]
             .truth()) {
        standing.hiding = std::max(standing.hiding, Standing::Hiding::hidden);
    }
    std::string soon_message;
    if (const Restriction* rule = restriction_on(version, &Rules::forbidden);
        concerns_caller(rule)) {
        const std::time_t notice =
            day *
            parse_integer<int>(session_.settings.text("LMOD_NEARLY_FORBIDDEN_DAYS")).value_or(0);
        const bool soon = rule->after > now && *rule->after <= now + notice;
        standing.ban = rule->holds_at(now) ? Standing::Ban::now
                       : soon              ? Standing::Ban::soon
                                           : Standing::Ban::none;
        standing.ban_message = rule->standing.ban_message;
        standing.ban_start = rule->standing.ban_start;
        soon_message = rule->soon_message;
    }
    if (session_.has_hook("isForbiddenHook")) {
        const Value verdict =
            session_
                .call_hook("isForbiddenHook", {subject()
                                                   .with("forbiddenState", name_of(standing.ban))
                                                   .with("message", standing.ban_message)
                                                   .with("nearlymessage", soon_message)})
                .argument;
        standing.ban = ban_named(verdict["forbiddenState"].text);
        standing.ban_message = verdict["message"].words();
        soon_message = verdict["nearlymessage"].words();
    }
    if (standing.ban == Standing::Ban::soon) {
        standing.ban_message = soon_message;
    }
    return standing;
}

}  // namespace cairn::modules
