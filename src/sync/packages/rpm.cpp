// SPDX-License-Identifier: GPL-2.0-or-later
// rpm changes the node, through sync-rpm. dnf only resolves and downloads: its own transaction
// knows neither --nodeps nor --relocate, which LosF's lists ask for package by package.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "common/installation.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"
#include "sync/lines.hpp"
#include "sync/packages/manager.hpp"
#include "sync/packages/simulation.hpp"

namespace cairn::sync {
namespace {

constexpr const char* query_format = "%{name} %{arch} %{version}-%{release}\n";
/// As in sync_rpm.cpp.
constexpr int lacks_dependencies = 3;

class RpmManager : public PackageManager {
  public:
    explicit RpmManager(const PackageContext& context)
        : context_{context}, tree_{context.target.tree} {}

    std::vector<Package> installed() override {
        // Asked about a database that is not there, rpm would make one.
        if (!rpm_database(tree_)) {
            return {};
        }
        std::vector<Package> packages = parse_packages(context_.output_of(
            {"rpm", "--root", tree_.root(), "--dbpath", database(), "--query", "--all",
             "--nodigest", "--nosignature", "--queryformat", query_format}));
        std::erase_if(packages, [](const Package& one) { return one.name == "gpg-pubkey"; });
        return packages;
    }

    std::vector<Package> newest(const std::vector<Package>& packages) override {
        Words arguments{"--quiet", "repoquery", "--latest-limit=1", "--queryformat", query_format};
        for (const Package& package : packages) {
            arguments.push_back(package.name);
        }
        std::vector<Package> found = parse_packages(context_.output_of(dnf(arguments)));
        std::erase_if(found, [](const Package& one) { return one.arch == "src"; });
        return found;
    }

    std::vector<Package> upgrades(const Words& names, const std::vector<Package>& frozen) override {
        Words arguments{"--verbose", "--assumeno", "--nobest", "upgrade"};
        for (const Package& package : frozen) {
            arguments.push_back("--exclude=" + package.name);
        }
        arguments.insert(arguments.end(), names.begin(), names.end());
        const ProcessResult result = context_.target.ask(dnf(arguments), context_.wishes.timeout);
        if (!result.succeeded() && result.errors.find("Operation aborted") == std::string::npos) {
            throw_failure("dnf", result);
        }
        return simulated_upgrades(result.output);
    }

    [[nodiscard]] std::string file_name(const PackageWish& wish) const override {
        const Package& package = wish.package;
        return (wish.stem.empty() ? label_of(package) : wish.stem) + ".rpm";
    }

    Package identify(const std::string& file) override {
        if (!context_.target.ask(on_file({"--checksig"}, file), context_.wishes.timeout)
                 .succeeded()) {
            throw Error{"it is damaged, or no RPM"};
        }
        const auto found = parse_packages(context_.output_of(
            on_file({"--query", "--package", "--queryformat", query_format}, file)));
        return found.empty() ? Package{} : found.front();
    }

    void commit(const Transaction& wanted) override {
        const bool has_all_files = std::none_of(wanted.installs.begin(), wanted.installs.end(),
                                                [](const auto& one) { return one.file.empty(); });
        ProcessResult result = run(has_all_files ? wanted : completed(wanted));
        if (has_all_files && result.outcome == ProcessResult::Outcome::exited &&
            result.code == lacks_dependencies && !wanted.installs.empty() && has_repositories()) {
            result = run(completed(wanted));
        }
        if (!result.succeeded()) {
            throw_failure("rpm", result);
        }
    }

  private:
    static std::string label_of(const Package& package) {
        return Package{package.name, package.arch, std::string{without_epoch(package.version)}}
            .label();
    }

    [[nodiscard]] Words on_file(Words options, const std::string& file) const {
        options.insert(options.begin(),
                       {"rpm", "--nosignature", "--dbpath", context_.work + "/no-database"});
        options.push_back(file);
        return options;
    }

    const std::string& usual_database() {
        if (usual_database_.empty()) {
            usual_database_ = clean_path(trim(context_.output_of({"rpm", "--eval", "%{_dbpath}"})));
        }
        return usual_database_;
    }

    /// Free of links, since rpm opens it from outside the root.
    std::string database() {
        const auto file = rpm_database(tree_);
        const std::string folder = file ? parent_folder(*file) : usual_database();
        if (!file) {
            tree_.make_folders(folder, 0755);
        }
        std::string real = tree_.folders().find(folder)->path;
        for (const std::string& name : tree_.is_live() ? Words{} : tree_.list(real)) {
            if (tree_.look(path_in(real, name), Tree::Depth::status).type == Item::Type::link) {
                throw Error{path_in(real, name) +
                            " is a link, which rpm would follow out of the root"};
            }
        }
        return real;
    }

    bool has_repositories() {
        return !context_.wishes.repositories.empty() || !tree_.list("/etc/yum.repos.d").empty();
    }

    std::string release_version() {
        const std::string text = tree_.read("/etc/os-release").value_or("");
        for (const std::string_view line : split(text, '\n')) {
            if (line.starts_with("VERSION_ID=")) {
                return std::string{
                    split(without_quotes(line.substr(line.find('=') + 1)), '.').front()};
            }
        }
        return "0";
    }

    /// dnf gets a root of its own with a copy of the database, and so writes nothing on the node.
    void prepare_dnf(const std::string& root) {
        const auto copy = [&](const std::string& from, const std::string& to) {
            make_folders(to);
            for (const std::string& name : tree_.list(from)) {
                const std::string file = path_in(from, name);
                const auto real = tree_.folders().follow(file);
                std::error_code failure;
                if (real && tree_.look(*real, Tree::Depth::status).type == Item::Type::file &&
                    !name.starts_with("__db.") &&
                    !std::filesystem::copy_file(tree_.outside(*real), path_in(to, name), failure)) {
                    throw SystemError{"cannot copy " + file, failure.value()};
                }
            }
        };
        if (const auto file = rpm_database(tree_)) {
            copy(parent_folder(*file), root + usual_database());
        }
        for (const char* const folder : {"/etc/dnf/vars", "/etc/dnf/modules.d"}) {
            copy(folder, root + folder);
        }
        const std::string repositories = root + "/etc/yum.repos.d";
        if (context_.wishes.repositories.empty()) {
            copy("/etc/yum.repos.d", repositories);
        }
        make_folders(repositories);
        for (const Repository& one : context_.wishes.repositories) {
            write_file_atomically(
                fmt::format("{}/{}.repo", repositories, one.name),
                fmt::format("[{0}]\nname={0}\nbaseurl={1}\ngpgcheck={2:d}\ngpgkey={3}\n", one.name,
                            one.url, !one.key.empty(), one.key.empty() ? "" : "file://" + one.key));
        }
        write_file_atomically(
            root + "/etc/dnf/dnf.conf",
            fmt::format(
                "[main]\ninstall_weak_deps=0\nskip_if_unavailable=0\ninstallonly_limit=0\n"
                "gpgcheck=1\ndiskspacecheck=0\nretries=2\ntimeout={}\n",
                std::chrono::ceil<std::chrono::seconds>(context_.wishes.source_timeout).count()));
    }

    Words dnf(const Words& arguments) {
        if (!has_repositories()) {
            throw Error{
                "there is no repository: neither [Repositories] nor /etc/yum.repos.d names one"};
        }
        const std::string root = context_.work + "/dnf";
        if (!exists(root)) {
            prepare_dnf(root);
        }
        Words argv{"dnf", "--installroot=" + root, "--releasever=" + release_version()};
        argv.insert(argv.end(), arguments.begin(), arguments.end());
        return argv;
    }

    /// With a file for each package, and with the dependencies.
    Transaction completed(Transaction transaction) {
        const std::string folder = context_.work + "/downloads";
        make_folders(folder);
        Words arguments{"--quiet",        "--assumeyes",    "install",
                        "--downloadonly", "--allowerasing", "--destdir=" + folder};
        for (const auto& [wish, file] : transaction.installs) {
            if (file.empty() || !wish.no_dependencies) {
                arguments.push_back(file.empty() ? label_of(wish.package) : file);
            }
        }
        std::ignore = context_.output_of(dnf(arguments));
        for (const std::string& name : list_folder(folder)) {
            const std::string file = path_in(folder, name);
            const Package package = identify(file);
            const auto own =
                std::find_if(transaction.installs.begin(), transaction.installs.end(),
                             [&](const auto& one) { return one.wish.package.covers(package); });
            if (own != transaction.installs.end()) {
                own->file = own->file.empty() ? file : own->file;
                continue;
            }
            transaction.admit(package);
            transaction.installs.push_back(
                {{.package = package, .alongside = is_kernel_package(package.name)}, file});
        }
        for (const auto& [wish, file] : transaction.installs) {
            if (file.empty()) {
                throw Error{"dnf brought no file for " + wish.package.label()};
            }
        }
        return transaction;
    }

    ProcessResult run(const Transaction& transaction) {
        const std::string helper = installation().libexec + "/sync-rpm";
        if (::access(helper.c_str(), X_OK) != 0) {
            throw Error{"this Cairn was built without librpm, and so cannot change RPM packages"};
        }
        const auto flags_of = [](const PackageWish& wish) {
            return fmt::format("{}{}{}{}", wish.alongside ? "a" : "",
                               wish.no_dependencies ? "d" : "", wish.force ? "f" : "",
                               wish.ignore_size ? "s" : "");
        };
        Words argv{helper, tree_.root(), database()};
        for (const PackageWish& wish : transaction.removals) {
            argv.push_back(encode_line({"erase", wish.package.label(), flags_of(wish)}));
        }
        for (const auto& [wish, file] : transaction.installs) {
            Records fields{"install", file, flags_of(wish)};
            fields.insert(fields.end(), wish.relocations.begin(), wish.relocations.end());
            argv.push_back(encode_line(fields));
        }
        return context_.target.change_through(argv, context_.wishes.timeout);
    }

    const PackageContext& context_;
    Tree& tree_;
    std::string usual_database_;
};

}  // namespace

std::optional<std::string> rpm_database(Tree& tree) {
    // Debian's rpm keeps its database in the home folder.
    const char* const home = std::getenv("HOME");
    const std::string own = clean_path(fmt::format("/{}/.rpmdb", home == nullptr ? "root" : home));
    for (const std::string& folder :
         Words{"/var/lib/rpm", "/usr/lib/sysimage/rpm", own, "/root/.rpmdb"}) {
        for (const char* const name : {"rpmdb.sqlite", "Packages.db", "Packages"}) {
            if (tree.status(path_in(folder, name))) {
                return path_in(folder, name);
            }
        }
    }
    return std::nullopt;
}

std::unique_ptr<PackageManager> make_rpm_manager(const PackageContext& context) {
    return std::make_unique<RpmManager>(context);
}

}  // namespace cairn::sync
