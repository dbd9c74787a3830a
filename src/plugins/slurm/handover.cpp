// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugins/slurm/handover.hpp"

#include <unistd.h>

#include <cstdlib>
#include <set>
#include <utility>

#include "common/file.hpp"
#include "common/ini.hpp"
#include "plugins/slurm/slurm.hpp"

namespace cairn::slurm {
namespace {

constexpr std::string_view format = "cairn-handover 1\n";

std::string path_of(const std::string& name) {
    return std::string{slurm_conf.state_save_location} + "/cairn_handover_" + name;
}

/// The names that this process has handed over. A plugin that Slurm may unload meanwhile is linked
/// with -z nodelete. Only one thread of a plugin comes here at a time.
std::set<std::string>& own_names() {
    static auto* const names = new std::set<std::string>;
    return *names;
}

}  // namespace

bool is_successor() {
    return CAIRN_SLURM_24 && std::getenv("SLURMCTLD_RECONF") != nullptr;
}

bool hand_over(const std::string& name, const std::string& text) noexcept {
    if constexpr (!CAIRN_SLURM_24) {
        return true;
    }
    const int status = guarded("cairn", [&] {
        try {
            // cairn.conf may hold a password.
            write_file_atomically(path_of(name), std::string{format} + text, 0600);
            own_names().insert(name);
        } catch (const Error&) {
            ::unlink(path_of(name).c_str());
            throw;
        }
    });
    return status == SLURM_SUCCESS;
}

std::optional<std::string> handed_over(const std::string& name) {
    // The scheduler comes here without a lock, and Slurm 22.05 may be freeing StateSaveLocation.
    if constexpr (!CAIRN_SLURM_24) {
        return std::nullopt;
    }
    if (!is_successor() && !own_names().contains(name)) {
        ::unlink(path_of(name).c_str());
        return std::nullopt;
    }
    const auto text = read_file_if_present(path_of(name));
    return text && text->starts_with(format) ? std::optional{text->substr(format.size())}
                                             : std::nullopt;
}

void ConfigReader::read(const std::function<void(const Config&)>& use) {
    const std::string path = Config::default_path();
    const bool is_first = std::exchange(is_first_, false);
    try {
        const std::string text = read_file_if_present(path, largest_ini_file).value_or("");
        use(Config::parse(text, path));
        hand_over(name_, text);
    } catch (const Error&) {
        guarded("cairn: the former settings", [&] {
            if (const auto former = is_first ? handed_over(name_) : std::nullopt) {
                use(Config::parse(*former, path));
            }
        });
        throw;
    }
}

}  // namespace cairn::slurm
