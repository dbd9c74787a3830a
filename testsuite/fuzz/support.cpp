// SPDX-License-Identifier: GPL-2.0-or-later
#include "support.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "common/error.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"

namespace cairn::testing {

std::string as_file(Text text) {
    static const UniqueFd file{
        check_system(::memfd_create("input", MFD_CLOEXEC), "cannot make a file")};
    check_system(::ftruncate(file.get(), 0), "cannot empty the input");
    ::lseek(file.get(), 0, SEEK_SET);
    write_all(file.get(), text, "the input");
    return fmt::format("/proc/self/fd/{}", file.get());
}

std::string as_folder(const std::string& name, Text text) {
    static const ScratchFolder folder{"cairn-fuzz"};
    const std::string path = path_in(folder.path(), name);
    make_folders(parent_folder(path));
    write_all(open_file(path, O_WRONLY | O_CREAT | O_TRUNC, 0600).get(), text, path);
    return folder.path();
}

UniqueFd as_socket(Text text) {
    std::array<int, 2> ends{};
    check_system(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), "cannot make a socket");
    write_all(UniqueFd{ends[0]}.get(), text, "the input");
    return UniqueFd{ends[1]};
}

void try_each(std::initializer_list<std::function<void()>> parsers) {
    std::size_t refusals = 0;
    for (const auto& parse : parsers) {
        try {
            parse();
        } catch (const Error&) {
            if (++refusals == parsers.size()) {
                throw;
            }
        }
    }
}

std::string c_string(Text text) {
    return std::string{text.substr(0, text.find('\0'))};
}

std::vector<std::string> as_arguments(Text text) {
    const std::string line = c_string(text);
    const auto words = split(line, ' ');
    return {words.begin(), words.end()};
}

void require(bool holds) {
    if (!holds) {
        throw std::logic_error{"what was read is not as it must be"};
    }
}

}  // namespace cairn::testing
