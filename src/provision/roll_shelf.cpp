// SPDX-License-Identifier: GPL-2.0-or-later
#include "provision/roll_shelf.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "common/installation.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"
#include "provision/kickstart/rolls.hpp"
#include "provision/tree_swap.hpp"

namespace cairn::provision {
namespace {

namespace fs = std::filesystem;
using inventory::Inventory;
using inventory::Transaction;

void require_found(int changes, const std::string& name) {
    if (changes == 0) {
        throw UsageError{"there is no roll " + quote(name) + "; `cairn roll list` shows them"};
    }
}

void read_whole(const std::string& source) {
    Rolls rolls{{source}, own_snippets()};
    rolls.read_all();
    for (const std::string& graph : list_folder(path_in(source, "graphs"))) {
        if (fs::is_directory(fs::path{source} / "graphs" / graph)) {
            rolls.graph(graph);
        }
    }
}

}  // namespace

std::string own_snippets() {
    return installation().data + "/snippets";
}

std::vector<ShelvedRoll> shelved_rolls(Inventory& inventory) {
    std::vector<ShelvedRoll> rolls;
    for (auto rows =
             inventory.database().select("SELECT name, enabled FROM rolls ORDER BY position");
         rows.next();) {
        rolls.push_back(
            {rows.text(0), rows.number(1) != 0, inventory.settings() / ("rolls/" + rows.text(0))});
    }
    return rolls;
}

Words enabled_roll_folders(Inventory& inventory) {
    Words folders;
    for (const ShelvedRoll& roll : shelved_rolls(inventory)) {
        if (roll.is_enabled) {
            folders.push_back(roll.folder);
        }
    }
    return folders;
}

void add_roll(Inventory& inventory, const std::string& name, const std::string& source,
              bool dry_run) {
    read_whole(source);
    const std::string shelf = inventory.settings() / "rolls";
    const std::string target =
        path_in(shelf, inventory::checked_label(name, "a roll's name (see --name)"));
    if (dry_run) {
        return;
    }
    // Node files may hold passwords' hashes, and <eval> runs as root.
    make_folders(shelf, 0700);
    const WorkFolder work{shelf + "/.add."};
    const fs::path fresh = path_in(work.path(), name);
    fs::create_directory(fresh);
    for (const char* const part :
         {"nodes", "site-nodes", "graphs", "include", "snippets", "RPMS"}) {
        if (const fs::path from = fs::path{source} / part; fs::exists(from)) {
            fs::copy(from, fresh / part, fs::copy_options::recursive);
        }
    }
    check_system(::syncfs(open_file(shelf, O_RDONLY).get()), "cannot write", target);
    swap_into_place(fresh, target);
    Transaction transaction{inventory.database()};
    inventory.database().run("INSERT OR IGNORE INTO rolls (name, enabled) VALUES (?, 0)", name);
    transaction.commit();
}

void enable_rolls(Inventory& inventory, const Words& names, bool is_enabled, bool dry_run) {
    Transaction transaction{inventory.database()};
    for (const std::string& name : names) {
        require_found(inventory.database().run("UPDATE rolls SET enabled = ? WHERE name = ?",
                                               is_enabled ? 1 : 0, name),
                      name);
    }
    if (!dry_run) {
        transaction.commit();
    }
}

void remove_rolls(Inventory& inventory, const Words& names, bool dry_run) {
    Transaction transaction{inventory.database()};
    for (const std::string& name : names) {
        require_found(inventory.database().run("DELETE FROM rolls WHERE name = ?", name), name);
    }
    if (!dry_run) {
        transaction.commit();
        for (const std::string& name : names) {
            remove_tree(inventory.settings() / ("rolls/" + name));
        }
    }
}

}  // namespace cairn::provision
