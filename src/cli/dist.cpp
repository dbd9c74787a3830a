// SPDX-License-Identifier: GPL-2.0-or-later
// cairn dist: one repository from the base system, its updates, the rolls and local RPMs.
#include <fmt/core.h>
#include <unistd.h>

#include "cli/command_line.hpp"
#include "cli/printing.hpp"
#include "common/paths.hpp"
#include "provision/distribution.hpp"
#include "provision/kickstart/kickstart.hpp"
#include "provision/roll_shelf.hpp"
#include "provision/server/settings.hpp"

namespace {

using namespace cairn;
using namespace cairn::provision;

struct Arguments {
    Words bases, updates, rolls, locals;
    std::string output;
    bool dry_run = false, json = false;
};

void print_result(const Arguments& given, const Distribution& distribution,
                  const std::string& output) {
    std::vector<cli::Row> rows{{"PACKAGE", "VERSION", "ARCH", "FROM"}};
    Json packages = Json::array();
    for (const Rpm& rpm : distribution.packages) {
        rows.push_back({rpm.name, rpm.full_version(), rpm.arch, rpm.path});
        packages.append(std::move(Json::object()
                                      .set("name", rpm.name)
                                      .set("version", rpm.full_version())
                                      .set("arch", rpm.arch)
                                      .set("from", rpm.path)));
    }
    if (given.json) {
        cli::print_json(Json::object()
                            .set("output", output)
                            .set("packages", std::move(packages))
                            .set("superseded", distribution.superseded)
                            .set("installer", !distribution.installer.empty())
                            .set("dry_run", given.dry_run));
        return;
    }
    if (given.dry_run) {
        cli::print_table(rows);
    }
    fmt::print("{} {} {} packages and {} installer; {} were superseded\n", output,
               given.dry_run ? "would have" : "has", distribution.packages.size(),
               distribution.installer.empty() ? "no" : "an", distribution.superseded);
}

int build(const Arguments& given) {
    const ServeSettings settings = ServeSettings::read(Config::load(Config::default_path()));
    Words rolls = given.rolls;
    if (rolls.empty()) {
        inventory::Inventory inventory{settings.cluster, inventory::Access::read};
        rolls = enabled_roll_folders(inventory);
    }
    Words further = given.updates;
    further.insert(further.end(), rolls.begin(), rolls.end());
    further.insert(further.end(), given.locals.begin(), given.locals.end());
    const Attributes usual = with_built_ins({{"appliance", ""}});
    const std::string output =
        given.output.empty()
            ? fmt::format("{}/{}/{}", settings.files, usual.at("distribution"), usual.at("arch"))
            : without_trailing_slashes(std::filesystem::absolute(given.output).lexically_normal());
    check_output(output);
    const bool is_terminal = ::isatty(STDERR_FILENO) != 0;
    const Distribution distribution =
        plan_distribution(given.bases, further, [&](std::size_t done, std::size_t all) {
            if (is_terminal && (done % 100 == 0 || done == all)) {
                fmt::print(stderr, "\rread {} of {} RPMs{}", done, all, done == all ? "\n" : "");
            }
        });
    cli::print_warnings("cairn dist", distribution.warnings);
    if (!given.dry_run) {
        write_distribution(distribution, output);
    }
    print_result(given, distribution, output);
    return 0;
}

}  // namespace

int main(int argc, char** argv) {
    Arguments given;
    return cli::run(
        argc, argv,
        {"cairn dist", "Merge RPMs into one repository, where the newest version wins",
         "cairn dist --base /mnt/rocky9 --updates /srv/updates --local /srv/rpms"},
        [&](cli::Command& command) {
            command.option("--base", given.bases, "DIR", "The vendor's installation tree")
                .required()
                .option("--updates", given.updates, "DIR", "A folder of its updates")
                .option("--roll", given.rolls, "DIR", "A roll (the enabled ones)")
                .option("--local", given.locals, "DIR", "A folder of the site's own RPMs")
                .option("--output", given.output, "DIR",
                        "Where it goes (dist/ARCH among the served files)")
                .flag("--dry-run", given.dry_run, "Only list the packages that win")
                .flag("--json", given.json, "Print JSON")
                .action([&] { return build(given); });
        });
}
