// SPDX-License-Identifier: GPL-2.0-or-later
#include "image/packages.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include "common/paths.hpp"
#include "common/process.hpp"
#include "common/text.hpp"

namespace cairn::image {
namespace {

constexpr std::size_t largest_database = std::size_t{1} << 30;

/// The file that tells each of rpm's back ends, newest first.
constexpr std::array<std::pair<const char*, const char*>, 3> rpm_back_ends{
    {{"rpmdb.sqlite", "sqlite"}, {"Packages.db", "ndb"}, {"Packages", "bdb_ro"}}};

void copy_out(const Store& store, const Entry* entry, const std::string& file) {
    if (entry != nullptr) {
        write_all(open_file(file, O_WRONLY | O_CREAT | O_EXCL, 0600).get(),
                  store.read(*entry, largest_database), file);
    }
}

Packages ask_rpm(const std::string& database, const std::string& back_end) {
    const ProcessResult result = run_process({
        .argv = {"rpm", "--dbpath", database, "--define", "_db_backend " + back_end, "--query",
                 "--all", "--nosignature", "--queryformat", "%{NAME}\t%{ARCH}\t%{EVR}\n"},
        .environment = std::vector<std::string>{"LC_ALL=C"},
        .timeout = std::chrono::minutes{2},
    });
    // It succeeds even if it cannot open the database.
    if (!result.succeeded() || result.errors.find("error:") != std::string::npos) {
        throw Error{"cannot read rpm's database: rpm " + result.describe()};
    }
    Packages packages;
    for (const std::string_view line : split(result.output, '\n')) {
        if (const auto fields = split(line, '\t'); fields.size() == 3) {
            const std::string_view architecture = fields[1] == "(none)" ? "" : fields[1];
            packages[{std::string{fields[0]}, std::string{architecture}, "rpm"}].emplace(fields[2]);
        }
    }
    return packages;
}

Packages rpm_packages(const Store& store, const Manifest& manifest) {
    // Debian's rpm keeps its database in the caller's home.
    for (const char* const folder : {"/usr/lib/sysimage/rpm", "/var/lib/rpm", "/root/.rpmdb"}) {
        for (const auto& [name, back_end] : rpm_back_ends) {
            if (manifest.resolve(path_in(folder, name)) == nullptr) {
                continue;
            }
            const ScratchFolder copy{"cairn-rpmdb"};
            for (const std::string& file : {std::string{name}, std::string{name} + "-wal"}) {
                copy_out(store, manifest.resolve(path_in(folder, file)),
                         path_in(copy.path(), file));
            }
            return ask_rpm(copy.path(), back_end);
        }
    }
    return {};
}

std::vector<std::string> versions_only_in(const Packages& these, const Packages& others,
                                          const PackageName& package) {
    const auto here = these.find(package);
    const auto there = others.find(package);
    std::vector<std::string> versions;
    if (here != these.end()) {
        std::ranges::copy_if(here->second, std::back_inserter(versions), [&](const auto& version) {
            return there == others.end() || !there->second.contains(version);
        });
    }
    return versions;
}

}  // namespace

Packages parse_dpkg_status(std::string_view text) {
    Packages packages;
    std::map<std::string, std::string> fields;
    const auto end_paragraph = [&] {
        const std::string& status = fields["status"];
        if (!fields["package"].empty() && !fields["version"].empty() &&
            !status.ends_with("not-installed") && !status.ends_with("config-files")) {
            packages[{fields["package"], fields["architecture"], "dpkg"}].insert(fields["version"]);
        }
        fields.clear();
    };
    for (const std::string_view line : split_lines(text, "/var/lib/dpkg/status")) {
        const std::size_t colon = line.find(':');
        if (line.empty()) {
            end_paragraph();
        } else if (line.front() != ' ' && line.front() != '\t' && colon != std::string_view::npos) {
            fields[to_lower(line.substr(0, colon))] = trim(line.substr(colon + 1));
        }
    }
    end_paragraph();
    return packages;
}

Packages installed_packages(const Store& store, const Manifest& manifest) {
    Packages packages = rpm_packages(store, manifest);
    if (const Entry* const status = manifest.resolve("/var/lib/dpkg/status")) {
        packages.merge(parse_dpkg_status(store.read(*status, largest_database)));
    }
    return packages;
}

std::vector<PackageChange> diff_packages(const Packages& before, const Packages& after) {
    Packages all = before;
    all.insert(after.begin(), after.end());
    std::vector<PackageChange> changes;
    for (const auto& [package, versions] : all) {
        const auto gone = versions_only_in(before, after, package);
        const auto come = versions_only_in(after, before, package);
        if (gone.size() == 1 && come.size() == 1) {
            changes.push_back({package, gone.front(), come.front()});
            continue;
        }
        for (const std::string& version : gone) {
            changes.push_back({package, version, ""});
        }
        for (const std::string& version : come) {
            changes.push_back({package, "", version});
        }
    }
    return changes;
}

}  // namespace cairn::image
