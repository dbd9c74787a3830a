// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/catalog/index.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <vector>

#include "common/error.hpp"
#include "modules/catalog/packing.hpp"

namespace cairn::modules {
namespace {

constexpr std::string_view format = "cairn-module-index 1\n";
constexpr std::size_t largest_index = std::size_t{256} << 20;
constexpr std::int64_t second = 1'000'000'000;

std::int64_t nanoseconds(const timespec& time) {
    return time.tv_sec * second + time.tv_nsec;
}

std::string checksum(std::string_view text) {
    return std::to_string(std::hash<std::string_view>{}(text));
}

/// Only the caller's own file: root must not take a user's word for what a tree holds.
std::string read_own(const std::string& path) {
    const UniqueFd file{::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    struct stat status {};
    if (!file || ::fstat(file.get(), &status) != 0 || status.st_uid != ::geteuid() ||
        !S_ISREG(status.st_mode) || static_cast<std::size_t>(status.st_size) > largest_index) {
        return "";
    }
    std::string text(static_cast<std::size_t>(status.st_size), '\0');
    return ::read(file.get(), text.data(), text.size()) == status.st_size ? std::move(text) : "";
}

/// Makes the folder, unless it would land in somebody else's: sudo may have kept their $HOME.
bool make_own_folder(const std::string& path) {
    struct stat status {};
    if (::stat(path.c_str(), &status) == 0) {
        return status.st_uid == ::geteuid() || (status.st_mode & S_ISVTX) != 0;
    }
    return errno == ENOENT && make_own_folder(parent_folder(path)) &&
           (::mkdir(path.c_str(), 0700) == 0 || errno == EEXIST);
}

}  // namespace

Index::Index(std::string root, std::string file)
    : root_{std::move(root)},
      file_{std::move(file)},
      folder_{::open(root_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)} {
    timespec now{};
    ::clock_gettime(CLOCK_REALTIME, &now);
    now_ = nanoseconds(now);
    std::string_view rest = texts_.emplace_back(folder_ ? read_own(file_) : "");
    if (!rest.starts_with(format)) {
        return;
    }
    rest.remove_prefix(format.size());
    if (const std::string_view sum = unpack(rest); sum != checksum(rest) || unpack(rest) != root_) {
        return;
    }
    while (!rest.empty()) {
        Slot& slot = entries_.emplace_back(Entry{unpack(rest)}).slot;
        unpack(rest).copy(reinterpret_cast<char*>(slot.stamp.data()), sizeof slot.stamp);
        slot.note = unpack(rest);
        slot.settled = true;
    }
}

Index::Entry& Index::entry(std::string_view name) {
    constexpr std::size_t look_ahead = 8;
    for (std::size_t step = 0; step < std::min(look_ahead, entries_.size()); ++step) {
        if (const std::size_t place = (next_ + step) % entries_.size();
            entries_[place].name == name) {
            next_ = place + 1;
            return entries_[place];
        }
    }
    for (; mapped_ < entries_.size(); ++mapped_) {
        places_.emplace(entries_[mapped_].name, mapped_);
    }
    const auto found = places_.find(name);
    next_ = 1 + (found == places_.end() ? entries_.size() : found->second);
    return found == places_.end() ? entries_.emplace_back(Entry{texts_.emplace_back(name)})
                                  : entries_[found->second];
}

Index::Slot& Index::slot(const std::string& path) {
    const char* const name = path.size() > root_.size() ? path.c_str() + root_.size() + 1 : ".";
    Entry& found = entry(name);
    Slot& slot = found.slot;
    if (!slot.checked) {
        found.turn = turns_++;
        struct stat status {};
        const bool exists = ::fstatat(folder_.get(), name, &status, 0) == 0;
        const std::array<std::int64_t, 4> stamp{static_cast<std::int64_t>(status.st_ino),
                                                status.st_size, nanoseconds(status.st_mtim),
                                                nanoseconds(status.st_ctim)};
        // Lustre and others keep whole seconds; the rest follow the kernel's tick.
        const std::int64_t tick = status.st_ctim.tv_nsec == 0 ? 2 * second : second / 20;
        slot = {stamp, stamp == slot.stamp ? slot.note : std::string_view{}, true,
                exists && stamp[3] + tick < now_};
    }
    return slot;
}

void Index::store(Slot& slot, std::string note) {
    if (slot.note != note) {
        slot.note = texts_.emplace_back(std::move(note));
        has_news_ = has_news_ || slot.settled;
    }
}

void Index::save(bool complete) const {
    if (!has_news_ || !make_own_folder(parent_folder(file_))) {
        return;
    }
    std::string body;
    pack(body, root_);
    std::vector<Entry> ordered(entries_.begin(), entries_.end());
    std::stable_sort(ordered.begin(), ordered.end(),
                     [](const Entry& a, const Entry& b) { return a.turn < b.turn; });
    for (const auto& [name, slot, turn] : ordered) {
        if (slot.settled && !slot.note.empty() && (slot.checked || !complete)) {
            pack(body, name);
            pack(body, {reinterpret_cast<const char*>(slot.stamp.data()), sizeof slot.stamp});
            pack(body, slot.note);
        }
    }
    std::string text{format};
    pack(text, checksum(body));
    try {
        write_file_atomically(file_, text + body, 0600);
    } catch (const Error&) {
        // A full or read-only home costs time, and nothing else.
        return;
    }
}

}  // namespace cairn::modules
