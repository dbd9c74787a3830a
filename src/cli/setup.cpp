// SPDX-License-Identifier: GPL-2.0-or-later
// cairn setup: the lines that switch parts on.
#include <fmt/core.h>

#include "cli/command_line.hpp"
#include "cli/printing.hpp"
#include "cli/report.hpp"
#include "common/paths.hpp"
#include "setup/edits.hpp"
#include "setup/removal.hpp"
#include "setup/watch.hpp"

namespace {

using namespace cairn;
using namespace cairn::setup;

struct Arguments {
    Words parts;
    std::string pam_folder;
    bool remove = false, json = false;
};

bool is_installed(const Part& part) {
    return std::ranges::all_of(part.files, exists);
}

void print_json(const std::vector<Edit>& edits, const Words& steps) {
    Json list = Json::array();
    for (const Edit& edit : edits) {
        list.append(std::move(Json::object()
                                  .set("file", edit.file)
                                  .set("line", edit.line == 0 ? Json{} : Json{edit.line})
                                  .set("last_line", edit.line == 0 ? Json{} : Json{edit.last_line})
                                  .set("text", edit.text)
                                  .set("remark", text_or_null(edit.remark))));
    }
    cli::print_json(Json::object().set("lines", std::move(list)).set("steps", json_array(steps)));
}

int list_parts(const Site& site, bool json) {
    std::vector<cli::Row> rows{{"PART", "STATE", "WHAT"}};
    Json list = Json::array();
    for (const Part& part : all_parts()) {
        const std::string state = site.uses(part) ? "on" : is_installed(part) ? "off" : "absent";
        rows.push_back({part.name, state, part.summary});
        list.append(std::move(Json::object()
                                  .set("name", part.name)
                                  .set("state", state)
                                  .set("package", part.package)));
    }
    json ? cli::print_json(Json::object().set("parts", std::move(list))) : cli::print_table(rows);
    return 0;
}

int show_removal(const Site& site, const Arguments& given) {
    std::vector<Part> parts = given.parts.empty() ? all_parts() : std::vector<Part>{};
    for (const std::string& name : given.parts) {
        parts.push_back(parts_named({name}).front());
    }
    const std::vector<Edit> lines = lines_in_the_way(site, parts, given.parts.empty());
    if (given.json) {
        print_json(lines, {});
    }
    for (const Edit& edit : given.json ? std::vector<Edit>{} : lines) {
        fmt::print("{}:{}: {}{}\n", edit.file, edit.lines(), edit.text,
                   edit.remark.empty() ? "" : "  (" + edit.remark + ")");
    }
    if (!lines.empty()) {
        throw Error{"take these lines out, and restart Slurm's daemons, before the files go"};
    }
    return 0;
}

int show_setup(const Site& site, const Arguments& given) {
    std::vector<Need> needs;
    Words steps;
    for (const Part& part : parts_named(given.parts)) {
        if (!is_installed(part)) {
            throw Error{
                fmt::format("{} is not installed; it comes with {}", part.name, part.package)};
        }
        needs.insert(needs.end(), part.needs.begin(), part.needs.end());
        steps.insert(steps.end(), part.steps.begin(), part.steps.end());
    }
    for (const SlurmLine& line : site.missing_includes) {
        steps.push_back(
            fmt::format("{} includes {}, which is missing. Run this again once it is there.",
                        line.place(), line.value()));
    }
    std::vector<Edit> edits = edits_for(site, needs);
    steps.emplace_back(edits.empty() ? "The files have all lines. `cairn doctor` checks the rest."
                                     : "Give all nodes these files, restart slurmctld and the "
                                       "slurmds, and run `cairn doctor`.");
    std::ranges::stable_sort(edits, std::greater{}, &Edit::file);
    if (given.json) {
        print_json(edits, steps);
        return 0;
    }
    for (std::size_t at = 0; at < edits.size(); ++at) {
        const Edit& edit = edits[at];
        const std::string remark =
            edit.line == 0
                ? edit.remark
                : fmt::format("in place of line{} {}{}", edit.last_line > edit.line ? "s" : "",
                              edit.lines(), edit.remark.empty() ? "" : ", " + edit.remark);
        fmt::print("{}{}{}\n{}",
                   at > 0 && edits[at - 1].file == edit.file ? "" : "# " + edit.file + "\n",
                   edit.text, remark.empty() ? "" : "  # " + remark,
                   at + 1 < edits.size() && edits[at + 1].file == edit.file ? "" : "\n");
    }
    fmt::print("# {}\n", join(steps, "\n# "));
    return 0;
}

int show(const Arguments& given) {
    const Site site = Site::read(given.pam_folder);
    for (const std::string& why : site.unread_pam) {
        fmt::print(stderr, "cairn setup: passed over: {}\n", why);
    }
    if (!given.remove && !site.config_fault.empty()) {
        throw UsageError{site.config_fault};
    }
    return given.remove          ? show_removal(site, given)
           : given.parts.empty() ? list_parts(site, given.json)
                                 : show_setup(site, given);
}

}  // namespace

int main(int argc, char** argv) {
    Arguments given;
    return cli::run(
        argc, argv,
        {"cairn setup", "Print the lines that switch parts of Cairn on",
         "cairn setup\ncairn setup check sched\ncairn setup --remove sched"},
        [&](cli::Command& command) {
            command.words("parts", given.parts, "PART", "The parts; without one, list them")
                .flag("--remove", given.remove,
                      "Print the lines that must go before these parts, or all, can")
                .option("--pam-dir", given.pam_folder, "DIR", "The PAM services (/etc/pam.d)")
                .flag("--json", given.json, "Print JSON")
                .action([&] { return watched([&] { return show(given); }); });
        });
}
