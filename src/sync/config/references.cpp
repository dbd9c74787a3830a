// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/config/references.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "common/paths.hpp"
#include "common/text.hpp"
#include "sync/files/item.hpp"

namespace cairn::sync {
namespace {

/// Lists each folder once, where asking for each possible name would take four calls a file.
class ReferenceFolder {
  public:
    explicit ReferenceFolder(const Identity& identity)
        : name_{fmt::format("const_files/{}/{}", identity.cluster, identity.type)},
          path_{path_in(identity.directory, name_)},
          suffix_{"." + identity.host},
          folder_{::open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)} {
        check_system(folder_ || errno == ENOENT ? 0 : -1, "cannot read", path_);
    }

    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] bool exists() const { return static_cast<bool>(folder_); }
    bool is_empty() { return listing("").empty(); }

    /// The best copy for the absolute `target`.
    std::optional<Reference> find(const std::string& target) {
        const std::string base = last_part(target);
        const std::string parent = target.substr(0, target.size() - base.size() - 1);
        // A host's own copy wins, wherever it lies.
        for (const std::string& name : {base + suffix_, base}) {
            if (has(parent, name)) {
                if (auto found = read(path_in(parent, name))) {
                    return found;
                }
            }
            if (!parent.empty() && has("", name)) {
                if (auto found = read("/" + name)) {
                    return found;
                }
            }
        }
        return std::nullopt;
    }

  private:
    bool has(const std::string& folder, const std::string& name) {
        const Words& names = listing(folder);
        return std::binary_search(names.begin(), names.end(), name);
    }

    /// `folder` is empty or starts with a slash.
    const Words& listing(const std::string& folder) {
        if (const auto known = listings_.find(folder); known != listings_.end()) {
            return known->second;
        }
        Words names;
        if (folder.empty() ? exists()
                           : has(folder.substr(0, folder.rfind('/')), last_part(folder))) {
            UniqueFd opened{::openat(folder_.get(), ("." + folder).c_str(),
                                     O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
            if (opened || errno != ENOTDIR) {
                struct stat status {};
                check_system(opened ? ::fstat(opened.get(), &status) : -1, "cannot read",
                             path_ + folder);
                refuse_if_open_to_all(status, path_ + folder);
                names = list_folder(std::move(opened), path_ + folder);
            }
        }
        return listings_[folder] = std::move(names);
    }

    /// Nothing for a folder.
    std::optional<Reference> read(const std::string& name) {
        const std::string shown = path_ + name;
        const UniqueFd file{check_system(
            ::openat(folder_.get(), name.c_str() + 1, O_RDONLY | O_NONBLOCK | O_CLOEXEC),
            "cannot read the reference copy", shown)};
        struct stat status {};
        check_system(::fstat(file.get(), &status), "cannot read", shown);
        if (S_ISDIR(status.st_mode)) {
            return std::nullopt;
        }
        if (!S_ISREG(status.st_mode)) {
            throw ConfigError{{shown}, "this is not a plain file"};
        }
        refuse_if_open_to_all(status, shown);
        return Reference{name_ + name, read_content(file.get(), status, shown),
                         status.st_mode & 0777, status.st_uid, status.st_gid};
    }

    std::string name_;
    std::string path_;
    std::string suffix_;
    UniqueFd folder_;
    std::unordered_map<std::string, Words> listings_;
};

void read_passwords(Desired& desired, ReferenceFolder& folder) {
    for (Account& user : desired.users) {
        const auto password = user.fields.find("password");
        if (password == user.fields.end()) {
            continue;
        }
        const auto file = folder.find("/" + password->second);
        if (!file) {
            throw ConfigError{
                user.where, fmt::format("{}: the file that password names is not in {}", user.name,
                                        folder.path())};
        }
        const auto lines = split_lines(trim(file->text), file->name);
        const std::string_view hash = lines.size() == 1 ? trim(lines.front()) : "";
        if (hash.find_first_of("$!*") != 0 || hash.find_first_of(": \t") != std::string::npos) {
            throw ConfigError{{path_in(desired.identity.directory, file->name)},
                              "this must be one hash, as from `openssl passwd -6`, or ! or *"};
        }
        password->second = hash;
    }
}

}  // namespace

std::string header_location(const Reference& reference) {
    return "$LOSF_CONFIG_DIR/" + reference.name;
}

void read_references(Desired& desired, Reporter& report) {
    ReferenceFolder folder{desired.identity};
    desired.variables.header =
        read_file_if_present(parent_folder(folder.path()) + "/notify_header").value_or("");
    std::unordered_map<std::string_view, const std::string*> users_of;
    for (auto& [path, rule] : desired.paths) {
        if (!rule.has_text()) {
            continue;
        }
        report.step("reading the reference copy of", path);
        rule.reference = folder.find(path);
        if (!rule.reference) {
            if (!rule.is_optional &&
                (desired.warns_of_missing ? !folder.exists() : folder.is_empty())) {
                throw Error{
                    fmt::format("{} has no reference copy, since {} is missing or empty; is "
                                "the configuration only half mounted?",
                                path, folder.path())};
            }
            continue;
        }
        Reference& reference = *rule.reference;
        if (const auto [first, is_new] = users_of.emplace(reference.name, &path); !is_new) {
            desired.warnings.push_back(
                fmt::format("{} and {} share the reference copy {}; {}{} would be the second's own",
                            *first->second, path, reference.name, folder.path(), path));
        }
        if (rule.is_optional) {
            desired.warnings.push_back(
                fmt::format("{} is synced although [.../{}] says no, since {} exists", path,
                            desired.identity.type, reference.name));
        }
        try {
            if (!rule.is_credential) {
                reference.text =
                    desired.variables.expand(std::move(reference.text), header_location(reference));
            }
        } catch (const Error& error) {
            throw ConfigError{{path_in(desired.identity.directory, reference.name)}, error.what()};
        }
    }
    read_passwords(desired, folder);
}

}  // namespace cairn::sync
