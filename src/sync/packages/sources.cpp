// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/packages/sources.hpp"

#include <fmt/core.h>

#include "common/installation.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"

namespace cairn::sync {
namespace {

/// As in sync_fetch.cpp.
constexpr int not_there = 3;

/// Prints the SHA-256 of the first of `places` that exists.
ProcessResult run_fetch(Target& target, milliseconds timeout, const std::string& copy,
                        const std::string& checksum, const Words& places) {
    Words argv{installation().libexec + "/sync-fetch", copy, checksum};
    argv.insert(argv.end(), places.begin(), places.end());
    return target.ask(argv, timeout);
}

}  // namespace

std::string Sources::fetch(const PackageWish& wish) {
    const std::string name = manager_.file_name(wish);
    std::string copy = path_in(context_.work, name);
    const milliseconds timeout = context_.wishes.source_timeout;
    Words faults;
    Words tried;
    for (const std::string& source : context_.wishes.sources) {
        const bool is_web = !source.starts_with('/');
        if (silent_.contains(source) || (is_web && wish.checksum.empty())) {
            tried.push_back(
                source + (silent_.contains(source) ? ": no answer" : ": the list has no checksum"));
            continue;
        }
        const std::string file = is_web ? percent_encode(name, "+^:") : name;
        const ProcessResult result = run_fetch(
            context_.target, timeout, copy, wish.checksum,
            {fmt::format("{}/{}/{}", source, wish.package.arch, file), path_in(source, file)});
        try {
            if (result.outcome == ProcessResult::Outcome::timed_out) {
                silent_.insert(source);
                throw Error{"no answer within " + format_duration(timeout)};
            }
            if (result.outcome == ProcessResult::Outcome::exited && result.code == not_there) {
                tried.push_back(source + ": not there");
                continue;
            }
            if (!result.succeeded()) {
                const std::string_view said = trim(result.errors);
                throw Error{said.empty() ? result.describe()
                                         : std::string{said.substr(said.find(' ') + 1)}};
            }
            if (const Package found = manager_.identify(copy); !wish.package.covers(found)) {
                throw Error{
                    fmt::format("it holds {}, not {}", found.label(), wish.package.label())};
            }
        } catch (const Error& error) {
            faults.push_back(fmt::format("{}: {}", source, error.what()));
            tried.push_back(faults.back());
            continue;
        }
        for (const std::string& fault : faults) {
            context_.target.report.warning(
                fmt::format("{} came from {}, after {}", name, source, fault));
        }
        return copy;
    }
    const std::string story = fmt::format("no source has a good copy of {} ({})", name,
                                          tried.empty() ? "there are none" : join(tried, "; "));
    if (!wish.checksum.empty()) {
        throw Error{story};
    }
    if (!faults.empty() || (!tried.empty() && context_.wishes.repositories.empty())) {
        context_.target.report.warning(story);
    }
    return "";
}

std::string repository_stamp(Target& target, const PackageWishes& wishes, bool is_rpm) {
    std::string stamp;
    for (const Repository& repository : wishes.repositories) {
        const std::string top =
            repository.url.starts_with("file://")
                ? percent_decode(repository.url.substr(std::string_view{"file://"}.size()))
                : repository.url;
        const std::string folder =
            repository.suite.empty() ? top : top + "/dists/" + repository.suite.front();
        const ProcessResult result = run_fetch(
            target, wishes.source_timeout, "", "",
            is_rpm ? Words{top + "/repodata/repomd.xml"}
                   : Words{folder + "/InRelease", folder + "/Release", folder + "/Packages"});
        if (!result.succeeded()) {
            return "";
        }
        stamp += result.output;
    }
    return stamp;
}

}  // namespace cairn::sync
