// SPDX-License-Identifier: GPL-2.0-or-later
// disk_bandwidth: times the writing and reading of one file, as IOzone's tests 0 and 1 do.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "common/arithmetic.hpp"
#include "common/error.hpp"
#include "common/file.hpp"
#include "common/text.hpp"
#include "health/cluster/modules.hpp"
#include "health/node.hpp"

namespace cairn::health {
namespace {

constexpr std::uint64_t page = 4096;
constexpr std::uint64_t mebibyte = std::uint64_t{1} << 20;
constexpr std::uint64_t largest_record = 1024 * mebibyte;

struct DiskTest {
    std::string folder = "/tmp";
    std::uint64_t size = 64 * mebibyte;
    std::uint64_t record = 0;
    bool times_writing = false;
    bool times_reading = false;
    int open_flags = 0;
    std::optional<double> least;
};

/// As IOzone reads it: in KiB, or with k, m or g.
std::uint64_t parse_size(const Option& option) {
    const std::string text = to_lower(option.value);
    const auto unit = text.empty() ? std::string::npos : std::string_view{"kmg"}.find(text.back());
    const bool has_unit = unit != std::string::npos;
    const auto count =
        parse_integer<std::uint32_t>(text.substr(0, text.size() - (has_unit ? 1 : 0)));
    if (!count || *count == 0) {
        throw UsageError{fmt::format("{}: {} is not a size such as 512k, 64m or 2g", option.name,
                                     quote(option.value))};
    }
    return std::uint64_t{*count} << (10 * (has_unit ? unit + 1 : 1));
}

void apply(const Option& option, DiskTest& test) {
    const auto& [name, value] = option;
    const auto require = [&](bool holds, std::string_view cause) {
        if (!holds) {
            throw UsageError{fmt::format("{} {}: {}", option.name, quote(option.value), cause)};
        }
    };
    if (name == "-s" || name == "-r") {
        (name == "-s" ? test.size : test.record) = parse_size(option);
    } else if (name == "-i") {
        require(value == "0" || value == "1", "the only tests are 0 (write) and 1 (read)");
        (value == "0" ? test.times_writing : test.times_reading) = true;
    } else if (name == "-I" || name == "-o") {
        test.open_flags |= name == "-I" ? O_DIRECT : O_SYNC;
    } else if (name == "-+") {
        require(value == "n", "of the options that start with -+, only -+n is supported");
    } else if (name == "--workdir") {
        require(value.starts_with('/'), "it is not an absolute path");
        test.folder = value;
    } else if (name == "--bandwidth") {
        test.least = parse_positive(value);
        require(test.least.has_value(), "it is not a number of MB/s above 0");
    } else {
        // -e, like -+n, asks for what always holds.
        require(name == "-e", "it compares nodes, so it belongs in Cluster Checker's XML");
    }
}

DiskTest read_disk_test(const Words& words) {
    const Arguments arguments =
        parse_arguments(words, "s:r:i:Ioe+:", {"--workdir=", "--bandwidth=", "--deviation="});
    if (!arguments.operands.empty()) {
        throw UsageError{"unexpected argument " + quote(arguments.operands.front())};
    }
    DiskTest test;
    for (const Option& option : arguments.options) {
        apply(option, test);
    }
    test.record = test.record == 0 ? std::min(mebibyte, test.size) : test.record;
    if (test.record > std::min(test.size, largest_record)) {
        throw UsageError{"the record (-r) is larger than the file (-s) or than 1g"};
    }
    if ((test.open_flags & O_DIRECT) != 0 && test.record % page != 0) {
        throw UsageError{"with -I, the record (-r) must be a multiple of 4k"};
    }
    if (!test.times_writing && !test.times_reading) {
        test.times_writing = test.times_reading = true;
    }
    return test;
}

/// A file without a name, so that nothing is left however the check ends.
UniqueFd make_nameless_file(const DiskTest& test) {
    std::string path = test.folder + "/.cairn-disk.XXXXXX";
    UniqueFd file{check_system(::mkostemp(path.data(), O_CLOEXEC | (test.open_flags & O_SYNC)),
                               "cannot make a file in", test.folder)};
    ::unlink(path.c_str());
    if ((test.open_flags & O_DIRECT) != 0) {
        check_system(::fcntl(file.get(), F_SETFL, O_DIRECT), "no direct I/O (-I) in", test.folder);
    }
    struct statvfs space {};
    check_system(::fstatvfs(file.get(), &space), "cannot ask for the space in", test.folder);
    if (space.f_bavail * space.f_frsize < test.size) {
        throw Error{fmt::format("{} has no room for {} KiB", test.folder, test.size / 1024)};
    }
    return file;
}

struct Speeds {
    std::optional<double> writing;
    std::optional<double> reading;

    [[nodiscard]] double lowest() const {
        return std::min(writing.value_or(HUGE_VAL), reading.value_or(HUGE_VAL));
    }
};

Speeds run_disk_test(const DiskTest& test, const Context& context) {
    context.expect_to_take(context.deadline().left());
    const UniqueFd file = make_nameless_file(test);
    const std::size_t room = divide_up(test.record, page) * page;
    const std::unique_ptr<char, decltype(&std::free)> buffer{
        static_cast<char*>(std::aligned_alloc(page, room)), std::free};
    check_system(buffer ? 0 : -1, "cannot allocate a record");
    // Data that a file system cannot compress.
    std::uint64_t word = 1;
    for (std::size_t at = 0; at < room; at += sizeof word) {
        word = word * 6364136223846793005U + 1442695040888963407U;
        std::memcpy(buffer.get() + at, &word, sizeof word);
    }

    std::uint64_t records = test.size / test.record;
    // A slow disk is measured on as much of the file as the time allows.
    const auto timed = [&](auto transfer, const char* action, bool flush) {
        const Deadline enough{context.deadline().left() / 4};
        const auto start = Deadline::Clock::now();
        std::uint64_t done = 0;
        while (done < records && (done == 0 || !enough.passed())) {
            const auto offset = static_cast<off_t>(done++ * test.record);
            const ssize_t count = transfer(file.get(), buffer.get(), test.record, offset);
            check_system(count < 0 ? -1 : 0, action, test.folder);
            if (static_cast<std::uint64_t>(count) != test.record) {
                throw Error{fmt::format("{} {}: a record was cut short", action, test.folder)};
            }
        }
        check_system(flush ? ::fdatasync(file.get()) : 0, action, test.folder);
        records = done;
        const std::chrono::duration<double> taken = Deadline::Clock::now() - start;
        return static_cast<double>(done * test.record) / 1e6 / taken.count();
    };
    Speeds speeds;
    const double writing = timed(::pwrite, "cannot write in", true);
    if (test.times_writing) {
        speeds.writing = writing;
    }
    if (test.times_reading) {
        ::posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED);
        speeds.reading = timed(::pread, "cannot read in", false);
    }
    return speeds;
}

}  // namespace

std::optional<double> parse_positive(std::string_view text) {
    double number = 0;
    const char* const end = text.data() + text.size();
    const auto [stop, status] = std::from_chars(text.data(), end, number);
    const bool valid = status == std::errc{} && stop == end && std::isfinite(number) && number > 0;
    return valid ? std::optional{number} : std::nullopt;
}

double measure_disk(const Words& words, const Context& context) {
    return run_disk_test(read_disk_test(words), context).lowest();
}

Check make_disk_bandwidth(const Words& words) {
    return [test = read_disk_test(words)](Node& node) -> Verdict {
        Speeds speeds;
        try {
            speeds = run_disk_test(test, node);
        } catch (const SystemError& error) {
            if (error.code() != EIO && error.code() != EROFS) {
                throw;
            }
            return {Status::failed, error.what()};
        }
        Words found;
        if (speeds.writing) {
            found.push_back(fmt::format("writes {:.1f} MB/s", *speeds.writing));
        }
        if (speeds.reading) {
            found.push_back(fmt::format("reads {:.1f} MB/s", *speeds.reading));
        }
        const std::string message = test.folder + " " + join(found, " and ");
        if (test.least && speeds.lowest() < *test.least) {
            return {Status::failed, fmt::format("{}, below the limit of {}", message, *test.least)};
        }
        return {Status::passed, message};
    };
}

}  // namespace cairn::health
