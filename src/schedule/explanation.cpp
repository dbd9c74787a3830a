// SPDX-License-Identifier: GPL-2.0-or-later
#include "schedule/explanation.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace cairn::schedule {
namespace {

using Cause = Explanation::Cause;

bool lacks_licences(const Plan& plan, const Job& job) {
    const auto& extras = job.demand->extras;
    return std::any_of(extras.begin() + job.demand->named_pools, extras.end(),
                       [&](const Use& extra) {
                           return plan.spare(extra.pool, plan.now(), plan.now() + 1) < extra.count;
                       });
}

/// In whole minutes.
Time longest_gap(const Plan& plan, const Job& job) {
    const auto fits = [&](Time minutes) {
        return plan.fits(*job.demand, job.nodes, plan.now(), plan.now() + minutes * minute);
    };
    Time longest = 0;
    for (Time above = fits(1) ? job.limit / minute + 1 : 0; longest + 1 < above;) {
        const Time middle = (longest + above) / 2;
        (fits(middle) ? longest : above) = middle;
    }
    return longest;
}

}  // namespace

std::vector<Explanation> estimate_and_explain(Scheduler& scheduler, const Machine& machine,
                                              std::span<Job> jobs) {
    std::vector<Explanation> explanations(jobs.size());
    for (const Job& job : jobs) {
        auto& [cause, text] = explanations[&job - jobs.data()];
        if (job.held != nullptr) {
            cause = Cause::policy;
            text = fmt::format(" The site's policy holds it back: {}", job.held);
            continue;
        }
        cause = lacks_licences(scheduler.plan(), job) ? Cause::licences
                : job.state == Job::State::guaranteed ? Cause::resources
                                                      : Cause::priority;
        if (job.state == Job::State::guaranteed) {
            text =
                scheduler.drains_for(job.id)
                    ? " Enough nodes were free, but did not suit it. All that might are being kept "
                      "free for it."
                    : " Its start is guaranteed: what it needs is kept for it as other jobs end.";
        }
        if (cause == Cause::licences) {
            text += " Its licences are in use.";
        }
        if (const Time gap = longest_gap(scheduler.plan(), job);
            gap > 0 && gap < job.limit / minute && !scheduler.drains_for(job.id)) {
            text += fmt::format(
                " There are idle nodes, but they are needed before it would end. With a time limit "
                "of {} min or less it would fit now.",
                gap);
        }
        if (job.window >= 0) {
            text += fmt::format(" It belongs to the window \"{}\".",
                                scheduler.windows()[job.window].name);
        }
    }
    std::size_t place = 0;
    for (const Job* job : scheduler.estimate(jobs)) {
        auto& [cause, text] = explanations[job - jobs.data()];
        if (job->start != never && !job->may_have_guarantee) {
            text.insert(0, " Its QOS has no nodes kept for it, so it starts when it fits a gap.");
            continue;
        }
        if (job->start != never) {
            text.insert(0, fmt::format(" It is number {} in line for a guaranteed start, and "
                                       "starts sooner if it fits a gap.",
                                       ++place));
            continue;
        }
        int usable = 0;
        for (const int pool : job->demand->pools) {
            usable += machine.capacity[pool];
        }
        cause = cause == Cause::licences ? cause : Cause::unavailable;
        text +=
            scheduler.is_shut_out(*job) ? " It is too wide and too long to fit between the "
                                          "recurring windows. Ask for less time or fewer nodes."
            : usable < job->nodes
                ? fmt::format(" It needs {} nodes, and {} that suit it are up.", job->nodes, usable)
                : " A node or a licence that it names is not available.";
    }
    for (Explanation& each : explanations) {
        each.text.erase(0, 1);
    }
    return explanations;
}

}  // namespace cairn::schedule
