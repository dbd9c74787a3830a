// SPDX-License-Identifier: GPL-2.0-or-later
// The command line that cairn-sync and sync-nodes share.
#pragma once

#include "cli/command_line.hpp"
#include "cli/time_option.hpp"
#include "sync/request.hpp"

namespace cairn::cli {

/// With --exit-code.
constexpr int exit_changed = 3;

struct SyncOptions {
    std::string config_dir;
    std::string host;
    std::string type;
    std::string root;
    std::string timeout;
    std::string wait;
    bool json = false;

    sync::Words only;
    std::string packages;
    std::string reboot;
    bool no_hook = false;
    bool dry_run = false;
    bool force = false;
    bool thorough = false;
    bool no_block = false;
    bool exit_code = false;
    bool init = false;
    std::string cluster;

    std::string nodes;
    std::string launcher;
    std::string canary;
    std::optional<long> batch;
    std::string node_timeout;

    /// A subcommand's operands.
    sync::Words paths;
    /// Answer in the form that sync-nodes reads.
    bool is_agent = false;
};

About about_sync();
void declare_common_options(Command& command, SyncOptions& options);
void declare_sync_options(Command& command, SyncOptions& options);

/// Throws a UsageError for an option before `subcommand` that it has no use for.
void refuse_options_of_sync(const SyncOptions& options, const std::string& subcommand);

sync::Request request_from(const SyncOptions& options);

}  // namespace cairn::cli
