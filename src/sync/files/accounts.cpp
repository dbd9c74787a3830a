// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/files/accounts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <list>

#include "common/text.hpp"

namespace cairn::sync {
namespace {

constexpr std::size_t secret_field = 1;
constexpr std::size_t id_field = 2;
/// A user's group in passwd, and a group's members in group and gshadow.
constexpr std::size_t group_field = 3;

class Table {
  public:
    Table(const std::optional<std::string>& text, std::size_t width) : text_{text}, width_{width} {
        if (!text) {
            return;
        }
        for (const std::string_view line : split(*text, '\n')) {
            const auto fields = split(line, ':');
            rows.emplace_back(fields.begin(), fields.end());
        }
        if (rows.back() == Words{""}) {
            rows.pop_back();
        }
        original_ = rows;
    }

    [[nodiscard]] bool exists() const { return text_.has_value(); }

    Words* find(const std::string& value, std::size_t field = 0) {
        const auto row = std::find_if(rows.begin(), rows.end(), [&](const Words& one) {
            return one.size() > field && one[field] == value;
        });
        if (row == rows.end()) {
            return nullptr;
        }
        row->resize(std::max(row->size(), width_));
        return &*row;
    }

    /// Before the lines that bring in NIS.
    Words* add(Words row) {
        row.resize(width_);
        const auto place = std::find_if(rows.begin(), rows.end(), [](const Words& one) {
            return one.front().starts_with('+') || one.front().starts_with('-');
        });
        return &*rows.insert(place, std::move(row));
    }

    bool remove(const std::string& name) {
        return rows.remove_if([&](const Words& row) { return row.front() == name; }) > 0;
    }

    [[nodiscard]] std::optional<std::string> text() const {
        if (rows == original_) {
            return text_;
        }
        std::string text;
        for (const Words& row : rows) {
            text += join(row, ":") + '\n';
        }
        return text;
    }

    std::list<Words> rows;

  private:
    std::optional<std::string> text_;
    std::size_t width_;
    std::list<Words> original_;
};

Words names_in(std::string_view list) {
    const auto names = split(list, ',');
    return list.empty() ? Words{} : Words{names.begin(), names.end()};
}

std::string field_of(const Account& account, const std::string& key,
                     const std::string& otherwise = "") {
    const auto found = account.fields.find(key);
    return found == account.fields.end() ? otherwise : found->second;
}

class Editor {
  public:
    Editor(const AccountTexts& texts, const std::vector<Account>& users)
        : group_{texts[0], 4},
          gshadow_{texts[1], 4},
          shadow_{texts[2], 9},
          passwd_{texts[3], 7},
          users_{users} {}

    [[nodiscard]] AccountTexts texts() const {
        return {group_.text(), gshadow_.text(), shadow_.text(), passwd_.text()};
    }

    /// Returns what it changed. If it throws, it has changed nothing.
    Words edit(const Account& account, bool is_user) {
        changed_.clear();
        if (is_user) {
            account.remove ? remove_user(account) : set_user(account);
        } else {
            account.remove ? remove_group(account) : set_group(account);
        }
        return changed_;
    }

  private:
    void set(std::string& field, const std::string& value, const char* what) {
        if (field != value) {
            field = value;
            note(what);
        }
    }

    void note(const char* what) {
        if (std::count(changed_.begin(), changed_.end(), what) == 0) {
            changed_.emplace_back(what);
        }
    }

    static std::string free_id(Table& table, const Account& account, const char* key) {
        const Words* const own = table.find(account.name);
        std::string id = field_of(account, key, own == nullptr ? "" : (*own)[id_field]);
        if (id.empty()) {
            throw ConfigError{account.where,
                              fmt::format("{} is new, and so needs {}=", account.name, key)};
        }
        if (const Words* const holder = table.find(id, id_field);
            holder != nullptr && (own == nullptr || (*own)[id_field] != id)) {
            throw ConfigError{account.where, fmt::format("{}: the {} {} belongs to {}",
                                                         account.name, key, id, holder->front())};
        }
        return id;
    }

    void set_group(const Account& account) {
        const std::string id = free_id(group_, account, "gid");
        Words* row = group_.find(account.name);
        if (row == nullptr) {
            row = group_.add({account.name, "x", id});
            note("added");
        }
        set((*row)[id_field], id, "gid");
        Words* hidden = gshadow_.find(account.name);
        if (hidden == nullptr && gshadow_.exists()) {
            hidden = gshadow_.add({account.name, "!", "", (*row)[group_field]});
            note("gshadow");
        }
        if (!account.fields.contains("members")) {
            return;
        }
        Words members = names_in(field_of(account, "members"));
        for (const Account& user : users_) {
            const Words groups = names_in(field_of(user, "groups"));
            if (user.remove) {
                std::erase(members, user.name);
            } else if (std::count(groups.begin(), groups.end(), account.name) > 0 &&
                       std::count(members.begin(), members.end(), user.name) == 0) {
                members.push_back(user.name);
            }
        }
        for (Words* const listed : {row, hidden}) {
            if (listed != nullptr) {
                set((*listed)[group_field], join(members, ","), "members");
            }
        }
    }

    void remove_group(const Account& account) {
        if (const Words* const row = group_.find(account.name)) {
            if (const Words* const user = passwd_.find((*row)[id_field], group_field)) {
                throw ConfigError{account.where, fmt::format("{} is still the group of {}",
                                                             account.name, user->front())};
            }
        }
        for (Table* const table : {&group_, &gshadow_}) {
            if (table->remove(account.name)) {
                note("removed");
            }
        }
    }

    const Words& known_group(const Account& user, const std::string& name) {
        const Words* const row = group_.find(name);
        if (row == nullptr) {
            throw ConfigError{user.where, fmt::format("{}: there is no group {}", user.name, name)};
        }
        return *row;
    }

    void set_member(Words& row, const std::string& user, bool belongs) {
        Words members = names_in(row[group_field]);
        if (!belongs) {
            std::erase(members, user);
        } else if (std::count(members.begin(), members.end(), user) == 0) {
            members.push_back(user);
        }
        set(row[group_field], join(members, ","), "groups");
    }

    void set_user(const Account& account) {
        const std::string id = free_id(passwd_, account, "uid");
        Words* row = passwd_.find(account.name);
        std::string gid =
            field_of(account, "gid", row == nullptr ? account.name : (*row)[group_field]);
        gid = parse_integer<gid_t>(gid) ? gid : known_group(account, gid)[id_field];
        const Words groups = names_in(field_of(account, "groups"));
        for (const std::string& name : groups) {
            known_group(account, name);
        }
        if (row == nullptr) {
            row = passwd_.add({account.name, "x", id, gid, "", "/nonexistent", "/sbin/nologin"});
            note("added");
        }
        set((*row)[id_field], id, "uid");
        set((*row)[group_field], gid, "gid");
        for (std::size_t field = group_field + 1;
             const char* const key : {"comment", "home", "shell"}) {
            set((*row)[field], field_of(account, key, (*row)[field]), key);
            ++field;
        }
        if (account.fields.contains("password")) {
            set((*row)[secret_field], "x", "password");
        }
        if ((*row)[secret_field] == "x") {
            Words* hidden = shadow_.find(account.name);
            hidden = hidden != nullptr ? hidden : shadow_.add({account.name});
            const std::string& old = (*hidden)[secret_field];
            set((*hidden)[secret_field], field_of(account, "password", old.empty() ? "*" : old),
                "password");
        }
        for (const std::string& name : groups) {
            for (Words* const listed : {group_.find(name), gshadow_.find(name)}) {
                if (listed != nullptr) {
                    set_member(*listed, account.name, true);
                }
            }
        }
    }

    void remove_user(const Account& account) {
        for (Table* const table : {&passwd_, &shadow_}) {
            if (table->remove(account.name)) {
                note("removed");
            }
        }
        for (Table* const table : {&group_, &gshadow_}) {
            for (Words& row : table->rows) {
                if (row.size() > group_field) {
                    set_member(row, account.name, false);
                }
            }
        }
    }

    Table group_;
    Table gshadow_;
    Table shadow_;
    Table passwd_;
    const std::vector<Account>& users_;
    Words changed_;
};

}  // namespace

AccountEdits edit_accounts(const AccountTexts& texts, const std::vector<Account>& users,
                           const std::vector<Account>& groups) {
    Editor editor{texts, users};
    AccountEdits edits;
    std::set<std::pair<bool, std::string>> changed;
    bool any = true;
    const auto edit_one = [&](const Account& account, bool is_user) {
        try {
            const Words what = editor.edit(account, is_user);
            any = any || !what.empty();
            if (!what.empty() && changed.emplace(is_user, account.name).second) {
                const bool says_all = what.front() == "added" || what.front() == "removed";
                edits.changes.push_back({is_user ? "user" : "group", account.name,
                                         says_all ? what.front() : join(what, ", ")});
            }
        } catch (const ConfigError& error) {
            edits.problems.emplace_back(error.what());
        }
    };
    // One account may give up the id that another waits for, or be a group's last user.
    for (std::size_t pass = 0; any && pass <= users.size() + groups.size(); ++pass) {
        any = false;
        edits.problems.clear();
        for (const auto& [are_users, removals] :
             {std::pair{true, true}, {false, true}, {false, false}, {true, false}}) {
            for (const Account& account : are_users ? users : groups) {
                if (account.remove == removals) {
                    edit_one(account, are_users);
                }
            }
        }
    }
    edits.texts = editor.texts();
    return edits;
}

std::optional<uid_t> id_in(std::string_view text, std::string_view name) {
    for (const std::string_view line : split(text, '\n')) {
        if (line.starts_with(name)) {
            if (const auto fields = split(line, ':');
                fields.size() > id_field && fields[0] == name) {
                return parse_integer<uid_t>(fields[id_field]);
            }
        }
    }
    return std::nullopt;
}

}  // namespace cairn::sync
