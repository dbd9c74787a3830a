// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/config/references.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "common/paths.hpp"
#include "common/text.hpp"
#include "sync/files/item.hpp"
#include "sync/lines.hpp"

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
        for (const std::string& folder : {parent, std::string{}}) {
            for (const std::string& name : {base + suffix_, base}) {
                if (auto found =
                        has(folder, name) ? examine(path_in(folder, name)) : std::nullopt) {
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
    std::optional<Reference> examine(const std::string& name) {
        // NFS would otherwise answer from a cache that is up to a minute old.
        struct statx fresh {};
        if (::statx(folder_.get(), name.c_str() + 1, AT_STATX_FORCE_SYNC, STATX_BASIC_STATS,
                    &fresh) != 0) {
            const int code = errno;
            throw SystemError{"cannot read the reference copy " + path_ + name, code};
        }
        struct stat status {};
        status.st_mode = fresh.stx_mode;
        status.st_ino = fresh.stx_ino;
        status.st_size = static_cast<off_t>(fresh.stx_size);
        status.st_mtim = {fresh.stx_mtime.tv_sec, fresh.stx_mtime.tv_nsec};
        status.st_ctim = {fresh.stx_ctime.tv_sec, fresh.stx_ctime.tv_nsec};
        if (S_ISDIR(status.st_mode)) {
            return std::nullopt;
        }
        if (!S_ISREG(status.st_mode) || (status.st_mode & S_IWOTH) != 0) {
            refuse_if_open_to_all(status, path_ + name);
            throw ConfigError{{path_ + name}, "this is not a plain file"};
        }
        Reference reference{name_ + name, status.st_mode & 0777, fresh.stx_uid, fresh.stx_gid};
        reference.stamp = stamp_of(status, fingerprint(reference.name));
        return reference;
    }

    std::string name_;
    std::string path_;
    std::string suffix_;
    UniqueFd folder_;
    std::unordered_map<std::string, Words> listings_;
};

std::string read_copy(const std::string& file) {
    const UniqueFd opened = open_file(file, O_RDONLY | O_NONBLOCK);
    struct stat status {};
    check_system(::fstat(opened.get(), &status), "cannot read", file);
    return read_content(opened.get(), status, file);
}

std::uint64_t fingerprint_of(const Variables& variables) {
    Records all{variables.begin, variables.end, variables.header};
    for (const auto& [name, value] : variables.values) {
        all.insert(all.end(), {name, value});
    }
    return fingerprint(encode_line(all));
}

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
        const std::string text = read_copy(path_in(desired.identity.directory, file->name));
        const auto lines = split_lines(trim(text), file->name);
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

const std::string& text_of(const Desired& desired, const PathRule& rule) {
    const Reference& reference = *rule.reference;
    if (!reference.text) {
        const std::string file = path_in(desired.identity.directory, reference.name);
        std::string text = read_copy(file);
        try {
            reference.text = rule.is_credential ? std::move(text)
                                                : desired.variables.expand(
                                                      std::move(text), header_location(reference));
        } catch (const Error& error) {
            throw ConfigError{{file}, error.what()};
        }
    }
    return *reference.text;
}

void read_references(Desired& desired, const Baselines& known, Reporter& report) {
    ReferenceFolder folder{desired.identity};
    desired.variables.header =
        read_file_if_present(parent_folder(folder.path()) + "/notify_header").value_or("");
    const std::uint64_t variables = fingerprint_of(desired.variables);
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
        if (reference.stamp != 0) {
            reference.stamp ^= variables + (rule.is_credential ? 1 : 0) +
                               (rule.kind == PathRule::Kind::partial ? 2 : 0);
        }
        if (const auto baseline = known.find(path); reference.stamp == 0 ||
                                                    baseline == known.end() ||
                                                    baseline->second.source != reference.stamp) {
            text_of(desired, rule);
        }
    }
    read_passwords(desired, folder);
}

}  // namespace cairn::sync
