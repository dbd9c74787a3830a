// SPDX-License-Identifier: GPL-2.0-or-later
#include "chos/job_notes.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <filesystem>

#include "common/file.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"
#include "common/trust.hpp"

namespace cairn::chos {

namespace fs = std::filesystem;

JobNotes::JobNotes(const std::string& run_folder, uid_t user) : user_{user} {
    // The nodes of a sandbox share their files.
    utsname system{};
    check_system(::uname(&system), "cannot read the host's name");
    folder_ = fmt::format("{}/{}", run_folder, percent_encode(system.nodename, "/"));
}

std::string JobNotes::file(std::uint32_t job) const {
    return fmt::format("{}/{}.{}", folder_, user_, job);
}

void JobNotes::add(std::uint32_t job, const Choice& choice) const {
    make_folders(folder_);
    if (::geteuid() == 0) {
        trusted_path(folder_);
    }
    write_file_atomically(file(job), choice.encode() + "\n");
}

void JobNotes::remove(std::uint32_t job) const {
    if (::unlink(file(job).c_str()) != 0 && errno != ENOENT) {
        check_system(-1, "cannot remove", file(job));
    }
}

std::optional<Choice> JobNotes::of_job(std::uint32_t job) const {
    const auto text = read_file_if_present(file(job));
    return text ? std::optional{Choice::decode(trim(*text))} : std::nullopt;
}

std::optional<Choice> JobNotes::find(std::string_view cgroups) const {
    std::optional<std::tuple<bool, fs::file_time_type, std::uint32_t>> best;
    std::error_code gone;
    for (const auto& item : fs::directory_iterator{folder_, gone}) {
        const std::string name = item.path().filename();
        const auto parts = split(name, '.');
        const auto job = parse_integer<std::uint32_t>(parts.back());
        if (parts.size() == 2 && parse_integer<uid_t>(parts[0]) == user_ && job) {
            const bool adopted = cgroups.find(fmt::format("/job_{}/", *job)) != cgroups.npos;
            best = std::max(best,
                            std::optional{std::tuple{adopted, item.last_write_time(gone), *job}});
        }
    }
    return best ? of_job(std::get<2>(*best)) : std::nullopt;
}

}  // namespace cairn::chos
