// SPDX-License-Identifier: GPL-2.0-or-later
#include "health/job_output.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "common/account.hpp"
#include "common/error.hpp"
#include "common/file.hpp"
#include "common/installation.hpp"
#include "common/isolation.hpp"
#include "common/text.hpp"

namespace cairn::health {
namespace {

/// The sticky bit means nothing on a file, so it can say who made this one.
constexpr mode_t made_by_prolog = S_ISVTX | S_IRUSR | S_IWUSR;

std::optional<std::string> expand(char letter, std::size_t width, const BatchJob& job) {
    constexpr std::uint32_t no_value = 0xfffffffe;
    const auto number = [&](std::uint32_t value) {
        return fmt::format("{:0{}}", value, std::max<std::size_t>(width, 1));
    };
    switch (letter) {
        case 'a':
            return number(job.array_task.value_or(no_value));
        case 'A':
            return number(job.array_task ? job.array_id : job.id);
        case 'b':
            return installation().slurm_version < "24.11"
                       ? std::nullopt
                       : std::optional{number(job.array_task.value_or(no_value) % 10)};
        case 'j':
        case 'J':
            return number(job.id);
        case 'n':
        case 't':
            return number(0);
        case 'N':
            return job.batch_host;
        case 's':
            return "batch";
        case 'u':
            return job.user_name;
        case 'x':
            return job.name;
        default:
            return std::nullopt;
    }
}

std::string expand_pattern(std::string_view pattern, const BatchJob& job) {
    constexpr std::size_t widest = 10;
    std::string name;
    while (!pattern.empty()) {
        const auto end = std::min(pattern.find_first_not_of("0123456789", 1), pattern.size());
        if (pattern.front() != '%' || pattern.starts_with("%%")) {
            name += pattern.front();
            pattern.remove_prefix(pattern.starts_with("%%") ? 2 : 1);
            continue;
        }
        const auto width =
            end == 1 ? 0 : parse_integer<std::size_t>(pattern.substr(1, end - 1)).value_or(widest);
        const auto value = end < pattern.size() ? expand(pattern[end], std::min(width, widest), job)
                                                : std::nullopt;
        // Of an unknown pattern, Slurm keeps the letter and the one character before it.
        name += value.value_or(std::string{pattern[end - 1]});
        pattern.remove_prefix(value ? end + 1 : end);
    }
    return name;
}

std::string without_backslashes(std::string_view pattern) {
    std::string name;
    for (; !pattern.empty(); pattern.remove_prefix(pattern.starts_with("\\\\") ? 2 : 1)) {
        if (pattern.front() != '\\' || pattern.starts_with("\\\\")) {
            name += pattern.front();
        }
    }
    return name;
}

std::string read_end(int output, off_t size) {
    // The job's descriptor is for writing only.
    const UniqueFd file{
        ::open(fmt::format("/proc/self/fd/{}", output).c_str(), O_RDONLY | O_CLOEXEC)};
    const off_t length = std::min(size, static_cast<off_t>(default_read_limit));
    std::string text(static_cast<std::size_t>(length), '\0');
    const ssize_t count = ::pread(file.get(), text.data(), text.size(), size - length);
    text.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    return text;
}

}  // namespace

std::string output_path(const BatchJob& job) {
    std::string pattern = job.output_pattern;
    if (pattern.empty()) {
        pattern = job.array_task ? "slurm-%A_%a.out" : "slurm-%j.out";
    }
    // Slurm takes a bare number for the one task that gets any output.
    if (parse_integer<unsigned>(pattern).value_or(0) != 0) {
        return "/dev/null";
    }
    // A backslash anywhere turns the patterns off.
    const std::string name = pattern.find('\\') == std::string::npos ? expand_pattern(pattern, job)
                                                                     : without_backslashes(pattern);
    return pattern.starts_with('/') ? name : job.working_directory + "/" + name;
}

void append_as_user(const std::string& path, const std::string& text, uid_t user, gid_t group,
                    std::chrono::milliseconds timeout) {
    call_isolated("write to the job's output " + quote(path), timeout, [&] {
        become(user, group);
        struct stat status {};
        if (::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
            return Records{};
        }
        ::umask(0);
        const UniqueFd file{
            check_system(::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | O_NOCTTY,
                                made_by_prolog),
                         "it cannot be opened")};
        write_all(file.get(), text, "it");
        return Records{};
    });
}

void restore_reports(int output, const std::vector<std::string>& texts) {
    struct stat status {};
    check_system(::fstat(output, &status), "cannot examine the job's output");
    const bool is_file = S_ISREG(status.st_mode);
    if (is_file && (status.st_mode & ALLPERMS) == made_by_prolog) {
        const mode_t mask = ::umask(0);
        ::umask(mask);
        ::fchmod(output, DEFFILEMODE & ~mask);
    }
    const std::string present = is_file && !texts.empty() ? read_end(output, status.st_size) : "";
    for (const auto& text : texts) {
        if (present.find(text) == std::string::npos) {
            write_all(output, text, "the job's output");
        }
    }
}

}  // namespace cairn::health
