// SPDX-License-Identifier: GPL-2.0-or-later
// What the configuration says of packages: LosF's two lists, [Packages] and [Repositories].
#pragma once

#include <string>
#include <vector>

#include "sync/config/sections.hpp"
#include "sync/report.hpp"

namespace cairn::sync {

struct Package {
    std::string name;
    /// In a wish, either may be empty for any.
    std::string arch;
    /// With the release: "1.2-3".
    std::string version;

    /// Whether `actual` is what this names. An epoch does not count.
    [[nodiscard]] bool covers(const Package& actual) const;
    /// "NAME-VERSION.ARCH"
    [[nodiscard]] std::string label() const;
    bool operator==(const Package&) const = default;
};

struct PackageWish {
    Package package;
    Location where;
    bool latest = false;
    /// The file's name without its ending, if that is not the usual one.
    std::string stem;
    /// MD5 or SHA-256, in lower case.
    std::string checksum;
    /// Other versions stay installed.
    bool alongside = false;
    bool multi = false;
    bool no_dependencies = false;
    bool force = false;
    bool ignore_size = false;
    /// Old and new prefixes in turn.
    Words relocations;
    /// From the key ALL.
    bool is_for_all = false;
};

struct Repository {
    std::string name;
    /// With its scheme.
    std::string url;
    /// For apt: the suite and its components. Empty for a flat repository.
    Words suite;
    /// The file of the key that signs it; empty if it is taken unsigned.
    std::string key;
};

struct PackageWishes {
    std::vector<PackageWish> wanted;
    std::vector<PackageWish> unwanted;
    /// "rpm", "dpkg", or empty for what the node has.
    std::string manager;
    /// Folders and URLs, in the order to try.
    Words sources;
    std::vector<Repository> repositories;
    milliseconds source_timeout = std::chrono::minutes{1};
    milliseconds timeout = std::chrono::minutes{30};
    bool updates = false;
    /// Globs for the names that updates leave alone.
    Words exclude;
    /// The release to boot, as `uname -r` has it.
    std::string kernel;

    [[nodiscard]] bool empty() const { return wanted.empty() && unwanted.empty() && !updates; }
};

PackageWishes read_package_settings(const Sections& sections, const Identity& identity);

/// Adds the node type's lines of os-packages and custom-packages.
void read_package_lists(const LosfFile& os, const LosfFile& custom, const Identity& identity,
                        PackageWishes& wishes, Words& warnings);

/// Whether rpm is to keep several versions of a package of this name.
bool is_kernel_package(std::string_view name);

std::string_view without_epoch(std::string_view version);

}  // namespace cairn::sync
