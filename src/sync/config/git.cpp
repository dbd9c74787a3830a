// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/config/git.hpp"

#include <filesystem>

#include "common/error.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"

namespace cairn::sync {
namespace {

std::string line_in(const std::string& file) {
    return std::string{trim(read_file_if_present(file).value_or(""))};
}

std::string seen_from(const std::string& folder, std::string_view path) {
    return path.starts_with('/') ? std::string{path} : path_in(folder, path);
}

std::string head_of(const std::string& repository) {
    std::string head = line_in(repository + "/HEAD");
    if (!head.starts_with("ref: ")) {
        return head;
    }
    const std::string name = head.substr(head.find(' ') + 1);
    const std::string shared = seen_from(repository, line_in(repository + "/commondir"));
    if (std::string loose = line_in(path_in(shared, name)); !loose.empty()) {
        return loose;
    }
    const std::string packed = line_in(shared + "/packed-refs");
    for (const std::string_view line : split(packed, '\n')) {
        if (line.ends_with(" " + name)) {
            return std::string{line.substr(0, line.find(' '))};
        }
    }
    return "";
}

}  // namespace

std::string git_commit(const std::string& folder) try {
    std::error_code ignored;
    for (std::string place = std::filesystem::canonical(folder, ignored); !place.empty();
         place = place == "/" ? "" : parent_folder(place)) {
        std::string repository = path_in(place, ".git");
        if (!exists(repository)) {
            continue;
        }
        if (!std::filesystem::is_directory(repository, ignored)) {
            const std::string pointer = line_in(repository);
            repository = seen_from(place, pointer.substr(pointer.find(' ') + 1));
        }
        const std::string commit = head_of(repository);
        return commit.find_first_not_of("0123456789abcdef") == std::string::npos ? commit : "";
    }
    return "";
} catch (const Error&) {
    return "";
}

}  // namespace cairn::sync
