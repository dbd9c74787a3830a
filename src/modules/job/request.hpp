// SPDX-License-Identifier: GPL-2.0-or-later
// What --modules asks for: "gcc/12,openmpi", "@collection", or "@collection,gcc/12".
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace cairn::modules {

constexpr std::size_t longest_request = 8192;

struct JobRequest {
    /// Restored first. Empty for none.
    std::string collection;
    std::vector<std::string> names;

    /// Throws a UsageError that names the bad item.
    static JobRequest parse(std::string_view text);

    /// What parse() reads back as the same request.
    [[nodiscard]] std::string text() const;

    /// The arguments of each `module` command that it takes.
    [[nodiscard]] std::vector<std::vector<std::string>> commands() const;

    bool operator==(const JobRequest&) const = default;
};

}  // namespace cairn::modules
