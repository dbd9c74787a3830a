// SPDX-License-Identifier: GPL-2.0-or-later
#include "inventory/slurm_conf.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "common/file.hpp"
#include "common/installation.hpp"
#include "common/process.hpp"
#include "common/text.hpp"

namespace cairn::inventory {
namespace {

namespace fs = std::filesystem;

bool is_list(std::string_view text, std::string_view marks) {
    return std::ranges::all_of(split(text, ','), [&](std::string_view item) {
        return !item.empty() && std::ranges::all_of(item, [&](char letter) {
            return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
                   marks.find(letter) != std::string_view::npos;
        });
    });
}

/// A line for each host list.
std::string host_lists_in(const fs::path& file, std::set<fs::path>& seen) {
    if (!seen.insert(fs::weakly_canonical(file)).second) {
        return "";
    }
    const std::string text = read_file_if_present(file).value_or("");
    std::string lists;
    for (const std::string_view line : split_lines(text, file)) {
        std::string spaced{line.substr(0, line.find('#'))};
        std::ranges::replace(spaced, '=', ' ');
        std::erase(spaced, '"');
        const auto words = split_words(spaced);
        if (words.size() > 1 && equal_ignoring_case(words[0], "NodeName")) {
            lists.append(words[1]) += '\n';
        } else if (words.size() > 1 && equal_ignoring_case(words[0], "Include")) {
            lists += host_lists_in(file.parent_path() / words[1], seen);
        }
    }
    return lists;
}

}  // namespace

void check_slurm_features(std::string_view text) {
    if (!is_list(text, "_.-=")) {
        throw UsageError{fmt::format(
            "slurm_features: {} is not a list such as ib,fast, without spaces", quote(text))};
    }
}

void check_slurm_keys(std::string_view text) {
    static const Words numbers{"CoreSpecCount", "MemSpecLimit", "Port",
                               "RealMemory",    "TmpDisk",      "Weight"};
    static const Words texts{"BcastAddr", "CpuSpecList", "Gres", "NodeAddr", "NodeHostname"};
    for (const std::string_view word : split_words(text)) {
        const std::string_view key = split(word, '=').front();
        const std::string_view value = word.substr(std::min(key.size() + 1, word.size()));
        const auto is_among = [&](const Words& keys) {
            return std::ranges::any_of(
                keys, [&](const std::string& one) { return equal_ignoring_case(one, key); });
        };
        if (is_among(numbers) ? !parse_integer<std::uint32_t>(value)
                              : !is_among(texts) || !is_list(value, "_.-:")) {
            throw UsageError{
                fmt::format("slurm_keys: {} is none of {} with a number, or {} with a value",
                            quote(word), join(numbers, ", "), join(texts, ", "))};
        }
    }
}

std::set<std::string> nodes_defined_elsewhere(const Settings& settings) {
    const char* const chosen = std::getenv("SLURM_CONF");
    std::set<fs::path> seen{fs::weakly_canonical(settings.slurm_nodes)};
    const std::string lists = host_lists_in(
        chosen != nullptr && *chosen != '\0' ? chosen : installation().slurm_config + "/slurm.conf",
        seen);
    if (lists.empty()) {
        return {};
    }
    const ProcessResult result =
        run_process({.argv = {installation().libexec + "/slurm-nodes", "expand"}, .input = lists});
    if (!result.succeeded()) {
        throw Error{"cannot tell which nodes slurm.conf defines: slurm-nodes " + result.describe()};
    }
    std::set<std::string> names;
    for (const std::string_view name : split_words(result.output)) {
        names.insert(to_lower(name));
    }
    return names;
}

}  // namespace cairn::inventory
