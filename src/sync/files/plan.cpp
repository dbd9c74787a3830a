// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/files/plan.hpp"

#include <fmt/core.h>
#include <fnmatch.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>

#include "common/account.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"
#include "sync/config/references.hpp"
#include "sync/files/accounts.hpp"
#include "sync/files/block.hpp"
#include "sync/lines.hpp"

namespace cairn::sync {
namespace {

using Kind = PathRule::Kind;
using Type = Item::Type;
using Depth = Tree::Depth;

/// Files that hold secrets wherever they are found.
bool is_known_secret(std::string_view path) {
    const std::string_view name = path.substr(path.rfind('/') + 1);
    return name == "shadow" || name == "gshadow" || name == "shadow-" || name == "gshadow-" ||
           name == "munge.key" || name == "slurm.key" || name == "jwt_hs256.key" ||
           name == "slurmdbd.conf" || name.ends_with(".keytab") ||
           (name.starts_with("ssh_host_") && name.ends_with("_key")) ||
           (name.starts_with("id_") && !name.ends_with(".pub") &&
            path.find("/.ssh/") != std::string::npos);
}

bool is_at_or_below(const std::string& path, const std::string& top) {
    return path.starts_with(top) &&
           (path.size() == top.size() || top == "/" || path[top.size()] == '/');
}

class Planner {
  public:
    Planner(const Desired& desired, Tree& tree, const Baselines& baselines,
            const PathFilter& filter, Reporter& report)
        : desired_{desired}, tree_{tree}, baselines_{baselines}, filter_{filter}, report_{report} {}

    FilePlan plan() {
        guarded("/etc/passwd", [&] { plan_accounts(); });
        const auto admits = [&](const std::string& path) {
            return filter_.admits(path) && !(accounts_failed_ && is_account_path(path));
        };
        for (const auto& [path, rule] : desired_.paths) {
            if (rule.kind == Kind::link) {
                links_.emplace(path, &rule);
                // Or a path behind the link could turn out to be the link, and replace it.
                guarded(path,
                        [&, &link = path] { real_paths_.emplace(tree_.real_place(link), link); });
            }
        }
        // A link comes last, since its target may be among the rest.
        for (const bool links : {false, true}) {
            for (const auto& entry : desired_.paths) {
                if ((entry.second.kind == Kind::link) == links && admits(entry.first)) {
                    guarded(entry.first, [&] { plan_path(entry.first, entry.second); });
                }
            }
        }
        for (const std::string& path : account_paths) {
            if (account_texts_.contains(path) && !desired_.paths.contains(path) && admits(path)) {
                guarded(path, [&] { plan_text(path, {}); });
            }
        }
        return std::move(plan_);
    }

  private:
    void guarded(const std::string& path, auto&& body) {
        report_.step("looking at", path);
        try {
            body();
        } catch (const Error& error) {
            const std::string text = error.what();
            std::string problem = text.find(path) == std::string::npos ? path + ": " + text : text;
            if (std::count(plan_.problems.begin(), plan_.problems.end(), problem) == 0) {
                plan_.problems.push_back(std::move(problem));
            }
        }
    }

    void plan_path(const std::string& path, const PathRule& rule) {
        if (const std::string* const link = unsettled_link_above(path)) {
            plan_.warnings.push_back(fmt::format("{} waits for the link {}", path, *link));
            return;
        }
        refuse_second_name(path);
        if (rule.has_text() && !rule.reference && !rule.is_optional) {
            (desired_.warns_of_missing ? plan_.warnings : plan_.problems)
                .emplace_back(ConfigError{
                    rule.where, fmt::format("{} has no reference copy in const_files/{}/{}", path,
                                            desired_.identity.cluster, desired_.identity.type)}
                                  .what());
        }
        if (rule.kind == Kind::link) {
            plan_link(path, rule);
        } else if (rule.kind == Kind::remove) {
            plan_removal(path);
        } else if (rule.reference || account_texts_.contains(path)) {
            plan_text(path, rule);
        } else {
            plan_attributes(path, rule);
        }
    }

    const std::string* unsettled_link_above(const std::string& path) {
        for (std::string above = path; !links_.empty() && (above = parent_folder(above)) != "/";) {
            if (const auto link = links_.find(above); link != links_.end()) {
                if (const Item item = tree_.look(above, Depth::status);
                    item.type != Type::link || item.content != link->second->link_target) {
                    return &link->first;
                }
            }
        }
        return nullptr;
    }

    /// Two rules for one file would undo each other in every run.
    void refuse_second_name(const std::string& path) {
        const std::string parent = parent_folder(path);
        const FolderPtr folder = tree_.folders().find(parent);
        if (!folder || folder->path == parent) {
            return;
        }
        const std::string real = path_in(folder->path, last_part(path));
        const auto first = real_paths_.emplace(real, path).first;
        if (const bool is_new = first->second == path; !is_new || desired_.paths.contains(real)) {
            throw Error{
                fmt::format("{} is left alone: it is the same file as {}, which has a rule too",
                            path, is_new ? real : first->second)};
        }
    }

    /// The file as its reference copy wants it, before any account is put in.
    std::optional<std::string> text_for(const std::string& path, const PathRule& rule,
                                        const Item& now) {
        const bool is_whole = rule.kind == Kind::whole && rule.reference;
        if (now.exists() && now.type != Type::file && (!is_whole || now.type != Type::link)) {
            throw Error{fmt::format("{} is left alone: it is {}", path,
                                    now.type == Type::link ? "a symbolic link; name the file itself"
                                                           : "not a plain file")};
        }
        if (is_whole) {
            return text_of(desired_, rule);
        }
        if (!now.exists()) {
            return std::nullopt;
        }
        return rule.reference
                   ? with_block(now.content, path, text_of(desired_, rule), rule.reference->name)
                   : now.content;
    }

    void plan_accounts() {
        const auto admitted =
            std::count_if(account_paths.begin(), account_paths.end(),
                          [&](const std::string& path) { return filter_.admits(path); });
        if ((desired_.users.empty() && desired_.groups.empty()) || admitted == 0) {
            return;
        }
        // A reference copy without the accounts must never be written.
        accounts_failed_ = true;
        tells_accounts_ = admitted == std::ssize(account_paths);
        AccountTexts present;
        AccountTexts synced;
        for (std::size_t index = 0; const std::string& path : account_paths) {
            const auto rule = desired_.paths.find(path);
            const Item now = tree_.look(path, Depth::content);
            present.at(index) = now.type == Type::file ? std::optional{now.content} : std::nullopt;
            synced.at(index++) =
                text_for(path, rule == desired_.paths.end() ? PathRule{} : rule->second, now);
        }
        AccountEdits edits = edit_accounts(synced, desired_.users, desired_.groups);
        accounts_failed_ = false;
        if (tells_accounts_ && edits.texts != present) {
            plan_.account_changes = edit_accounts(present, desired_.users, desired_.groups).changes;
        }
        plan_.problems = std::move(edits.problems);
        for (std::size_t index = 0; const std::string& path : account_paths) {
            if (const auto& text = edits.texts.at(index++)) {
                account_texts_[path] = *text;
            }
        }
    }

    /// As the node will know the name after this run.
    uid_t id_of(const std::string& name, bool is_user, const PathRule& rule) {
        if (const auto number = parse_integer<uid_t>(name)) {
            return *number;
        }
        const auto [known, is_new] = ids_.try_emplace({name, is_user});
        std::optional<uid_t>& id = known->second;
        if (is_new) {
            const std::string file = is_user ? "/etc/passwd" : "/etc/group";
            const auto own = desired_.paths.find(file);
            if (const auto planned = account_texts_.find(file); planned != account_texts_.end()) {
                id = id_in(planned->second, name);
            } else if (own != desired_.paths.end() && own->second.reference) {
                id = id_in(text_of(desired_, own->second), name);
            }
            id = id ? id : id_in(tree_.read(file).value_or("root:x:0"), name);
        }
        if (!id && tree_.is_live()) {
            if (const passwd* const user = is_user ? ::getpwnam(name.c_str()) : nullptr) {
                id = user->pw_uid;
            } else if (const group* const team = is_user ? nullptr : ::getgrnam(name.c_str())) {
                id = team->gr_gid;
            }
        }
        if (!id) {
            throw ConfigError{
                rule.where, fmt::format("the node has no {} {}", is_user ? "user" : "group", name)};
        }
        return *id;
    }

    void apply_stated(const PathRule& rule, const Item& before, Item& after) {
        after.owner = rule.owner.empty() ? after.owner : id_of(rule.owner, true, rule);
        after.group = rule.group.empty() ? after.group : id_of(rule.group, false, rule);
        if (before.type == Type::file &&
            (before.owner != after.owner || before.group != after.group)) {
            after.mode &= ~static_cast<mode_t>(S_ISUID | S_ISGID);
        }
        after.mode = rule.mode.value_or(after.mode);
    }

    /// Without content.
    Item file_attributes(const std::string& path, const PathRule& rule, const Item& now) {
        const bool is_there = now.type == Type::file;
        Item after = is_there ? Item{Type::file, now.mode, now.owner, now.group}
                              : Item{Type::file, 0644, self_, own_group_};
        const bool is_copy = rule.kind == Kind::whole && rule.reference;
        if (is_copy && !rule.is_credential && (desired_.mirrors || !is_there)) {
            after.mode = rule.reference->mode;
            if (self_ == 0 && desired_.mirrors) {
                after.owner = rule.reference->owner;
                after.group = rule.reference->group;
            }
            // git checks files out for all to read.
            if ((after.mode & 07) != 0 && is_known_secret(path)) {
                after.mode &= is_there && now.group == after.group ? 0700 | (now.mode & 070) : 0700;
            }
        } else if ((is_copy && rule.is_credential) || (!is_there && is_known_secret(path))) {
            after.mode = 0600;
        }
        apply_stated(rule, now, after);
        return after;
    }

    /// Whether neither the file nor its reference copy has been written since they were compared.
    bool is_known_right(const std::string& path, const PathRule& rule) {
        const auto known = baselines_.find(path);
        if (!rule.reference || rule.reference->text || known == baselines_.end() ||
            known->second.source != rule.reference->stamp || account_texts_.contains(path)) {
            return false;
        }
        const Item now = tree_.look(path, Depth::status);
        return now.stamp != 0 && now.stamp == known->second.node &&
               now.has_attributes_of(file_attributes(path, rule, now));
    }

    void plan_text(const std::string& path, const PathRule& rule) {
        if (is_known_right(path, rule)) {
            return;
        }
        const Item now = tree_.look(path, Depth::content);
        // Its owner or its ACL would pass to the new content.
        if (tree_.may_be_planted(path, now) && now.owner != file_attributes(path, rule, {}).owner) {
            throw Error{
                fmt::format("{} is left alone: it belongs to {}, in a folder that others can write",
                            path, user_label(now.owner))};
        }
        const auto accounts = account_texts_.find(path);
        const bool is_partial = rule.kind == Kind::partial && rule.reference;
        std::optional<std::string> text =
            accounts != account_texts_.end() ? accounts->second : text_for(path, rule, now);
        if (!text) {
            plan_.warnings.push_back(path + " does not exist, so its block is not synced");
            return;
        }
        const auto mark_of = [&](const std::string& file) {
            return fingerprint(is_partial ? block_of(file, path).value_or("")
                                          : std::string_view{file});
        };
        Item after = file_attributes(path, rule, now);
        if (now.type == Type::file && now.content == *text) {
            if (rule.reference) {
                plan_.settled.emplace_back(
                    &path, Baseline{mark_of(*text), rule.reference->stamp,
                                    accounts == account_texts_.end() ? now.stamp : 0});
            }
            if (!now.has_attributes_of(after)) {
                // Written anew if both change, so that no moment has one without the other.
                const bool in_place = now.mode == after.mode ||
                                      (now.owner == after.owner && now.group == after.group);
                after.content = in_place ? "" : std::move(*text);
                add({{"permissions", path, describe_attributes(now, after)},
                     path,
                     now,
                     after,
                     in_place});
            }
            return;
        }
        Change change{!rule.reference && tells_accounts_ ? ""
                      : is_partial                       ? "partial"
                                                         : "file",
                      path, "created"};
        if (now.exists()) {
            const std::string more =
                now.type == Type::file ? describe_attributes(now, after) : "was a link";
            change.detail = more.empty() ? "content" : "content, " + more;
        }
        const auto baseline = baselines_.find(path);
        const bool is_known =
            rule.reference && now.type == Type::file && baseline != baselines_.end();
        change.local_edit = is_known && baseline->second.text != mark_of(now.content);
        const bool is_stale = change.local_edit && baseline->second.text != mark_of(*text);
        after.content = std::move(*text);
        plan_folder(parent_folder(path));
        add({change, path, now, after, false, is_stale});
    }

    /// Plans a folder that is missing, and those above it.
    void plan_folder(const std::string& path) {
        if (tree_.folders().find(path) || coming_.contains(path)) {
            return;
        }
        if (const Item now = tree_.look(path, Depth::status); now.exists()) {
            throw Error{fmt::format("{} is {}", path,
                                    now.type == Type::link
                                        ? "a link that leads to no directory below the root"
                                        : "not a directory")};
        }
        plan_folder(parent_folder(path));
        Item after{Type::folder, 0755, self_, own_group_};
        const auto rule = desired_.paths.find(path);
        if (rule != desired_.paths.end()) {
            apply_stated(rule->second, {}, after);
        }
        add({{rule == desired_.paths.end() ? "" : "directory", path, "created"}, path, {}, after});
    }

    void plan_attributes(const std::string& path, const PathRule& rule) {
        if (rule.kind == Kind::folder) {
            plan_folder(path);
        }
        const Item now = tree_.look(path, Depth::status);
        if (now.type == Type::link && (rule.mode || !rule.owner.empty() || !rule.group.empty())) {
            plan_.warnings.push_back(path +
                                     " is a symbolic link, so its owner and mode are left alone");
        } else if (now.exists() && now.type != Type::link) {
            Item after = now;
            apply_stated(rule, now, after);
            if (!now.has_attributes_of(after)) {
                add({{"permissions", path, describe_attributes(now, after)},
                     path,
                     now,
                     after,
                     true});
            }
        }
    }

    Item replaceable(const std::string& path) {
        Item now = tree_.look(path, Depth::content);
        if (now.type == Type::folder || now.type == Type::other) {
            throw Error{path + " is left alone: it is neither a plain file nor a link"};
        }
        return now;
    }

    void plan_removal(const std::string& path) {
        if (const Item now = replaceable(path); now.exists()) {
            add({{"delete", path, "removed"}, path, now, {}});
        }
    }

    void plan_link(const std::string& path, const PathRule& rule) {
        const Item now = replaceable(path);
        const std::string& target = rule.link_target;
        if (now.type == Type::link && now.content == target) {
            return;
        }
        const std::string parent = parent_folder(path);
        const std::string whole = target.starts_with('/') ? target : path_in(parent, target);
        const auto is_coming = [&](const std::string& place) {
            return coming_.contains(
                without_trailing_slashes(std::filesystem::path{place}.lexically_normal()));
        };
        const auto reached = tree_.folders().follow(whole, true);
        const FolderPtr folder = tree_.folders().find(parent);
        if (!folder && !is_coming(parent)) {
            plan_.warnings.push_back(
                fmt::format("the link {} is skipped: {} is missing", path, parent));
        } else if (!reached && !is_coming(whole)) {
            plan_.warnings.push_back(
                fmt::format("the link {} is skipped: {} is missing", path, target));
        } else if (folder && reached == path_in(folder->path, last_part(path))) {
            throw Error{path + " is left alone: the link would lead to itself"};
        } else {
            add({{"link", path, "-> " + target},
                 path,
                 now,
                 {Type::link, 0777, self_, own_group_, target}});
        }
    }

    void add(Edit edit) {
        if (edit.in_place) {
            edit.before.content.clear();
        }
        if (edit.after.exists()) {
            coming_.insert(edit.path);
        }
        plan_.edits.push_back(std::move(edit));
    }

    const Desired& desired_;
    Tree& tree_;
    const Baselines& baselines_;
    const PathFilter& filter_;
    Reporter& report_;
    const uid_t self_ = ::geteuid();
    const gid_t own_group_ = ::getegid();
    FilePlan plan_;
    bool accounts_failed_ = false;
    /// Whether changes are told by user and group, and not by file.
    bool tells_accounts_ = false;
    std::map<std::string, std::string> account_texts_;
    std::map<std::pair<std::string, bool>, std::optional<uid_t>> ids_;
    std::map<std::string, const PathRule*> links_;
    /// For those reached through a link, the name in the configuration.
    std::map<std::string, std::string> real_paths_;
    std::set<std::string> coming_;
};

}  // namespace

bool PathFilter::admits(const std::string& path) const {
    return !except.contains(path) &&
           (only.empty() || std::any_of(only.begin(), only.end(), [&](const std::string& top) {
                return is_at_or_below(path, top);
            }));
}

void require_managed(const Desired& desired, const Words& paths) {
    for (const std::string& path : paths) {
        const auto is_within = [&](const std::string& managed) {
            return is_at_or_below(managed, path);
        };
        if (std::none_of(desired.paths.begin(), desired.paths.end(),
                         [&](const auto& rule) { return is_within(rule.first); }) &&
            ((desired.users.empty() && desired.groups.empty()) ||
             std::none_of(account_paths.begin(), account_paths.end(), is_within))) {
            throw UsageError{
                fmt::format("the configuration says nothing of {} for the node type {}", path,
                            desired.identity.type)};
        }
    }
}

FilePlan plan_files(const Desired& desired, Tree& tree, const Baselines& baselines,
                    const PathFilter& filter, Reporter& report) {
    return Planner{desired, tree, baselines, filter, report}.plan();
}

bool is_secret(const std::string& path, const PathRule& rule, const Item& before,
               const Item& after) {
    const auto is_private = [](const Item& item) {
        return item.type == Type::file && (item.mode & (S_IRGRP | S_IROTH)) == 0;
    };
    return rule.is_credential || is_known_secret(path) || is_private(before) || is_private(after);
}

}  // namespace cairn::sync
