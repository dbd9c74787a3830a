// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/usage/reader.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <map>
#include <set>

#include "common/account.hpp"
#include "common/error.hpp"
#include "common/file.hpp"
#include "common/gzip.hpp"
#include "common/text.hpp"
#include "modules/usage/sinks.hpp"

namespace cairn::modules {
namespace {

constexpr std::size_t longest_line = 65536;
constexpr off_t largest_spool_file = off_t{1} << 30;

/// Fills a buffer, and returns how much it put there: 0 at the end. Throws an Error.
using Source = std::function<std::size_t(std::string&)>;

/// A line that is too long keeps its end, where an entry would be.
void for_each_line(const Source& source, const std::function<void(std::string_view)>& on_line) {
    std::string buffer(longest_line, '\0');
    std::string pending;
    while (const std::size_t count = source(buffer)) {
        pending.append(buffer, 0, count);
        std::size_t start = 0;
        for (auto end = pending.find('\n'); end != pending.npos; end = pending.find('\n', start)) {
            on_line(std::string_view{pending}.substr(start, end - start));
            start = end + 1;
        }
        pending.erase(0, std::max(start, pending.size() - std::min(pending.size(), longest_line)));
    }
    on_line(pending);
}

/// `owner` is given for a file of the spool, which holds nothing but entries.
void read_entries(const Source& source, const std::string& name,
                  const std::optional<std::string>& owner, const UsageHandlers& handlers) {
    std::uint64_t number = 0;
    const auto on_line = [&](std::string_view line) {
        ++number;
        try {
            if (auto entry = parse_entry(line)) {
                entry->user = owner.value_or(entry->user);
                handlers.on_entry(*entry);
            } else if (owner && !trim(line).empty()) {
                throw Error{"this is no entry"};
            }
        } catch (const Error& error) {
            handlers.on_fault(fmt::format("{}:{}: {}", name, number, error.what()));
        }
    };
    for_each_line(source, on_line);
}

class SpoolReader {
  public:
    SpoolReader(std::int64_t since, const UsageHandlers& handlers)
        : since_{since}, handlers_{handlers} {}

    /// Any user may have put anything at `path`. `name` is fit for a message.
    void read(const std::string& path, const std::string& name) {
        struct stat status {};
        if (::lstat(path.c_str(), &status) == 0 && status.st_mtime < since_) {
            return;
        }
        const UniqueFd file{
            check_system(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC),
                         "cannot open", name)};
        check_system(::fstat(file.get(), &status), "cannot read", name);
        if (!S_ISREG(status.st_mode) || status.st_size > largest_spool_file) {
            throw Error{name + ": not a plain file of at most 1 GiB"};
        }
        if (status.st_nlink > 1 && !linked_.insert(status.st_ino).second) {
            return;
        }
        auto [owner, is_new] = owners_.try_emplace(status.st_uid);
        if (is_new) {
            owner->second = user_label(status.st_uid);
        }
        // What is appended meanwhile stays unread, or this might never end.
        auto left = static_cast<std::size_t>(status.st_size);
        const auto source = [&](std::string& buffer) {
            const auto count = static_cast<std::size_t>(
                check_system(::read(file.get(), buffer.data(), std::min(left, buffer.size())),
                             "cannot read", name));
            left -= count;
            return count;
        };
        read_entries(source, name, owner->second, handlers_);
    }

  private:
    std::int64_t since_;
    const UsageHandlers& handlers_;
    std::map<uid_t, std::string> owners_;
    std::set<ino_t> linked_;
};

}  // namespace

void read_spool(const std::string& folder, std::int64_t since, const UsageHandlers& handlers) {
    namespace fs = std::filesystem;
    std::error_code failure;
    const fs::directory_iterator listing{folder, failure};
    if (failure) {
        throw SystemError{"cannot read the spool " + folder, failure.value()};
    }
    const fs::perms mode = fs::status(folder).permissions();
    if ((mode & (fs::perms::others_write | fs::perms::sticky_bit)) == fs::perms::others_write) {
        handlers.on_fault(folder + ": users can remove each other's files; give it the mode 1733");
    }
    SpoolReader reader{since, handlers};
    for (const auto& item : std::set<fs::path>{fs::begin(listing), fs::end(listing)}) {
        try {
            if (item.extension() == spool_suffix) {
                reader.read(item,
                            fmt::format("{}/{}", folder, printable(item.filename().string())));
            }
        } catch (const Error& error) {
            handlers.on_fault(error.what());
        }
    }
}

void read_log(const std::string& path, const UsageHandlers& handlers) {
    GzipReader file{path};
    const auto source = [&](std::string& buffer) { return file.read(buffer); };
    try {
        read_entries(source, path, std::nullopt, handlers);
    } catch (const Error& error) {
        handlers.on_fault(error.what());
    }
}

}  // namespace cairn::modules
