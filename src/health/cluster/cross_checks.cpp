// SPDX-License-Identifier: GPL-2.0-or-later
#include "health/cluster/cross_checks.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "common/installation.hpp"
#include "common/text.hpp"
#include "health/cluster/agent.hpp"
#include "health/cluster/blame.hpp"
#include "health/cluster/modules.hpp"

namespace cairn::health {
namespace {

using Outcome = Trial::Outcome;
using Verdicts = std::vector<Verdict>;

/// Of nodes that differ, so many kinds send their whole listing.
constexpr std::size_t most_variants = 32;
constexpr std::size_t mpi_programs_at_once = 16;
/// In milliseconds: what waking a sleeping core can add to a ping.
constexpr double ping_noise = 0.05;

Words names_of(const std::vector<Group>& groups, const Party& party) {
    Words names;
    for (const Group& group : groups) {
        for (const std::size_t node : group) {
            names.push_back(party.nodes[node]);
        }
    }
    return names;
}

Trial trial_of(const Answer& answer) {
    try {
        Listing facts = read_agent_answer(answer);
        if (const auto value = parse_positive(facts["value"])) {
            return {.values = {*value}};
        }
        return {facts.contains("fault") ? Outcome::failed : Outcome::not_made, facts["fault"]};
    } catch (const Error& error) {
        return {Outcome::not_made, error.what()};
    }
}

/// Each of two nodes pings the other.
Verdicts check_ping(const CrossCheck& check, const Party& party, const Launcher& launcher) {
    if (std::set<std::string>{party.own_names.begin(), party.own_names.end()}.size() <
        party.nodes.size()) {
        throw Error{"two of the nodes have the same host name"};
    }
    const auto run = [&](const std::vector<Group>& pairs) {
        std::string table;
        for (const Group& pair : pairs) {
            table += fmt::format("{} {}\n{} {}\n", party.own_names[pair[0]], party.nodes[pair[1]],
                                 party.own_names[pair[1]], party.nodes[pair[0]]);
        }
        const auto answers =
            launcher.run(names_of(pairs, party), agent_command("ping", {}, launcher), table);
        std::vector<Trial> trials;
        for (const Group& pair : pairs) {
            const Trial there = trial_of(answers.at(party.nodes[pair[0]]));
            const Trial back = trial_of(answers.at(party.nodes[pair[1]]));
            const bool back_tells_more =
                there.outcome == Outcome::worked
                    ? back.outcome != Outcome::worked || back.values > there.values
                    : back.outcome == Outcome::failed;
            trials.push_back(back_tells_more ? back : there);
        }
        return trials;
    };
    return judge_in_pairs(party.nodes, {{"round trip", "ms", false, check.latency, ping_noise}},
                          run);
}

Verdicts check_disks(const CrossCheck& check, const Party& party, const Launcher& launcher) {
    const auto run = [&](const std::vector<Group>& singles) {
        const Words nodes = names_of(singles, party);
        const auto answers = launcher.run(nodes, agent_command("disk", check.arguments, launcher));
        std::vector<Trial> trials;
        for (const std::string& node : nodes) {
            trials.push_back(trial_of(answers.at(node)));
        }
        return trials;
    };
    return judge_singly(party.nodes.size(), {{"bandwidth", "MB/s", true, check.bandwidth}}, run);
}

/// Every node sends a digest; only one node for each digest sends its listing.
Verdicts compare_listings(const std::string& task, const CrossCheck& check, const Party& party,
                          const Launcher& launcher) {
    Verdicts verdicts(party.nodes.size(),
                      {Status::unknown, "the nodes differ in too many ways to compare them all"});
    const auto assign = [&](const Group& group, const Verdict& verdict) {
        for (const std::size_t node : group) {
            verdicts[node] = verdict;
        }
    };
    const auto digests =
        launcher.run(party.nodes, agent_command(task + "-digest", check.arguments, launcher));
    std::map<Listing, Group> alike;
    std::size_t total = 0;
    for (std::size_t node = 0; node < party.nodes.size(); ++node) {
        try {
            const Listing digest = read_agent_answer(digests.at(party.nodes[node]));
            alike[digest].push_back(node);
            ++total;
        } catch (const Error& error) {
            verdicts[node].message = error.what();
        }
    }
    if (alike.size() == 1) {
        const auto& [digest, group] = *alike.begin();
        const std::string& count = digest.at("count");
        assign(group, total < 2      ? Verdict{Status::unknown, "there is no node to compare with"}
                      : count == "0" ? Verdict{Status::unknown, "there is nothing to compare"}
                                     : Verdict{Status::passed, count + " entries are the same"});
        return verdicts;
    }

    std::vector<Group> groups;
    groups.reserve(alike.size());
    for (const auto& entry : alike) {
        groups.push_back(entry.second);
    }
    std::stable_sort(groups.begin(), groups.end(),
                     [](const Group& a, const Group& b) { return a.size() > b.size(); });
    groups.resize(std::min(groups.size(), most_variants));
    Words speakers;
    for (const Group& group : groups) {
        speakers.push_back(party.nodes[group.front()]);
    }
    const auto listings = launcher.run(speakers, agent_command(task, check.arguments, launcher));
    std::vector<Variant> variants;
    std::vector<const Group*> heard;
    for (const Group& group : groups) {
        try {
            variants.push_back(
                {group.size(), read_agent_answer(listings.at(party.nodes[group[0]]))});
            heard.push_back(&group);
        } catch (const Error& error) {
            assign(group, {Status::unknown, error.what()});
        }
    }
    const Verdicts judged = judge_by_majority(variants, total);
    for (std::size_t at = 0; at < heard.size(); ++at) {
        assign(*heard[at], judged[at]);
    }
    return verdicts;
}

/// Each group gets an MPI program of its own, so that one that hangs spoils no other's result.
Verdicts check_mpi(const char* test, const CrossCheck& check, const Party& party,
                   const Launcher& launcher, const MpiSettings& mpi) {
    const std::string probe = mpi.probe.empty() ? installation().libexec + "/mpi-probe" : mpi.probe;
    if (mpi.probe.empty() && ::access(probe.c_str(), X_OK) != 0) {
        throw Error{"Cairn was built without an MPI; build mpi_probe.c and name it in <mpi-probe>"};
    }
    const Criteria criteria = check.module != Module::pingpong
                                  ? Criteria{}
                                  : Criteria{{"latency", "us", false, check.latency},
                                             {"bandwidth", "MB/s", true, check.bandwidth}};
    const auto try_group = [&](const Group& group) -> Trial {
        const auto seconds = std::chrono::ceil<std::chrono::seconds>(launcher.timeout).count() + 1;
        Words command{"env"};
        command.insert(command.end(), check.environment.begin(), check.environment.end());
        command.insert(command.end(), {probe, test, std::to_string(group.size()),
                                       std::to_string(group.size() * check.processes_per_node),
                                       std::to_string(check.iterations), std::to_string(seconds)});
        try {
            return read_probe_output(
                launcher.run_mpi(names_of({group}, party), check.processes_per_node, command, mpi),
                criteria.size());
        } catch (const std::exception& error) {
            return {Outcome::not_made, error.what()};
        }
    };
    const auto run = [&](const std::vector<Group>& groups) {
        std::vector<Trial> trials(groups.size());
        for (std::size_t first = 0; first < groups.size(); first += mpi_programs_at_once) {
            launcher.on_progress(first, groups.size());
            std::vector<std::jthread> threads;
            for (std::size_t at = first; at < std::min(groups.size(), first + mpi_programs_at_once);
                 ++at) {
                threads.emplace_back([&, at] { trials[at] = try_group(groups[at]); });
            }
        }
        return trials;
    };
    return criteria.empty() ? judge_together(party.nodes, run)
                            : judge_in_pairs(party.nodes, criteria, run);
}

}  // namespace

Trial read_probe_output(const ProcessResult& result, std::size_t figures) {
    constexpr std::string_view fault = "cairn-probe fault: ";
    constexpr std::string_view success = "cairn-probe ok";
    const std::string_view output = result.output;
    const auto after = [&](std::string_view marker) {
        return split(output.substr(output.find(marker) + marker.size()), '\n').front();
    };
    if (output.find(fault) != std::string_view::npos) {
        return {Outcome::failed, std::string{after(fault)}};
    }
    // How the program ends after its result says nothing about the nodes.
    const bool finished = output.find(success) != std::string_view::npos;
    Trial trial;
    for (const std::string_view word : split_words(finished ? after(success) : "")) {
        if (const auto value = parse_positive(word)) {
            trial.values.push_back(*value);
        }
    }
    if (finished && trial.values.size() == figures) {
        return trial;
    }
    return {Outcome::failed, "the MPI program gave no result, and " + result.describe()};
}

Verdicts run_cross_check(const CrossCheck& check, const Party& party, const Launcher& launcher,
                         const MpiSettings& mpi) {
    switch (check.module) {
        case Module::ping:
            return check_ping(check, party, launcher);
        case Module::uid_sync:
            return compare_listings("accounts", check, party, launcher);
        case Module::file_tree:
            return compare_listings("files", check, party, launcher);
        case Module::disk:
            return check_disks(check, party, launcher);
        case Module::runtime:
            return check_mpi("runtime", check, party, launcher, mpi);
        case Module::pingpong:
            return check_mpi("pingpong", check, party, launcher, mpi);
        case Module::collective:
            return check_mpi("collective", check, party, launcher, mpi);
        case Module::integrity:
            break;
    }
    return check_mpi("integrity", check, party, launcher, mpi);
}

}  // namespace cairn::health
