// SPDX-License-Identifier: GPL-2.0-or-later
// cairn roll: the rolls that kickstarts and the distribution are made from.
#include <fmt/core.h>

#include <filesystem>

#include "cli/command_line.hpp"
#include "cli/printing.hpp"
#include "common/paths.hpp"
#include "provision/kickstart/rolls.hpp"
#include "provision/roll_shelf.hpp"

namespace {

using namespace cairn;
using namespace cairn::provision;
using inventory::Access;

struct Arguments {
    Words rolls;
    std::string name;
    bool enable = false, dry_run = false, json = false;

    [[nodiscard]] inventory::Inventory open(bool changes) const {
        return {inventory::Settings::read(Config::load(Config::default_path())),
                !changes  ? Access::read
                : dry_run ? Access::rehearse
                          : Access::write};
    }

    int tell(const char* what, const Words& names) const {
        json ? cli::print_json(Json::object().set(what, json_array(names)).set("dry_run", dry_run))
             : fmt::print("{}{} {}\n", dry_run ? "would have " : "", what, join(names, " "));
        return 0;
    }
};

int add(const Arguments& given) {
    if (!given.name.empty() && given.rolls.size() > 1) {
        throw UsageError{"--name goes with one roll"};
    }
    inventory::Inventory inventory = given.open(true);
    Words names;
    for (const bool is_rehearsal : {true, given.dry_run}) {
        names.clear();
        for (const std::string& source : given.rolls) {
            names.push_back(given.name.empty()
                                ? last_part(without_trailing_slashes(
                                      std::filesystem::absolute(source).lexically_normal()))
                                : given.name);
            add_roll(inventory, names.back(), source, is_rehearsal);
        }
    }
    if (given.enable && !given.dry_run) {
        enable_rolls(inventory, names, true, false);
    }
    return given.tell("added", names);
}

int list(const Arguments& given) {
    inventory::Inventory inventory = given.open(false);
    std::vector<cli::Row> rows{{"ROLL", "ENABLED", "NODES"}};
    Json rolls = Json::array();
    for (const ShelvedRoll& roll : shelved_rolls(inventory)) {
        const std::size_t nodes = Rolls{{roll.folder}, own_snippets()}.node_names().size();
        rows.push_back({roll.name, roll.is_enabled ? "yes" : "no", std::to_string(nodes)});
        rolls.append(std::move(Json::object()
                                   .set("name", roll.name)
                                   .set("enabled", roll.is_enabled)
                                   .set("nodes", nodes)
                                   .set("folder", roll.folder)));
    }
    given.json ? cli::print_json(Json::object().set("rolls", std::move(rolls)))
               : cli::print_table(rows);
    return 0;
}

void declare(cli::Command& root, Arguments& given) {
    const auto changing = [&](const cli::About& about, const char* value_name) {
        return root.subcommand(about)
            .words("rolls", given.rolls, value_name, "The rolls")
            .required()
            .flag("--dry-run", given.dry_run, "Only say what would change")
            .flag("--json", given.json, "Print JSON");
    };
    changing({"add", "Check and copy rolls, in place of any of their names",
              "cairn roll add --enable core base"},
             "DIR")
        .option("--name", given.name, "NAME", "Its name (the folder's)")
        .flag("--enable", given.enable, "Enable them too")
        .action([&] { return add(given); });
    for (const bool enables : {true, false}) {
        changing(enables ? cli::About{"enable", "Use rolls", "cairn roll enable hpc"}
                         : cli::About{"disable", "Stop using rolls", "cairn roll disable hpc"},
                 "NAME")
            .action([&given, enables] {
                inventory::Inventory inventory = given.open(true);
                enable_rolls(inventory, given.rolls, enables, given.dry_run);
                return given.tell(enables ? "enabled" : "disabled", given.rolls);
            });
    }
    changing({"remove", "Delete the copies of rolls", "cairn roll remove hpc"}, "NAME").action([&] {
        inventory::Inventory inventory = given.open(true);
        remove_rolls(inventory, given.rolls, given.dry_run);
        return given.tell("removed", given.rolls);
    });
    root.subcommand({"list", "List the rolls; a later one overrides an earlier", "cairn roll list"})
        .flag("--json", given.json, "Print JSON")
        .action([&] { return list(given); });
}

}  // namespace

int main(int argc, char** argv) {
    Arguments given;
    return cli::run(argc, argv,
                    {"cairn roll", "Keep the rolls that nodes are installed from",
                     "cairn roll add --enable base\ncairn roll list"},
                    [&](cli::Command& root) { declare(root, given); });
}
