// SPDX-License-Identifier: GPL-2.0-or-later
// One `apt-get install` makes all the changes, after a simulation has shown that it makes no
// others.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "common/paths.hpp"
#include "common/text.hpp"
#include "sync/packages/manager.hpp"
#include "sync/packages/simulation.hpp"

namespace cairn::sync {
namespace {

std::string apt_name(const Package& package) {
    return package.arch.empty() || package.arch == "all" ? package.name
                                                         : package.name + ":" + package.arch;
}

class AptManager : public PackageManager {
  public:
    explicit AptManager(const PackageContext& context)
        : context_{context}, tree_{context.target.tree} {}

    std::vector<Package> installed() override {
        if (!tree_.status(dpkg_status)) {
            return {};
        }
        const std::string listing = context_.output_of(
            {"dpkg-query", "--admindir=" + database(), "--show",
             "--showformat=${Package} ${Architecture} ${Version}\t${db:Status-Status}\n"});
        std::string whole;
        for (const std::string_view line : split(listing, '\n')) {
            if (const auto fields = split(line, '\t');
                fields.back() == "installed" || fields.back().starts_with("triggers-")) {
                whole.append(fields.front()).append("\n");
            }
        }
        return parse_packages(whole);
    }

    std::vector<Package> newest(const std::vector<Package>& packages) override {
        Words arguments{"--simulate", "install"};
        std::transform(packages.begin(), packages.end(), std::back_inserter(arguments), apt_name);
        read_repositories();
        return simulated_installs(context_.output_of(apt(arguments), environment()));
    }

    std::vector<Package> upgrades(const Words& names, const std::vector<Package>& frozen) override {
        read_repositories();
        std::string pins;
        for (const Package& package : frozen) {
            pins += fmt::format("Package: {}\nPin: version {}\nPin-Priority: 1001\n\n",
                                package.name, package.version.empty() ? "none" : package.version);
        }
        write_file_atomically(context_.work + "/pins",
                              pins + tree_.read("/etc/apt/preferences").value_or(""));
        Words arguments{"-o", "Dir::Etc::Preferences=" + context_.work + "/pins", "--simulate",
                        names.empty() ? "upgrade" : "install"};
        arguments.insert(arguments.end(), names.begin(), names.end());
        if (names.empty()) {
            arguments.emplace_back("--with-new-pkgs");
        }
        std::vector<Package> found =
            simulated_installs(context_.output_of(apt(arguments), environment()));
        // Named in the transaction, a new dependency would count as installed by hand.
        const std::vector<Package> present = installed();
        std::erase_if(found, [&](const Package& one) {
            return std::none_of(present.begin(), present.end(),
                                [&](const Package& old) { return old.name == one.name; });
        });
        return found;
    }

    [[nodiscard]] std::string file_name(const PackageWish& wish) const override {
        const Package& package = wish.package;
        return !wish.stem.empty() ? wish.stem + ".deb"
                                  : fmt::format("{}_{}_{}.deb", package.name,
                                                without_epoch(package.version), package.arch);
    }

    Package identify(const std::string& file) override {
        // Listing the content unpacks it, and so finds damage.
        std::ignore = context_.output_of({"dpkg-deb", "--contents", file});
        const auto found = parse_packages(context_.output_of(
            {"dpkg-deb", "--show", "--showformat=${Package} ${Architecture} ${Version}\n", file}));
        return found.empty() ? Package{} : found.front();
    }

    void commit(const Transaction& transaction) override {
        Words arguments{"--allow-downgrades", "install"};
        for (const auto& [wish, file] : transaction.installs) {
            arguments.push_back(file.empty() ? apt_name(wish.package) + "=" + wish.package.version
                                             : file);
            if (file.empty()) {
                read_repositories();
            }
        }
        for (const PackageWish& wish : transaction.removals) {
            arguments.push_back(apt_name(wish.package) + "-");
        }
        for (const Package& package : transaction.pinned) {
            arguments.push_back(apt_name(package) + "=" + package.version);
        }
        make_database();
        const std::string simulation = simulate(arguments);
        refuse_other_removals(simulation, transaction);
        for (const Package& package : simulated_installs(simulation)) {
            transaction.admit(package);
        }
        const ProcessResult result = context_.target.change_through(
            apt(arguments), context_.wishes.timeout, "/", environment());
        if (!result.succeeded()) {
            throw_failure("apt-get", result);
        }
    }

  private:
    std::string database() {
        const auto real = tree_.folders().follow(dpkg_status);
        return tree_.outside(parent_folder(real.value_or(dpkg_status)));
    }

    void make_database() {
        for (const char* const folder :
             {"/var/lib/dpkg/info", "/var/lib/dpkg/updates", "/var/lib/apt"}) {
            tree_.make_folders(folder, 0755);
        }
        if (!tree_.status(dpkg_status)) {
            tree_.replace(dpkg_status, {}, {Item::Type::file, 0644, ::geteuid(), ::getegid()});
        }
    }

    std::string simulate(Words arguments) {
        arguments.insert(arguments.begin(), "--simulate");
        if (!has_lists_) {
            const ProcessResult alone =
                context_.target.ask(apt(arguments), context_.wishes.timeout, environment());
            if (alone.succeeded()) {
                return alone.output;
            }
            read_repositories();
        }
        const ProcessResult result =
            context_.target.ask(apt(arguments), context_.wishes.timeout, environment());
        if (!result.succeeded()) {
            throw_failure("apt-get", result);
        }
        return result.output;
    }

    static void refuse_other_removals(std::string_view simulation, const Transaction& transaction) {
        for (const std::string& name : simulated_removals(simulation)) {
            if (std::none_of(transaction.removals.begin(), transaction.removals.end(),
                             [&](const PackageWish& wish) { return wish.package.name == name; })) {
                throw Error{
                    fmt::format("the changes would also remove {}, which no list asks for", name)};
            }
        }
    }

    /// apt takes its first settings from the file in $APT_CONFIG.
    Words environment() {
        const std::string file = context_.work + "/apt.conf";
        if (!exists(file)) {
            for (const char* const folder :
                 {"/lists/partial", "/cache/archives/partial", "/empty"}) {
                make_folders(context_.work + folder);
            }
            // The hooks in a tree's own settings would run on this host.
            write_file_atomically(
                file, "Dir::Etc::parts \"/dev/null\";\nDir::Etc::main \"/dev/null\";\n");
            std::string sources;
            for (const Repository& one : context_.wishes.repositories) {
                sources += fmt::format("deb [{}] {} {}\n",
                                       one.key.empty() ? "trusted=yes" : "signed-by=" + one.key,
                                       one.url, one.suite.empty() ? "./" : join(one.suite, " "));
            }
            write_file_atomically(context_.work + "/sources.list", sources);
        }
        return tree_.is_live() ? Words{} : Words{"APT_CONFIG=" + file, "TMPDIR=" + context_.work};
    }

    Words apt(const Words& arguments) {
        const std::string& work = context_.work;
        const auto seconds =
            std::chrono::ceil<std::chrono::seconds>(context_.wishes.source_timeout).count();
        Words settings{"Dir::State::lists=" + work + "/lists",
                       "Dir::Cache=" + work + "/cache",
                       "APT::Sandbox::User=root",
                       "APT::Get::AutomaticRemove=false",
                       "APT::Update::Error-Mode=any",
                       "Acquire::Languages=none",
                       fmt::format("Acquire::http::Timeout={}", seconds),
                       "DPkg::Lock::Timeout=60",
                       "Dpkg::Use-Pty=0",
                       "DPkg::Options::=--force-confdef",
                       "DPkg::Options::=--force-confold"};
        if (!context_.wishes.repositories.empty()) {
            settings.insert(settings.end(), {"Dir::Etc::SourceList=" + work + "/sources.list",
                                             "Dir::Etc::SourceParts=" + work + "/empty"});
        }
        if (!tree_.is_live()) {
            settings.insert(settings.end(),
                            {"Dir=" + tree_.root(), "Dir::Log=" + work,
                             "Dir::State::status=" +
                                 (tree_.status(dpkg_status) ? database() + "/status" : "/dev/null"),
                             "DPkg::Options::=--root=" + tree_.root(),
                             "DPkg::Options::=--log=" + work + "/dpkg.log"});
            // Through env, since the packages' scripts cannot reach apt's TMPDIR from the root.
            settings.insert(settings.begin(),
                            {"Dir::Bin::dpkg=/usr/bin/env", "DPkg::Options::=--unset=TMPDIR",
                             "DPkg::Options::=dpkg"});
        }
        Words argv{"apt-get", "--quiet", "--yes", "--no-install-recommends"};
        for (const std::string& setting : settings) {
            argv.insert(argv.end(), {"-o", setting});
        }
        argv.insert(argv.end(), arguments.begin(), arguments.end());
        return argv;
    }

    void read_repositories() {
        if (!std::exchange(has_lists_, true)) {
            std::ignore = context_.output_of(apt({"update"}), environment());
        }
    }

    const PackageContext& context_;
    Tree& tree_;
    bool has_lists_ = false;
};

}  // namespace

std::unique_ptr<PackageManager> make_apt_manager(const PackageContext& context) {
    return std::make_unique<AptManager>(context);
}

}  // namespace cairn::sync
