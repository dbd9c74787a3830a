// SPDX-License-Identifier: GPL-2.0-or-later
// What a user asks of cairn sync, completed from cairn.conf's [sync] and the machine.
#pragma once

#include <optional>
#include <string>

#include "sync/config/desired.hpp"

namespace cairn::sync {

struct Request {
    std::string config_dir;
    /// Whether config_dir in config.machines counts.
    bool follows_config_dir = true;
    std::string host;
    std::string type;
    std::string root = "/";
    /// For a host name without one.
    std::string domain;
    /// The node's name in Slurm.
    std::string node;
    /// A job that does not keep the node from being idle.
    std::string own_job;
    /// For each step that has no deadline of its own.
    milliseconds timeout = std::chrono::seconds{30};
    /// For another run to end.
    milliseconds patience = std::chrono::minutes{35};
    Words only;
    /// now, idle or skip
    std::string packages = "now";
    /// no, idle or drain
    std::string reboot = "no";
    bool runs_hook = true;
    bool waits_for_services = true;
    bool force = false;
    /// Compare every file byte by byte.
    bool thorough = false;
    bool dry_run = false;
    /// Those of prolog, epilog and periodic in which Slurm's hooks sync.
    Words occasions{"prolog", "epilog", "periodic"};
};

/// From [sync], $LOSF_CONFIG_DIR and the machine's names.
Request default_request(const Config& config);

/// With its domain, if it has one.
std::string host_name(const Request& request, Reporter& report);

/// Reads config.machines, and reports what it found.
Identity identify_host(const Request& request, Reporter& report);

}  // namespace cairn::sync
