// SPDX-License-Identifier: GPL-2.0-or-later
// One run of the checks on this node, as `cairn check`, `nhc` and Slurm's three hooks share it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cli/cairn_conf.hpp"
#include "cli/check_slurm.hpp"
#include "health/response/responder.hpp"

namespace cairn::cli {

/// The section [check], if there is one. A dead file server is an Error, not a wait.
std::optional<health::Settings> read_check_settings(const std::string& cairn_conf);

struct CheckRequest {
    health::Occasion occasion = health::Occasion::periodic;
    std::uint32_t job = 0;
    /// In place of cairn.conf's.
    std::string config;
    /// One line of nhc.conf, without its mask, in place of a file.
    std::string command;
    std::optional<std::chrono::milliseconds> timeout;
    /// If absent, from the environment and the sysconfig file.
    std::optional<health::Site> site;
    health::RunOptions options;
    /// Read no checks unless cairn.conf has a [check] section.
    bool needs_section = false;
    bool only_lint = false;
    bool may_drain = true;
    /// Change nothing and tell nobody.
    bool dry_run = false;
};

class CheckRun {
  public:
    /// Reads cairn.conf and the checks. A fault in either is among plan().faults.
    explicit CheckRun(CheckRequest request);

    /// Whether cairn.conf has a [check] section, or is too faulty to tell.
    [[nodiscard]] bool is_configured() const { return is_configured_; }
    [[nodiscard]] const health::Settings& settings() const { return settings_; }
    [[nodiscard]] const health::Plan& plan() const { return plan_; }
    [[nodiscard]] const std::string& node() const { return names_.node; }
    [[nodiscard]] const std::string& file() const { return file_; }
    health::Responder& responder() { return *responder_; }

    /// Adds the faults and notes of the other sets' files to the plan's.
    void lint_other_sets();

    /// Nothing if the checks could not be run; the administrator has then been told.
    std::optional<health::Report> run();

    /// Drains or resumes the node, as far as the request allows.
    health::DrainOutcome act_on(const health::Report& report);

    /// Why run() gave nothing, a line for each cause.
    [[nodiscard]] const std::string& fault() const { return fault_; }

  private:
    /// Another set's run is Cairn's own, even under `nhc`.
    [[nodiscard]] health::Site read_site(bool is_for_this_run) const;
    [[nodiscard]] health::Surroundings surroundings(health::Occasion occasion) const;
    void make_responder();

    CheckRequest request_;
    health::HostNames names_;
    health::Settings settings_;
    bool is_configured_ = false;
    std::string file_;
    health::Plan plan_;
    std::string fault_;
    SlurmController controller_;
    std::optional<health::Responder> responder_;
};

}  // namespace cairn::cli
