// SPDX-License-Identifier: GPL-2.0-or-later
// What sync needs of a package manager. rpm.cpp and apt.cpp provide it.
#pragma once

#include <memory>
#include <optional>

#include "sync/target.hpp"

namespace cairn::sync {

struct Transaction {
    struct Install {
        PackageWish wish;
        /// Empty for one that is to come from a repository.
        std::string file;
    };
    std::vector<Install> installs;
    /// Each names one installed package in full.
    std::vector<PackageWish> removals;
    /// Installed packages that no dependency may move.
    std::vector<Package> pinned;
    /// What no dependency may bring.
    std::vector<Package> unwanted;

    /// Throws an Error if the lists forbid this dependency.
    void admit(const Package& dependency) const;
};

class PackageManager {
  public:
    virtual ~PackageManager() = default;

    virtual std::vector<Package> installed() = 0;
    /// The newest that the repositories have of these, which are not installed.
    virtual std::vector<Package> newest(const std::vector<Package>& packages) = 0;
    /// What an upgrade of `names`, or else of all, would install while `frozen` stays as it is.
    virtual std::vector<Package> upgrades(const Words& names,
                                          const std::vector<Package>& frozen) = 0;
    /// The name of the package's file in a source.
    [[nodiscard]] virtual std::string file_name(const PackageWish& wish) const = 0;
    /// Throws an Error if the file is damaged.
    virtual Package identify(const std::string& file) = 0;
    /// Makes all the changes, with the dependencies that they need, or none if they do not fit.
    virtual void commit(const Transaction& transaction) = 0;
};

struct PackageContext {
    Target& target;
    const PackageWishes& wishes;
    /// An empty, private folder.
    std::string work;

    /// The output of a program that changes nothing. Throws an Error if it fails.
    [[nodiscard]] std::string output_of(const Words& argv, const Words& environment = {}) const;
};

std::unique_ptr<PackageManager> make_rpm_manager(const PackageContext& context);
std::unique_ptr<PackageManager> make_apt_manager(const PackageContext& context);

/// The main file of the tree's rpm database, if it has one.
std::optional<std::string> rpm_database(Tree& tree);

constexpr const char* dpkg_status = "/var/lib/dpkg/status";

/// Reads lines of "NAME ARCH VERSION", and passes over others.
std::vector<Package> parse_packages(std::string_view text);

}  // namespace cairn::sync
