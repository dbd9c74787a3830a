// SPDX-License-Identifier: GPL-2.0-or-later
// Lists of fields as lines of text: the form of the state, the journal and a node's answer.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/channel.hpp"

namespace cairn::sync {

/// Joins the fields with tabs, without a line end. They may hold any bytes.
std::string encode_line(const Records& fields);
Records decode_line(std::string_view line);

/// The first line of a stored file.
std::string format_line(std::string_view format);

/// The lines after the first, less a last one that was cut short. Throws an Error if the first
/// names another format or a later version.
std::vector<std::string_view> stored_lines(std::string_view text, std::string_view format,
                                           const std::string& file);

/// Tells versions of a file apart, and is no defence against forgery. The state stores it.
std::uint64_t fingerprint(std::string_view data);

/// The lines of a managed file, each with its line end.
std::vector<std::string_view> lines_with_ends(std::string_view text);

}  // namespace cairn::sync
