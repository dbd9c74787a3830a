// SPDX-License-Identifier: GPL-2.0-or-later
// Questions to the file system that have "no" for an answer, and never fail.
#pragma once

#include <string>
#include <vector>

namespace cairn::modules {

/// Anything but a folder, through links.
bool is_file(const std::string& path);
bool is_folder(const std::string& path);

/// Sorted, without "." and "..".
std::vector<std::string> names_in_folder(const std::string& path);

/// Empty if there is no such file.
std::string real_path(const std::string& path);

/// A script without its byte order mark, and with plain line ends. Throws a ConfigError that names
/// `file` if it is UTF-16.
std::string plain_script(std::string text, const std::string& file);

}  // namespace cairn::modules
