// SPDX-License-Identifier: GPL-2.0-or-later
// cairn sched: what a job waits for.
#include <fmt/core.h>
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>

#include <algorithm>
#include <ctime>
#include <memory>

#include "cli/command_line.hpp"
#include "cli/report.hpp"
#include "common/error.hpp"
#include "common/json.hpp"
#include "common/local_time.hpp"
#include "common/text.hpp"
#include "schedule/explanation.hpp"

// libslurm exports these, but slurm.h does not declare them.
extern "C" char* slurm_job_state_string(uint32_t state);
// It has one of these two, by its version.
extern "C" [[gnu::weak]] const char* slurm_job_reason_string(job_state_reason reason);
extern "C" [[gnu::weak]] const char* slurm_job_state_reason_string(job_state_reason reason);
extern "C" std::int64_t slurm_bit_size(void* bitmap);
extern "C" int slurm_bit_test(void* bitmap, std::int64_t bit);

namespace {

using namespace cairn;

std::string text_of(const char* text) {
    return text == nullptr ? "" : text;
}

/// For a job that Slurm does not offer to the scheduler.
std::string explain_reason(const slurm_job_info_t& job) {
    switch (job.state_reason) {
        case WAIT_DEPENDENCY:
            return fmt::format("It waits for other jobs: {}.", text_of(job.dependency));
        case WAIT_DEP_INVALID:
            return fmt::format("It depends on {}, which can no longer come true.",
                               text_of(job.dependency));
        case WAIT_HELD:
            return "An administrator or Slurm itself has held it.";
        case WAIT_HELD_USER:
            return fmt::format("Its user has held it; \"scontrol release {}\" lets it go.",
                               job.job_id);
        case WAIT_TIME:
            return fmt::format("It may not begin before {}.",
                               local_time(job.eligible_time, "%FT%T"));
        case WAIT_RESERVATION:
            return fmt::format("It waits for the reservation {}.", quote(text_of(job.resv_name)));
        case WAIT_ARRAY_TASK_LIMIT:
            return fmt::format("Its array may run only {} tasks at once.", job.array_max_tasks);
        case WAIT_NO_REASON:
        case WAIT_PRIORITY:
        case WAIT_RESOURCES:
            return "sched/cairn has not planned it yet, or is not this cluster's scheduler.";
        default:
            return "Slurm keeps it from being planned; \"man squeue\" explains the reason.";
    }
}

int why(const std::string& name, bool as_json) {
    const auto parts = split(name, '_');
    const auto id = parse_integer<std::uint32_t>(parts.front());
    // squeue names the rest of an array 4711_[3-9], and its record has the array's own id.
    const bool is_rest = parts.back().starts_with('[') && parts.back().ends_with(']');
    const bool is_task = parts.size() > 1 && !is_rest;
    const std::uint32_t task =
        is_rest ? 0 : parse_integer<std::uint32_t>(parts.back()).value_or(NO_VAL);
    if (!id || parts.size() > 2 || task >= NO_VAL) {
        throw UsageError{quote(name) + " is not a job such as 4711 or 4711_3"};
    }
    slurm_init(nullptr);
    job_info_msg_t* answer = nullptr;
    if (slurm_load_job(&answer, *id, SHOW_ALL) != SLURM_SUCCESS || answer->record_count == 0) {
        const int code = answer == nullptr ? errno : ESLURM_INVALID_JOB_ID;
        throw Error{fmt::format("job {}: {}", name, slurm_strerror(code))};
    }
    const std::unique_ptr<job_info_msg_t, void (*)(job_info_msg_t*)> owned{answer,
                                                                           slurm_free_job_info_msg};
    // An array has a record for each task that has been split off, and one for the rest.
    const std::span records{answer->job_array, answer->record_count};
    const auto found = std::find_if(records.begin(), records.end(), [&](const auto& each) {
        auto* const rest = each.array_bitmap;
        return !is_task ? each.job_id == *id
                        : each.array_task_id == task ||
                              (rest != nullptr && task < slurm_bit_size(rest) &&
                               slurm_bit_test(rest, task) != 0);
    });
    if (found == records.end()) {
        throw Error{fmt::format("job {} has no such task", name)};
    }
    const slurm_job_info_t& job = *found;
    const bool waits = (job.job_state & JOB_STATE_BASE) == JOB_PENDING;
    const std::string state = slurm_job_state_string(job.job_state);
    const auto name_of_reason = slurm_job_reason_string != nullptr ? slurm_job_reason_string
                                                                   : slurm_job_state_reason_string;
    const std::string reason =
        job.state_desc != nullptr ? job.state_desc
                                  : name_of_reason(static_cast<job_state_reason>(job.state_reason));
    const std::string comment = text_of(job.system_comment);
    const std::size_t mark = comment.find(schedule::comment_mark);
    const std::string text = !waits ? ""
                             : mark == std::string::npos
                                 ? explain_reason(job)
                                 : comment.substr(mark + schedule::comment_mark.size());
    if (as_json) {
        fmt::print("{}\n", Json::object()
                               .set("job", job.job_id)
                               .set("state", state)
                               .set("reason", reason)
                               .set("start", job.start_time == 0 ? Json{} : Json{job.start_time})
                               .set("explanation", text)
                               .text());
    } else if (!waits) {
        fmt::print("Job {} does not wait: it is {}.\n", name, state);
    } else {
        fmt::print("Job {} waits ({}).\n{}\n", name, reason, text);
        if (job.start_time != 0) {
            fmt::print("Planned start{}: {}\n",
                       job.array_bitmap == nullptr ? "" : " of the array's next task",
                       local_time(job.start_time, "%FT%T"));
        }
    }
    return 0;
}

}  // namespace

int main(int argc, char** argv) {
    std::string job;
    bool as_json = false;
    return cli::run(argc, argv,
                    {"cairn sched", "Ask Cairn's scheduler about a job", "cairn sched why 4711"},
                    [&](cli::Command& root) {
                        root.subcommand({"why", "Say what a job waits for", "cairn sched why 4711"})
                            .option("job", job, "JOB", "A job's id, such as 4711 or 4711_3")
                            .required()
                            .flag("--json", as_json, "Print JSON")
                            .action([&] { return why(job, as_json); });
                    });
}
