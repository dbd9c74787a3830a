// SPDX-License-Identifier: GPL-2.0-or-later
#include "health/response/responder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/text.hpp"
#include "health/response/alerts.hpp"
#include "health/response/metrics.hpp"

namespace cairn::health {
namespace {

/// So long a node trusts that the brake still holds, which spares the controller a census from
/// each of thousands of failing nodes before each job.
constexpr std::time_t brake_memory = 300;

constexpr std::string_view slurms_reason = "Prolog error";

/// slurmd gives this reason after a failed prolog if the node is in service at that moment: because
/// slurmctld was away or has lost Cairn's drain, or a periodic run has just resumed it.
bool is_from_own_prolog(const NodeRecord& record, const Memory& memory) {
    constexpr std::time_t most_seconds_apart = 300;
    return record.reason == slurms_reason && memory.prolog_failed != 0 &&
           std::abs(record.reason_time - memory.prolog_failed) <= most_seconds_apart;
}

void forget_drain(Memory& memory) {
    memory.reason.clear();
    memory.clean_runs.clear();
}

std::ptrdiff_t count(const Report& report, const std::string& check,
                     std::optional<Status> status = std::nullopt) {
    return std::count_if(report.results.begin(), report.results.end(), [&](const Result& result) {
        return result.name == check &&
               result.verdict.status == status.value_or(result.verdict.status);
    });
}

}  // namespace

bool Responder::attempt(const std::function<void()>& action) {
    try {
        action();
        return true;
    } catch (const std::exception& error) {
        if (std::find(lines_.begin(), lines_.end(), error.what()) == lines_.end()) {
            lines_.emplace_back(error.what());
        }
        return false;
    }
}

void Responder::add_event(const std::string& line) {
    lines_.push_back(line);
    has_event_ = true;
}

Memory Responder::remember(const std::function<void(Memory&)>& change) {
    Memory before;
    if (!settings_.spool.empty() &&
        !attempt([&] { before = update_memory(settings_.spool, run_.node, change); })) {
        // Each further try could take the whole deadline again.
        settings_.spool.clear();
    }
    return before;
}

bool Responder::is_own(const std::string& reason, const Memory& memory, const Scope& scope) const {
    if (reason.empty()) {
        return scope.is_on("IGNORE_EMPTY_NOTE");
    }
    // Anybody's prolog can cause that one, so it takes more than having met it before.
    if (!memory.reason.empty() && reason.starts_with(memory.reason) && reason != slurms_reason) {
        // An administrator who adds to the reason has made it theirs.
        return reason == memory.reason;
    }
    return run_.occasion == Occasion::nhc ? parse_reason(reason).has_value()
                                          : is_cairns_reason(reason);
}

DrainOutcome Responder::drain(const Report& report) {
    std::vector<Failure> failures;
    for (const Result& result : report.results) {
        if (result.verdict.status == Status::failed && result.may_drain) {
            failures.push_back(
                {result.name, drain_reason(run_.occasion, run_.job, result.describe())});
        }
    }
    DrainOutcome outcome;
    if (failures.empty()) {
        return outcome;
    }
    const std::time_t now = std::time(nullptr);
    const auto forget_old_brakes = [&](Memory& memory) {
        std::erase_if(memory.braked, [&](const auto& entry) {
            return entry.second > now || now - entry.second >= brake_memory;
        });
    };
    Memory known = remember(forget_old_brakes);
    forget_old_brakes(known);
    // A reason is all that is known of a fault that this run does not look for and did not record.
    const auto may_replace = [&](const std::string& reason) {
        const auto parts = parse_reason(reason);
        return is_own(reason, known, report.scope) &&
               (!parts || parts->occasion == Occasion::nhc || reason == known.reason ||
                count(report, parts->check) > 0);
    };
    DrainPolicy policy{settings_.brake, may_replace};
    for (const auto& [check, time] : known.braked) {
        policy.braked.insert(check);
    }
    if (!attempt([&] { outcome = drain_node(controller_, run_.node, failures, policy); })) {
        outcome.went_wrong = true;
    }
    lines_.insert(lines_.end(), outcome.lines.begin(), outcome.lines.end());
    has_event_ = has_event_ || outcome.is_new;
    braked_ = outcome.braked;
    remember([&](Memory& memory) {
        if (outcome.is_new) {
            forget_drain(memory);
        }
        if (!outcome.reason.empty()) {
            memory.reason = outcome.reason;
            memory.clean_runs[run_.config] = 0;
        }
        if (run_.occasion == Occasion::prolog && (outcome.out_of_service || outcome.went_wrong)) {
            memory.prolog_failed = now;
        }
        for (const std::string& check : outcome.braked) {
            memory.braked.emplace(check, now);
        }
    });
    return outcome;
}

std::optional<Words> Responder::find_clean_files(const Report& report, const NodeRecord& record,
                                                 const Memory& memory,
                                                 const std::function<Report(Occasion)>& rerun) {
    // A node may have lost its memory, or been drained by another; then the reason tells the rest.
    const bool is_remembered = record.reason == memory.reason && !memory.clean_runs.empty();
    const auto parts = parse_reason(record.reason);
    const bool is_anonymous = !parts || parts->occasion == Occasion::nhc;
    std::map<std::string, unsigned> wanted = memory.clean_runs;
    if (!is_remembered && is_from_own_prolog(record, memory)) {
        wanted = {{settings_.sets.at(Occasion::prolog).config, 0}};
    } else if (!is_remembered) {
        wanted = {{is_anonymous ? run_.config : settings_.sets.at(parts->occasion).config, 0}};
    }
    const std::string check = parts ? parts->check : "";
    std::ptrdiff_t lines = count(report, check);
    std::ptrdiff_t passes = count(report, check, Status::passed);
    Words clean;
    for (const auto& entry : wanted) {
        const std::string& file = entry.first;
        const auto set =
            std::find_if(settings_.sets.begin(), settings_.sets.end(),
                         [&](const auto& other) { return other.second.config == file; });
        if (file != run_.config && set == settings_.sets.end()) {
            lines_.push_back(fmt::format("{} waits for clean runs of {}", run_.node, file));
            continue;
        }
        if (file != run_.config) {
            const Report again = rerun(set->first);
            if (!again.healthy()) {
                const Words failures = again.describe(Status::failed);
                lines_.push_back(fmt::format("{} stays drained, since the {} checks do not pass{}",
                                             run_.node, name_of(set->first),
                                             failures.empty() ? "" : ": " + failures.front()));
                return std::nullopt;
            }
            lines += count(again, check);
            passes += count(again, check, Status::passed);
        }
        clean.push_back(file);
    }
    // Where the file is known, the administrator may have taken the line out.
    if (passes == 0 && (lines > 0 || !(is_remembered || is_anonymous))) {
        lines_.push_back(
            fmt::format("{} stays drained, since {} has not passed", run_.node, check));
        return std::nullopt;
    }
    return clean;
}

bool Responder::resume(const Report& report, const std::function<Report(Occasion)>& rerun) {
    const unsigned needed = settings_.resume_after.value_or(run_.occasion == Occasion::nhc ? 1 : 3);
    const bool has_shown_health =
        report.healthy() &&
        std::any_of(report.results.begin(), report.results.end(),
                    [](const Result& result) { return result.verdict.status == Status::passed; }) &&
        std::none_of(report.results.begin(), report.results.end(),
                     [](const Result& result) { return result.verdict.ends_run; });
    if (!has_shown_health || needed == 0 || settings_.spool.empty() ||
        !report.scope.is_on("MARK_OFFLINE", true)) {
        return false;
    }
    attempt([&] {
        const NodeRecord record = controller_.look_at(run_.node);
        const Memory before = remember([&](Memory& memory) {
            if (!record.drained) {
                forget_drain(memory);
            }
        });
        if (!(record.drained || record.down) || record.in_transition || record.awaits_reboot ||
            !(is_own(record.reason, before, report.scope) || is_from_own_prolog(record, before))) {
            return;
        }
        std::optional<Words> clean;
        attempt([&] { clean = find_clean_files(report, record, before, rerun); });
        const auto add_run = [&](Memory& memory) {
            if (clean && memory.reason != record.reason) {
                forget_drain(memory);
                memory.reason = record.reason;
            }
            for (auto& [file, runs] : memory.clean_runs) {
                runs = clean ? runs : 0;
            }
            for (const std::string& file : clean.value_or(Words{})) {
                memory.clean_runs[file] = std::min(memory.clean_runs[file] + 1, needed);
            }
        };
        Memory after = remember(add_run);
        add_run(after);
        if (!clean || clean->empty()) {
            return;
        }
        unsigned fewest = needed;
        for (const auto& [file, runs] : after.clean_runs) {
            fewest = std::min(fewest, runs);
        }
        if (fewest < needed) {
            lines_.push_back(fmt::format("{} stays drained after {} of {} clean runs", run_.node,
                                         fewest, needed));
        } else if (controller_.look_at(run_.node).reason == record.reason) {
            controller_.resume(run_.node, record);
            resumed_ = true;
            add_event(
                fmt::format("resumed {}, which was drained for: {}", run_.node, record.reason));
            remember(forget_drain);
        }
    });
    return resumed_;
}

void Responder::tell(const std::string& state, const std::string& troubles, Words lines) {
    const Words channels = alert_channels(settings_);
    const auto topic = [&](const std::string& channel) { return channel + " " + run_.config; };
    const auto set_told = [](Memory& memory, const std::string& key, const std::string& value) {
        if (value.empty()) {
            memory.told.erase(key);
        } else {
            memory.told[key] = value;
        }
    };
    // Marked first, so that two runs at once send it once.
    Memory before = remember([&](Memory& memory) {
        for (const std::string& channel : channels) {
            set_told(memory, topic(channel), troubles);
        }
        for (auto& [file, runs] : memory.clean_runs) {
            runs = state == "healthy" || state == "resumed" || state == "warned" ? runs : 0;
        }
    });
    lines.insert(lines.end(), lines_.begin(), lines_.end());
    const Alert alert{run_.node, state, run_.set, run_.config, std::move(lines)};
    for (const std::string& channel : alert_channels(settings_)) {
        const std::string told = before.told[topic(channel)];
        if ((told != troubles || has_event_) &&
            !attempt([&] { send_alert(channel, alert, settings_); })) {
            remember([&](Memory& memory) {
                set_told(memory, topic(channel), told == troubles ? "unsent" : told);
            });
        }
    }
}

void Responder::send_metrics(const Report* report) {
    const Measures measures{run_.node, run_.set, report, !braked_.empty()};
    if (!settings_.metrics_dir.empty()) {
        attempt([&] { write_prometheus_file(measures, settings_.metrics_dir); });
    }
    if (!settings_.gmond_host.empty()) {
        attempt([&] { send_to_gmond(measures, settings_.gmond_host, settings_.gmond_port); });
    }
}

void Responder::publish(const Report& report) {
    std::string state;
    // Not the messages, whose figures change from run to run.
    std::string troubles;
    Words lines;
    for (const Status kind : {Status::failed, Status::unknown, Status::warned}) {
        for (const Result& result : report.results) {
            if (result.verdict.status == kind) {
                state = state.empty() ? name_of(kind) : state;
                troubles += fmt::format("{} {}{};", name_of(kind), result.name,
                                        braked_.contains(result.name) ? " braked" : "");
                lines.push_back(fmt::format("{} {}", name_of(kind), result.describe()));
            }
        }
    }
    if (state.empty()) {
        state = "healthy";
        lines.emplace_back("every check has passed");
    }
    tell(resumed_ ? "resumed" : braked_.empty() ? state : "braked", troubles, std::move(lines));
    send_metrics(&report);
}

void Responder::publish_unchecked(const std::string& cause) {
    Words lines{"the node was NOT checked:"};
    for (const std::string_view line : split(cause, '\n')) {
        lines.emplace_back(line);
    }
    constexpr std::size_t most_lines = 20;
    lines.resize(std::min(lines.size(), most_lines));
    tell("unchecked", lines.at(1), lines);
    send_metrics(nullptr);
}

}  // namespace cairn::health
