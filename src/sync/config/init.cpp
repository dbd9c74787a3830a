// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/config/init.hpp"

#include <fmt/core.h>

#include "common/paths.hpp"
#include "common/text.hpp"
#include "sync/config/machines.hpp"

namespace cairn::sync {
namespace {

constexpr const char* machines_text =
    R"(# Which hosts belong to which cluster and node type. See cairn-sync(1).
[Cluster-Names]
clusters = {cluster}

[{cluster}]
# Domains, separated by |. A * stands for any, or none.
domainname = {domain}
# Package files lie in <rpm_dir>/<arch>/.
rpm_dir = {top}/packages

# TYPE = a Perl pattern for the short host name. Exactly one must match.
master = ^{host}$
#login = ^login[0-9]+$
#compute = ^node[0-9]+$
)";

constexpr const char* cluster_text =
    R"(# The state of this cluster's nodes. [Section/TYPE] holds what is for one node type only.

[ConfigFiles]
# From const_files/{cluster}/TYPE/etc/motd, or else const_files/{cluster}/TYPE/motd.
#/etc/motd = yes
#/etc/cron.daily/mlocate = delete

[PartialConfigFiles]
#/etc/hosts = partial

[Credentials]
#/etc/munge/munge.key = yes

[VarSub]
# @ntp_host@ in a reference copy becomes this value.
#ntp_host = ntp.example.org

[SoftLinks]
#/etc/localtime = /usr/share/zoneinfo/UTC

[Permissions]
#/scratch/ = 1777

[Owners]
#/etc/munge/munge.key = munge:munge

[Groups]
#munge = gid=451

[Users]
#munge = uid=451 gid=munge home=/var/lib/munge shell=/sbin/nologin

[Services]
#munge = on
)";

constexpr const char* header_text =
    R"(# cairn sync manages this file, and replaces what is edited here. Its source is
# @losf_synced_file_location@
)";

constexpr const char* os_text = R"([OS Packages]
#master = rsync
#master = kernel version=5.14.0 release=427.el9 arch=x86_64
#master_remove = mlocate
)";

constexpr const char* custom_text = R"([Custom Packages]
#ALL = tool-1.0-1.x86_64 name=tool version=1.0 release=1 arch=x86_64 CHECKSUM

[Custom Packages/Aliases]

[Custom Packages/uninstall]
)";

}  // namespace

std::vector<std::string> start_configuration(const std::string& top, std::string cluster,
                                             const std::string& host_name) {
    cluster = cluster.empty() ? "cluster" : cluster;
    if (!is_plain_name(host_name)) {
        throw UsageError{quote(host_name) + " is not a host name"};
    }
    if (!is_plain_name(cluster) || equal_ignoring_case(cluster, "machines") ||
        equal_ignoring_case(cluster, "Cluster-Names")) {
        throw UsageError{quote(cluster) + " cannot be a cluster's name"};
    }
    const auto dot = host_name.find('.');
    const auto fill = [&](const char* text) {
        return fmt::format(
            fmt::runtime(text), fmt::arg("cluster", cluster), fmt::arg("top", top),
            fmt::arg("host", host_name.substr(0, dot)),
            fmt::arg("domain", dot == std::string::npos ? "*" : host_name.substr(dot + 1)));
    };
    // config.machines comes last, since it is what makes the folder a configuration.
    const std::vector<std::pair<const char*, const char*>> files{
        {"{top}/const_files/{cluster}/notify_header", header_text},
        {"{top}/os-packages/{cluster}/packages.config", os_text},
        {"{top}/custom-packages/{cluster}/packages.config", custom_text},
        {"{top}/config.{cluster}", cluster_text},
        {"{top}/config.machines", machines_text}};
    if (exists(fill(files.back().first))) {
        throw Error{fill(files.back().first) + " exists already; nothing was changed"};
    }
    make_folders(fill("{top}/const_files/{cluster}/master"));
    std::vector<std::string> written;
    for (const auto& [name, text] : files) {
        if (const std::string file = fill(name); !exists(file)) {
            make_folders(parent_folder(file));
            write_file_atomically(file, fill(text));
            written.push_back(file);
        }
    }
    return written;
}

}  // namespace cairn::sync
