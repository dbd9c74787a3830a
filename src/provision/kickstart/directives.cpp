// SPDX-License-Identifier: GPL-2.0-or-later
#include "provision/kickstart/directives.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/text.hpp"

namespace cairn::provision {
namespace {

using inventory::Words;

constexpr std::string_view current_commands =
    "authselect autopart bootc bootloader cdrom clearpart cmdline driverdisk eula fcoe firewall "
    "firstboot graphical group halt harddrive hmc ignoredisk iscsi iscsiname keyboard lang liveimg "
    "logging logvol mediacheck module mount network nfs ostreecontainer ostreesetup part partition "
    "poweroff raid rdp realm reboot repo reqpart rescue rhsm rootpw selinux services shutdown "
    "skipx "
    "snapshot sshkey sshpw syspurpose text timesource timezone updates url user vnc volgroup "
    "xconfig zerombr zfcp zipl";

/// With advice, where there is any.
const inventory::Attributes obsolete_commands{{"auth", "authselect has its place"},
                                              {"authconfig", "authselect has its place"},
                                              {"autostep", ""},
                                              {"btrfs", ""},
                                              {"device", ""},
                                              {"deviceprobe", ""},
                                              {"dmraid", ""},
                                              {"install", ""},
                                              {"interactive", ""},
                                              {"key", ""},
                                              {"langsupport", "lang --addsupport has its place"},
                                              {"lilocheck", ""},
                                              {"method", ""},
                                              {"monitor", ""},
                                              {"mouse", ""},
                                              {"multipath", ""},
                                              {"nvdimm", ""},
                                              {"upgrade", ""}};

/// Those with a `=` take a value.
const inventory::Attributes obsolete_options{
    {"bootloader", "--hvargs= --lba32 --linear --nolinear --upgrade --useLilo"},
    {"driverdisk", "--type="},
    {"firewall", "--high --medium --telnet"},
    {"harddrive", "--biospart="},
    {"ignoredisk", "--interactive"},
    {"logging", "--level="},
    {"logvol", "--bytes-per-inode="},
    {"part", "--active --bytes-per-inode= --end= --start="},
    {"partition", "--active --bytes-per-inode= --end= --start="},
    {"raid", "--bytes-per-inode="},
    {"repo", "--ignoregroups="},
    {"timezone", "--isUtc --nontp --ntpservers="},
    {"xconfig",
     "--card= --depth= --driver= --hsync= --monitor= --noprobe --resolution= --server= --videoram= "
     "--vsync="},
    {"zerombr", "yes"},
    {"zfcp", "--scsiid= --scsilun="}};

bool is_listed(std::string_view list, std::string_view word) {
    return std::ranges::count(split_words(list), word) > 0;
}

/// Splits as a shell would, but leaves the quotes in.
Words words_in(std::string_view text) {
    Words words{""};
    char open_quote = 0;
    for (const char letter : text) {
        if (open_quote == 0 && std::isspace(static_cast<unsigned char>(letter)) != 0) {
            words.emplace_back();
            continue;
        }
        if (!words.back().ends_with('\\') && (letter == '"' || letter == '\'')) {
            open_quote = open_quote == 0 ? letter : open_quote == letter ? '\0' : open_quote;
        }
        words.back() += letter;
    }
    std::erase(words, "");
    return words;
}

void write_command(const std::string& name, const Words& arguments, Directive& directive) {
    const auto old = obsolete_options.find(name);
    const std::string_view gone = old == obsolete_options.end() ? std::string_view{} : old->second;
    std::string line = name;
    std::string further;
    for (std::size_t at = 0; at < arguments.size(); ++at) {
        const std::string& word = arguments[at];
        const std::string option{split(word, '=').front()};
        const bool has_value = is_listed(gone, option + "=");
        if (!has_value && !is_listed(gone, option)) {
            line += " " + word;
            continue;
        }
        const std::string value = option != word ? word.substr(option.size() + 1)
                                  : has_value && at + 1 < arguments.size() ? arguments[++at]
                                                                           : "";
        std::string outcome = "is left out";
        if (option == "--isUtc") {
            line += " --utc";
            outcome = "becomes --utc";
        } else if (name == "timezone") {
            std::string servers = value;
            std::erase_if(servers, [](char letter) { return letter == '"' || letter == '\''; });
            for (const std::string_view server : split(servers, ',')) {
                further +=
                    fmt::format("timesource {}{}\n",
                                server.empty() ? "--ntp-disable" : "--ntp-server=", trim(server));
            }
            outcome = "becomes timesource";
        }
        directive.remarks.push_back(
            fmt::format("`{} {}` is obsolete, and {}", name, option, outcome));
    }
    directive.lines = line + '\n' + further;
}

}  // namespace

Directive modern_directive(const std::string& tag, std::string_view text) {
    Directive directive;
    std::string arguments;
    std::string inclusions;
    for (const std::string_view whole : split(text, '\n')) {
        const std::string_view line = trim(whole);
        if (line.starts_with("%include ")) {
            inclusions.append(line) += '\n';
        } else if (!line.starts_with('#')) {
            arguments.append(line) += ' ';
        }
    }
    if (const auto old = obsolete_commands.find(tag); old != obsolete_commands.end()) {
        directive.remarks.push_back(fmt::format("`{}` is obsolete, and is left out{}{}", tag,
                                                old->second.empty() ? "" : "; ", old->second));
    } else if (tag == "lilo") {
        directive.remarks.emplace_back("`lilo` is obsolete, and becomes bootloader");
        write_command("bootloader", words_in(arguments), directive);
    } else if (is_listed(current_commands, tag)) {
        write_command(tag, words_in(arguments), directive);
    } else {
        const auto known = split_words(current_commands);
        directive.remarks.push_back(fmt::format("`{}` is no kickstart command, and is left out{}",
                                                tag,
                                                did_you_mean(tag, {known.begin(), known.end()})));
    }
    directive.lines += inclusions;
    return directive;
}

}  // namespace cairn::provision
