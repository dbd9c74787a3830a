// SPDX-License-Identifier: GPL-2.0-or-later
#include "inventory/slurm_conf.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/installation.hpp"
#include "common/process.hpp"
#include "common/slurm_files.hpp"
#include "common/text.hpp"

namespace cairn::inventory {
namespace {

bool is_list(std::string_view text, std::string_view marks) {
    return std::ranges::all_of(split(text, ','), [&](std::string_view item) {
        return !item.empty() && std::ranges::all_of(item, [&](char letter) {
            return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
                   marks.find(letter) != std::string_view::npos;
        });
    });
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
    std::string lists;
    for (const SlurmLine& line :
         slurm_settings(read_slurm_lines(slurm_conf_path(), {.except = settings.slurm_nodes}))) {
        lists += equal_ignoring_case(line.key(), "NodeName") ? line.value() + " " : "";
    }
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
