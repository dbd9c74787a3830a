// SPDX-License-Identifier: GPL-2.0-or-later
// The state that the configuration asks of one node.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sync/baseline.hpp"
#include "sync/config/machines.hpp"
#include "sync/config/package_lists.hpp"
#include "sync/config/variables.hpp"
#include "sync/report.hpp"

namespace cairn::sync {

constexpr std::size_t largest_file = std::size_t{256} << 20;

struct Reference {
    /// Below the configuration's directory.
    std::string name;
    mode_t mode = 0;
    uid_t owner = 0;
    gid_t group = 0;
    std::uint64_t stamp = 0;
    /// For text_of(). It is not read ahead if it is as a baseline has it.
    mutable std::optional<std::string> text;
};

/// All that the sections say of one path.
struct PathRule {
    enum class Kind { attributes, folder, whole, partial, remove, link };
    Kind kind = Kind::attributes;
    Location where;
    std::string link_target;
    std::optional<mode_t> mode;
    /// Names or numbers; empty if not stated.
    std::string owner;
    std::string group;
    bool is_credential = false;
    /// The node type's own section says `no`, so a reference copy may be missing.
    bool is_optional = false;
    /// Of a whole or partial file, unless it is missing.
    std::optional<Reference> reference;

    [[nodiscard]] bool has_text() const { return kind == Kind::whole || kind == Kind::partial; }
};

/// A user or a group.
struct Account {
    std::string name;
    Location where;
    bool remove = false;
    /// uid, gid, home, shell, comment, groups, members, password: those that are stated.
    std::map<std::string, std::string> fields;
};

struct Desired {
    Identity identity;
    std::string commit;
    std::map<std::string, PathRule> paths;
    std::map<std::string, bool> services;
    std::vector<Account> users;
    std::vector<Account> groups;
    Variables variables;
    PackageWishes packages;
    /// Whether a whole file takes owner and mode from its reference copy.
    bool mirrors = true;
    bool warns_of_missing = false;
    bool hook_under_root = false;
    milliseconds hook_timeout = std::chrono::minutes{10};
    Words warnings;
};

/// Reads config.CLUSTER, without the files that it names.
Desired parse_desired(const LosfFile& config, const Identity& identity);

/// Reads all of the configuration that bears on the node, so that nothing is changed unless all is
/// there.
Desired read_desired(const Identity& identity, Reporter& report, const Baselines& known = {});

/// Without repeated or trailing slashes and ".". Throws a UsageError unless it is an absolute path
/// without "..".
std::string clean_path(std::string_view path);

}  // namespace cairn::sync
