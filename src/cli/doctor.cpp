// SPDX-License-Identifier: GPL-2.0-or-later
// cairn doctor: the faults of an installation, each with its remedy.
#include "setup/doctor.hpp"

#include <fmt/core.h>

#include "cli/command_line.hpp"
#include "cli/printing.hpp"
#include "cli/report.hpp"
#include "common/installation.hpp"
#include "setup/watch.hpp"

namespace {

using namespace cairn;
using setup::Finding;

int report(const std::string& pam_folder, bool json) {
    const auto findings = examine(setup::Site::read(pam_folder), installation().slurm_version);
    const bool is_well = std::ranges::count(findings, Finding::Level::fault, &Finding::level) == 0;
    Json list = Json::array();
    for (const Finding& finding : findings) {
        const char* const level =
            std::array{"ok", "warning", "fault"}.at(static_cast<std::size_t>(finding.level));
        list.append(std::move(Json::object()
                                  .set("area", finding.area)
                                  .set("level", level)
                                  .set("message", finding.message)
                                  .set("remedy", text_or_null(finding.remedy))));
        if (!json) {
            fmt::print("{:<8} {:<14} {}\n{}", level, finding.area, finding.message,
                       finding.remedy.empty()
                           ? ""
                           : fmt::format("{:24}To mend it, {}\n", "", finding.remedy));
        }
    }
    if (json) {
        cli::print_json(Json::object().set("ok", is_well).set("findings", std::move(list)));
    }
    return is_well ? 0 : cli::exit_failed;
}

}  // namespace

int main(int argc, char** argv) {
    std::string pam_folder;
    bool json = false;
    return cli::run(
        argc, argv,
        {"cairn doctor", "Check this installation, and say how to mend each fault", "cairn doctor"},
        [&](cli::Command& command) {
            command.option("--pam-dir", pam_folder, "DIR", "The PAM services (/etc/pam.d)")
                .flag("--json", json, "Print JSON")
                .action([&] { return setup::watched([&] { return report(pam_folder, json); }); });
        });
}
