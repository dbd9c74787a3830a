// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/packages/simulation.hpp"

#include "common/text.hpp"

namespace cairn::sync {

std::vector<Package> simulated_installs(std::string_view output) {
    std::vector<Package> packages;
    for (const std::string_view line : split(output, '\n')) {
        const auto open = line.find(" (");
        const auto close = line.find("])");
        if (line.starts_with("Inst ") && open < close && close != std::string_view::npos) {
            const auto arch = line.rfind('[', close) + 1;
            packages.push_back({std::string{split(split_words(line)[1], ':').front()},
                                std::string{line.substr(arch, close - arch)},
                                std::string{split_words(line.substr(open + 2)).front()}});
        }
    }
    return packages;
}

std::vector<std::string> simulated_removals(std::string_view output) {
    std::vector<std::string> names;
    for (const std::string_view line : split(output, '\n')) {
        if (const auto words = split_words(line); line.starts_with("Remv ") && words.size() > 1) {
            names.emplace_back(split(words[1], ':').front());
        }
    }
    return names;
}

std::vector<Package> simulated_upgrades(std::string_view output) {
    std::vector<Package> found;
    for (const std::string_view line : split(output, '\n')) {
        if (const auto words = split_words(line);
            line.starts_with("---> Package ") && words.size() > 4 &&
            (line.ends_with(" an upgrade") || line.ends_with(" installed") ||
             line.ends_with(" obsoleting"))) {
            const auto dot = words[2].rfind('.');
            found.push_back({std::string{words[2].substr(0, dot)},
                             std::string{words[2].substr(dot + 1)},
                             std::string{without_epoch(words[3])}});
        }
    }
    return found;
}

}  // namespace cairn::sync
