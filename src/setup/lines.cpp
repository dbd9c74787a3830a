// SPDX-License-Identifier: GPL-2.0-or-later
#include "setup/lines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "chos/login_options.hpp"
#include "common/file.hpp"
#include "common/installation.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"
#include "setup/watch.hpp"

namespace cairn::setup {
namespace {

using Faults = std::vector<LineFault>;

/// The plugins take nothing from the environment, so each line must lead to the file by itself.
void check_conf_option(const Site& site, const SlurmLine& line, Faults& faults) {
    std::string path = installation().slurm_config + "/cairn.conf";
    for (const std::string_view word : split_words(line.text)) {
        path = word.starts_with("conf=") ? word.substr(5) : path;
    }
    const Awaiting step{path};
    if (std::error_code absent;
        exists(site.cairn_conf) && !std::filesystem::equivalent(path, site.cairn_conf, absent)) {
        faults.push_back(
            {fmt::format("{} reads {}, and not {}", line.place(), path, site.cairn_conf),
             fmt::format("end that line with conf={}", site.cairn_conf)});
    }
}

bool opens_sessions(const SlurmLine& line) {
    const std::string kind = to_lower(line.key());
    return kind.ends_with("session") ||
           (kind == "@include" && line.value().find("session") != std::string::npos);
}

void check_pam_line(const Site& site, const SlurmLine& line, Faults& faults) {
    const std::string own = installation().plugins + "/pam_chos.so";
    const auto words = split_words(line.text);
    const auto module = std::ranges::find_if(
        words, [](std::string_view word) { return word.find("pam_chos.so") != word.npos; });
    const auto fault = [&](const std::string& what, const std::string& remedy) {
        faults.push_back({line.place() + ' ' + what, remedy});
    };
    if (!opens_sessions(line)) {
        fault("is no session line, and pam_chos serves only those", "begin it with session");
    }
    if (!module->starts_with('/') || !exists(std::string{*module})) {
        fault(fmt::format("names {}, which PAM will not find, so logins fail", *module),
              "write " + own);
    }
    try {
        chos::parse_login_options({module + 1, words.end()});
    } catch (const UsageError& error) {
        fault(std::string{"is refused: "} + error.what(), "mend the option");
    }
    if (const std::string control = to_lower(line.value());
        std::ranges::count(words, chos::deny_option) > 0 &&
        (control == "optional" || control == "sufficient")) {
        fault("cannot deny a login, since it is " + control, "make it required");
    }
    if (last_part(line.where.file).starts_with("common-")) {
        fault("serves su, sudo and cron too", "move it to the file of sshd or login");
    }
    if (read_file(line.where.file).find(line.text + '\r') != std::string::npos) {
        fault("ends in a carriage return, which PAM takes for text",
              "save the file with Unix line ends");
    }
    check_conf_option(site, line, faults);
}

/// Slurm parts the words of these files only at spaces, tabs and line feeds.
void check_plugstack_text(const std::string& file, Faults& faults) {
    const std::string text = read_file_if_present(file).value_or("");
    if (text.starts_with("\xEF\xBB\xBF")) {
        faults.push_back(
            {file + " begins with a byte order mark, so Slurm passes over its first line",
             "save it without one"});
    }
    for (int number = 0; const std::string_view line : split(text, '\n')) {
        ++number;
        if (line.find('\r') < line.find('#')) {
            faults.push_back({fmt::format("{}:{} has a carriage return, which Slurm takes for text",
                                          file, number),
                              "save the file with Unix line ends"});
            return;
        }
    }
}

}  // namespace

Faults plugstack_faults(const Site& site) {
    static const std::set<std::string> own{"spank_check.so", "spank_chos.so", "spank_chos_join.so",
                                           "spank_cray.so", "spank_modules.so"};
    Faults faults;
    for (const std::string& file :
         std::set(site.plugstack_files.begin(), site.plugstack_files.end())) {
        check_plugstack_text(file, faults);
    }
    std::set<std::string> seen;
    for (const SlurmLine& line : site.plugstack) {
        const std::string plugin = last_part(line.value());
        if (!own.contains(plugin)) {
            continue;
        }
        if (line.key() != "required" && line.key() != "optional") {
            faults.push_back({fmt::format("Slurm passes over {}, which begins with {}",
                                          line.place(), quote(line.key())),
                              "begin it with required"});
        }
        if (!seen.insert(plugin).second) {
            faults.push_back({fmt::format("{} loads {} a second time", line.place(), plugin),
                              "remove the line"});
        }
        if (plugin == "spank_chos.so" && seen.contains("spank_modules.so")) {
            faults.push_back({"modules would be loaded outside a job's OS environment",
                              fmt::format("move {} below spank_chos.so",
                                          site.spank("spank_modules.so")->place())});
        }
        // That one works without a file, and needs it only for its own section.
        if (plugin != "spank_modules.so" || site.config.has_section("modules")) {
            check_conf_option(site, line, faults);
        }
    }
    return faults;
}

Faults pam_faults(const Site& site) {
    Faults faults;
    for (const auto& service : site.pam) {
        const SlurmLine* ours = nullptr;
        for (const SlurmLine& line : service.second) {
            if (line.text.find("pam_chos.so") != std::string::npos) {
                ours = &line;
                check_pam_line(site, line, faults);
            } else if (ours != nullptr && opens_sessions(line)) {
                faults.push_back(
                    {"PAM modules after pam_chos would run inside the image",
                     fmt::format("move {} below the last session line", ours->place())});
                break;
            }
        }
    }
    return faults;
}

}  // namespace cairn::setup
