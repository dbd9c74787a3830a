// SPDX-License-Identifier: GPL-2.0-or-later
#include "health/shell/site.hpp"

#include <dirent.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "common/file.hpp"
#include "common/isolation.hpp"
#include "common/text.hpp"
#include "common/trust.hpp"
#include "health/shell/shell.hpp"
#include "health/words.hpp"

namespace cairn::health {
namespace {

bool is_nhcs_own(std::string_view path) {
    const std::string_view name = path.substr(path.rfind('/') + 1);
    constexpr std::array topics{"cmd", "dmi", "file", "fs", "hw", "job", "moab", "net", "nv", "ps"};
    return name == "common.nhc" || name == "csc_nvidia_smi.nhc" ||
           std::any_of(topics.begin(), topics.end(), [&](const char* topic) {
               return name == fmt::format("lbnl_{}.nhc", topic) ||
                      name == fmt::format("ww_{}.nhc", topic);
           });
}

/// The scripts of a folder, in bash's order, or nothing if it is absent.
std::optional<Words> list_scripts(const std::string& folder) {
    const auto list = [&] {
        DIR* const entries = ::opendir(folder.c_str());
        if (entries == nullptr) {
            const int code = errno;
            return code == ENOENT ? Records{} : throw SystemError{"cannot list " + folder, code};
        }
        Records paths{folder};
        while (const dirent* const entry = ::readdir(entries)) {
            const std::string_view name = entry->d_name;
            if (name.ends_with(".nhc") && !name.starts_with('.')) {
                paths.push_back(fmt::format("{}/{}", folder, name));
            }
        }
        ::closedir(entries);
        std::sort(paths.begin(), paths.end());
        return paths;
    };
    const Records paths =
        lies_on_root(folder) ? list() : call_isolated("list " + folder, file_timeout, list);
    return paths.empty() ? std::nullopt : std::optional{Words(paths.begin() + 1, paths.end())};
}

std::string read_script(const std::string& path) {
    const auto read = [&] {
        require_trusted_file(absolute_path_of(path));
        std::string text = read_file(path, largest_file);
        if (text.find('\0') != text.npos || text.find("\r\n") != text.npos ||
            text.starts_with("\xEF\xBB\xBF")) {
            throw Error{path +
                        " has CRLF line ends, a byte order mark or a NUL byte, which bash "
                        "cannot read; save it as plain UTF-8 with LF"};
        }
        return text;
    };
    return *examine_in_time(path, read);
}

/// False if the line needs bash.
bool take_plain_line(std::string_view line, Scope& scope) {
    try {
        const Expansion expansion = expand(line, scope.variables);
        if (std::any_of(expansion.used.begin(), expansion.used.end(), is_bash_variable) ||
            (!expansion.words.empty() && !is_assignment(expansion.words))) {
            return false;
        }
        assign(expansion.words, scope);
        return true;
    } catch (const UsageError&) {
        return false;
    }
}

}  // namespace

Scope inherited_scope() {
    constexpr std::array reset_by_nhc{
        "CONFDIR",       "CONFFILE",         "DEBUG",   "EVAL_LINE",    "HELPERDIR",
        "HOSTNAME",      "INCDIR",           "LOGFILE", "MAX_SYS_UID",  "NAME",
        "NHC_CHECK_ALL", "NHC_CHECK_FORKED", "NHC_RM",  "OFFLINE_NODE", "ONLINE_NODE",
        "PATH",          "RESULTFILE",       "SILENT",  "SYSCONFIGDIR", "TIMEOUT",
        "VERBOSE"};
    Scope scope;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const auto name = assigned_name(*entry);
        if (name && !is_bash_variable(*name) &&
            std::find(reset_by_nhc.begin(), reset_by_nhc.end(), *name) == reset_by_nhc.end()) {
            scope.variables[*name] = *entry + name->size() + 1;
            scope.exported.insert(*name);
        }
    }
    return scope;
}

std::string usual_sysconfig(const std::string& name) {
    const bool red_hat =
        ::access("/etc/debian_version", F_OK) != 0 && ::access("/etc/sysconfig", F_OK) == 0;
    return (red_hat ? "/etc/sysconfig/" : "/etc/default/") + name;
}

std::string take_assignments(std::string_view text, const std::string& file, Scope& scope) {
    std::string code;
    bool is_code = false;
    for (const std::string_view line : split_lines(text, file)) {
        is_code = line.ends_with('\\') || !take_plain_line(line, scope) || is_code;
        (code += line) += '\n';
    }
    return is_code ? code : "";
}

void read_sysconfig(Site& site, bool must_exist) {
    try {
        const auto text = examine_in_time(site.sysconfig, [&] {
            auto found = must_exist ? read_file(site.sysconfig, largest_file)
                                    : read_file_if_present(site.sysconfig, largest_file);
            if (found) {
                require_trusted_file(absolute_path_of(site.sysconfig));
            }
            return found;
        });
        if (!text) {
            return;
        }
        Scope plain = site.scope;
        const std::string code = take_assignments(*text, site.sysconfig, plain);
        const bool is_code = !code.empty();
        if (is_code) {
            site.code = code;
            site.faults = find_syntax_errors({{{site.sysconfig}, code}});
        }
        if (!is_code || site.only_lint) {
            site.scope = plain;
        } else if (site.faults.empty()) {
            ask_shell("read " + site.sysconfig, {}, code, site.scope);
        }
    } catch (const Error& error) {
        site.faults.push_back({Location{site.sysconfig}, error.what()});
    }
}

Scripts read_scripts(const Words& folders) {
    Scripts scripts;
    for (const std::string& folder : folders) {
        if (auto files = list_scripts(folder)) {
            scripts.files = std::move(*files);
            break;
        }
    }
    for (const std::string& path : scripts.files) {
        if (!is_nhcs_own(path)) {
            scripts.texts.push_back({Location{path}, read_script(path)});
            for (const std::string& name : defined_functions(scripts.texts.back().text)) {
                scripts.functions.insert(name);
                scripts.overrides.insert(name);
            }
        }
    }
    return scripts;
}

void read_nhcs_own_scripts(Scripts& scripts) {
    for (const std::string& path : scripts.files) {
        if (is_nhcs_own(path)) {
            for (const std::string& name : defined_functions(read_script(path))) {
                scripts.functions.insert(name);
            }
        }
    }
}

}  // namespace cairn::health
