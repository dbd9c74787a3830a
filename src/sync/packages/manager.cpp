// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/packages/manager.hpp"

#include <fmt/core.h>

#include "common/text.hpp"

namespace cairn::sync {

void Transaction::admit(const Package& dependency) const {
    for (const Package& one : pinned) {
        if (!is_kernel_package(one.name) && one.name == dependency.name &&
            one.arch == dependency.arch && one != dependency) {
            throw Error{fmt::format("the changes need {}, but the list has {}", dependency.label(),
                                    one.label())};
        }
    }
    for (const Package& one : unwanted) {
        if (one.covers(dependency)) {
            throw Error{fmt::format("the changes need {}, which is listed for removal",
                                    dependency.label())};
        }
    }
}

std::string PackageContext::output_of(const Words& argv, const Words& environment) const {
    ProcessResult result = target.ask(argv, wishes.timeout, environment);
    if (!result.succeeded()) {
        result.output = result.errors.empty() ? result.output : "";
        throw_failure(argv.front(), result);
    }
    return result.output;
}

std::vector<Package> parse_packages(std::string_view text) {
    std::vector<Package> packages;
    for (const std::string_view line : split(text, '\n')) {
        if (const auto words = split_words(line); words.size() == 3) {
            packages.push_back(
                {std::string{words[0]}, std::string{words[1]}, std::string{words[2]}});
        }
    }
    return packages;
}

}  // namespace cairn::sync
