// SPDX-License-Identifier: GPL-2.0-or-later
#include "provision/slurm.hpp"

#include <fmt/core.h>

#include "common/encoding.hpp"
#include "common/error.hpp"
#include "common/installation.hpp"
#include "common/process.hpp"
#include "common/text.hpp"

namespace cairn::provision {
namespace {

using namespace std::chrono_literals;
using inventory::Words;

void update(const Words& nodes, const Words& settings) {
    // One argument of a program holds 128 KiB.
    constexpr std::ptrdiff_t at_once = 1000;
    for (auto from = nodes.begin(); from != nodes.end();) {
        const auto to = from + std::min(at_once, nodes.end() - from);
        Words argv{"scontrol", "update", "NodeName=" + join({from, to}, ",")};
        argv.insert(argv.end(), settings.begin(), settings.end());
        if (const ProcessResult result = run_process({.argv = argv}); !result.succeeded()) {
            throw Error{"scontrol " + result.describe()};
        }
        from = to;
    }
}

}  // namespace

std::optional<SlurmNodes> slurm_nodes(Suspended suspended) {
    const ProcessResult result =
        run_process({.argv = {installation().libexec + "/slurm-nodes",
                              suspended == Suspended::count ? "jobs" : "nodes"},
                     .timeout = 15s,
                     .output_limit = 16 * default_read_limit});
    if (!result.succeeded()) {
        throw Error{result.errors.empty() ? "slurm-nodes " + result.describe()
                                          : one_line(trim(result.errors))};
    }
    if (result.output == "no slurm\n") {
        return std::nullopt;
    }
    SlurmNodes nodes;
    for (const std::string_view line : split(result.output, '\n')) {
        if (const auto fields = split(line, '\t'); fields.size() == 6) {
            const auto number = [&](std::size_t at) {
                return parse_integer<std::int64_t>(fields[at]).value_or(0);
            };
            nodes.emplace(to_lower(fields[0]),
                          SlurmNode{std::string{fields[0]}, std::string{fields[1]},
                                    std::string{fields[2]}, number(3), number(4), number(5) != 0});
        }
    }
    return nodes;
}

void drain_for_reinstall(const Words& nodes) {
    update(nodes, {"State=DRAIN", fmt::format("Reason={}", reinstall_reason)});
}

void resume(const Words& nodes) {
    update(nodes, {"State=RESUME"});
}

}  // namespace cairn::provision
