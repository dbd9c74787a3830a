// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/files.hpp"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <memory>

#include "common/text.hpp"

namespace cairn::modules {

bool is_file(const std::string& path) {
    struct stat status {};
    return ::stat(path.c_str(), &status) == 0 && !S_ISDIR(status.st_mode);
}

bool is_folder(const std::string& path) {
    struct stat status {};
    return ::stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

std::vector<std::string> names_in_folder(const std::string& path) {
    const std::unique_ptr<DIR, int (*)(DIR*)> folder{::opendir(path.c_str()), ::closedir};
    std::vector<std::string> names;
    while (const dirent* entry = folder ? ::readdir(folder.get()) : nullptr) {
        if (const std::string_view name = entry->d_name; name != "." && name != "..") {
            names.emplace_back(name);
        }
    }
    std::sort(names.begin(), names.end());
    return names;
}

std::string real_path(const std::string& path) {
    std::array<char, PATH_MAX> buffer;
    return ::realpath(path.c_str(), buffer.data()) == nullptr ? "" : buffer.data();
}

std::string plain_script(std::string text, const std::string& file) {
    if (text.find('\r') == std::string::npos && text.find('\0') == std::string::npos &&
        !text.starts_with('\xef')) {
        return text;
    }
    std::string plain;
    for (const std::string_view line : split_lines(text, file)) {
        (plain += line) += '\n';
    }
    return plain;
}

}  // namespace cairn::modules
