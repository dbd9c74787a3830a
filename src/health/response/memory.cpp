// SPDX-License-Identifier: GPL-2.0-or-later
#include "health/response/memory.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <filesystem>

#include "common/file.hpp"
#include "common/isolation.hpp"
#include "common/lock.hpp"
#include "common/text.hpp"
#include "health/plan.hpp"

namespace cairn::health {
namespace {

constexpr std::string_view format_name = "cairn-check-state ";
constexpr std::string_view separators = "\t\n";

}  // namespace

std::string Memory::encode() const {
    std::string text = fmt::format("{}1\n", format_name);
    const auto add = [&](std::string_view kind, std::string_view key, const std::string& value) {
        text += fmt::format("{}\t{}\t{}\n", kind, percent_encode(key, separators),
                            percent_encode(value, separators));
    };
    if (!reason.empty()) {
        add("reason", "", reason);
    }
    for (const auto& [file, runs] : clean_runs) {
        add("clean", file, std::to_string(runs));
    }
    for (const auto& [check, time] : braked) {
        add("braked", check, std::to_string(time));
    }
    for (const auto& [topic, troubles] : told) {
        add("told", topic, troubles);
    }
    if (prolog_failed != 0) {
        add("prolog", "", std::to_string(prolog_failed));
    }
    return text;
}

Memory Memory::decode(std::string_view text, const std::string& file) {
    const auto lines = split(text, '\n');
    if (lines[0].starts_with(format_name) && lines[0].substr(format_name.size()) != "1") {
        throw ConfigError{{file, 1}, "a later version of Cairn wrote this file"};
    }
    Memory memory;
    for (const std::string_view line : lines) {
        const auto fields = split(line, '\t');
        if (fields.size() != 3) {
            continue;
        }
        const std::string key = percent_decode(fields[1]);
        const std::string value = percent_decode(fields[2]);
        if (fields[0] == "reason") {
            memory.reason = value;
        } else if (fields[0] == "clean") {
            memory.clean_runs[key] = parse_integer<unsigned>(value).value_or(0);
        } else if (fields[0] == "braked") {
            memory.braked[key] = parse_integer<std::time_t>(value).value_or(0);
        } else if (fields[0] == "prolog") {
            memory.prolog_failed = parse_integer<std::time_t>(value).value_or(0);
        } else if (fields[0] == "told") {
            memory.told[key] = value;
        }
    }
    return memory;
}

Memory update_memory(const std::string& spool, const std::string& node,
                     const std::function<void(Memory&)>& change) {
    const std::string file = fmt::format("{}/state.{}", spool, node);
    // Most runs change nothing, and a child would be a tenth of their cost.
    if (lies_on_root(file)) {
        Memory old = Memory::decode(read_file_if_present(file).value_or(""), file);
        Memory changed = old;
        change(changed);
        if (changed == old) {
            return old;
        }
    }
    const Records before = call_isolated("keep the state in " + spool, file_timeout, [&] {
        for (UniqueFd lock;;) {
            const Memory old = Memory::decode(read_file_if_present(file).value_or(""), file);
            Memory changed = old;
            change(changed);
            if (changed != old && !lock) {
                std::filesystem::create_directories(spool);
                lock = lock_file(fmt::format("{}/lock.{}", spool, node), file_timeout);
                continue;
            }
            if (changed != old) {
                write_file_atomically(file, changed.encode());
            }
            return Records{old.encode()};
        }
    });
    return Memory::decode(before.at(0), file);
}

}  // namespace cairn::health
