// SPDX-License-Identifier: GPL-2.0-or-later
#include "schedule/lua_policy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <set>

#include "common/encoding.hpp"
#include "common/error.hpp"
#include "common/file.hpp"
#include "common/lua.hpp"
#include "common/text.hpp"

namespace cairn::schedule {
namespace {

/// The budget is renewed after so many jobs, so that a long queue does not break a sound file.
constexpr std::size_t jobs_per_budget = 1000;
constexpr LuaBudget budget{.instructions = 2'000'000, .time = std::chrono::milliseconds{100}};
constexpr int most_guarantees = 1000;
/// Each may cost a whole budget, so that user's other jobs are not asked about.
constexpr int most_faults = 3;
constexpr std::size_t longest_reason = 200;

std::string describe(const LuaValue& value) {
    if (const auto* text = std::get_if<std::string>(&value)) {
        return "the text " + quote(*text);
    }
    if (const auto* truth = std::get_if<bool>(&value)) {
        return *truth ? "true" : "false";
    }
    const auto number = lua_number(value);
    return number ? fmt::format("{}", *number) : "nil";
}

bool is_nil(const LuaValue& value) {
    return std::holds_alternative<std::monostate>(value);
}

const Facts& facts_of(const Job& job) {
    static const Facts none;
    return job.facts == nullptr ? none : *job.facts;
}

LuaRecord record_of(const Job& job, Time now) {
    const Facts& facts = facts_of(job);
    return {{"id", facts.id},
            {"name", facts.name},
            {"user", facts.user},
            {"account", facts.account},
            {"partition", facts.partition},
            {"qos", facts.qos},
            {"nodes", std::int64_t{job.size()}},
            {"limit", job.limit},
            {"wait", std::max<Time>(now - job.submit, 0)},
            {"slurm_priority", std::int64_t{facts.slurm_priority}},
            {"priority", job.priority},
            {"backfill_priority", job.backfill_priority}};
}

LuaRecord record_of(const Situation& situation, std::size_t waiting) {
    const std::time_t now = situation.now;
    std::tm local{};
    ::localtime_r(&now, &local);
    return {{"nodes", std::int64_t{situation.nodes}},
            {"waiting", static_cast<std::int64_t>(waiting)},
            {"time", situation.now},
            {"hour", local.tm_hour + local.tm_min / 60.0},
            {"weekday", std::int64_t{local.tm_wday == 0 ? 7 : local.tm_wday}}};
}

}  // namespace

/// One version of the file. Its faults are thrown.
class LuaPolicy::Script {
  public:
    Script(std::string_view source, const std::string& path)
        : source_{source}, lua_{source, path, budget} {
        const std::vector<std::string> known{"priority", "backfill_priority", "hold", "guarantees",
                                             "interval"};
        const std::vector<std::string> names = lua_.globals();
        if (names.empty()) {
            throw ConfigError{{path}, "the file sets none of " + join(known, ", ")};
        }
        for (const std::string& name : names) {
            if (std::ranges::find(known, name) == known.end()) {
                lua_.refuse(name.c_str(),
                            fmt::format("{} is neither local nor one of {}{}", quote(name),
                                        join(known, ", "), did_you_mean(name, known)));
            }
        }
        sets_priority_ = defines("priority");
        sets_backfill_ = defines("backfill_priority");
        holds_ = defines("hold");
        interval_ = whole_number("interval", lua_.global("interval"), day).value_or(minute);
        counts_guarantees_ = lua_.has_function("guarantees");
        if (!counts_guarantees_) {
            guarantees_ = whole_number("guarantees", lua_.global("guarantees"), most_guarantees);
        }
    }

    Rules rank(std::span<Job> jobs, const Situation& situation, Policy& built_in) {
        const bool asks_all =
            std::exchange(period_, situation.now / interval_) != situation.now / interval_;
        if (asks_all) {
            round_ = std::max(situation.now, round_ + 1);
            reasons_.clear();
        }
        answers_.clear();
        for (const Job& job : jobs) {
            answers_.push_back({job.priority, job.backfill_priority, job.held});
        }
        Rules rules = built_in.rank(jobs, situation);
        const LuaRecord machine = record_of(situation, jobs.size());
        if (counts_guarantees_) {
            lua_.refill();
            guarantees_ =
                whole_number("guarantees", lua_.call("guarantees", {machine}), most_guarantees);
        }
        std::vector<LuaArgument> arguments{LuaRecord{}, machine};
        std::size_t asked = 0;
        Faults faults;
        for (std::size_t place = 0; place < jobs.size(); ++place) {
            Job& job = jobs[place];
            Answer& answer = answers_[place];
            if ((asks_all || job.ranked_at != round_) &&
                (sets_priority_ || sets_backfill_ || holds_)) {
                if (asked++ % jobs_per_budget == 0) {
                    lua_.refill();
                }
                arguments.front() = record_of(job, situation.now);
                answer = ask(job, arguments, faults);
                job.ranked_at = round_;
            }
            job.priority = sets_priority_ ? answer.priority : job.priority;
            job.backfill_priority =
                sets_backfill_ ? answer.backfill_priority : job.backfill_priority;
            job.held = holds_ ? answer.held : nullptr;
        }
        has_ranked_ = has_ranked_ || (asked == 0 && !jobs.empty() && job_fault_.empty());
        if (faults.count > 0 || asked == jobs.size()) {
            job_fault_ = faults.first;
        }
        rules.guarantees = guarantees_.value_or(rules.guarantees);
        return rules;
    }

    [[nodiscard]] std::string_view source() const { return source_; }

    [[nodiscard]] bool has_ranked() const { return has_ranked_; }

    /// Why it fails on one user's jobs, or "".
    [[nodiscard]] const std::string& job_fault() const { return job_fault_; }

    /// The jobs bear another version's answers.
    void forget_answers() { period_ = -never; }

  private:
    struct Answer {
        double priority;
        double backfill_priority;
        const char* held;
    };

    /// Those of one ranking.
    struct Faults {
        int count = 0;
        std::string user;
        std::string first;
    };

    /// A user chooses some of a job's fields, and must not set the file aside by them. So only the
    /// fault of a second user's job is thrown.
    Answer ask(const Job& job, const std::vector<LuaArgument>& arguments, Faults& faults) {
        const std::string& user = facts_of(job).user;
        if (faults.count < most_faults || user != faults.user) {
            try {
                const Answer answer{
                    sets_priority_ ? number("priority", arguments, job.priority) : 0,
                    sets_backfill_ ? number("backfill_priority", arguments, job.backfill_priority)
                                   : 0,
                    holds_ ? reason(lua_.call("hold", arguments)) : nullptr};
                has_ranked_ = true;
                return answer;
            } catch (const ConfigError& error) {
                if (faults.count++ == 0) {
                    faults = {1, user, error.what()};
                } else if (user != faults.user) {
                    throw;
                }
                lua_.refill();
            }
        }
        return {job.priority, job.backfill_priority,
                holds_ ? "it fails on this user's jobs" : nullptr};
    }

    bool defines(const char* name) {
        if (!lua_.has_function(name) && !is_nil(lua_.global(name))) {
            lua_.refuse(name,
                        fmt::format("{} is {}, not a function", name, describe(lua_.global(name))));
        }
        return lua_.has_function(name);
    }

    std::optional<int> whole_number(const char* name, const LuaValue& value, Time most) {
        if (is_nil(value)) {
            return std::nullopt;
        }
        const double number = lua_number(value).value_or(0);
        if (number < 1 || number > static_cast<double>(most) || number != std::floor(number)) {
            lua_.refuse(name, fmt::format("{} is {}, not a whole number from 1 to {}", name,
                                          describe(value), most));
        }
        return static_cast<int>(number);
    }

    double number(const char* name, const std::vector<LuaArgument>& arguments, double for_nil) {
        const LuaValue value = lua_.call(name, arguments);
        const auto result = is_nil(value) ? for_nil : lua_number(value);
        // NaN has no place in an order, and would derail a sort.
        if (!result || std::isnan(*result)) {
            lua_.refuse(name, fmt::format("{} returned {}, not a number", name, describe(value)));
        }
        return *result;
    }

    const char* keep(const std::string& reason) {
        return reasons_.insert(one_line(reason.substr(0, longest_reason))).first->c_str();
    }

    const char* reason(const LuaValue& value) {
        if (const auto* text = std::get_if<std::string>(&value);
            text != nullptr && !text->empty()) {
            return keep(*text);
        }
        if (lua_number(value)) {
            lua_.refuse("hold", fmt::format("hold returned {}, not a reason, true, false or nil",
                                            describe(value)));
        }
        return is_nil(value) || value == LuaValue{false} ? nullptr : "the policy holds it";
    }

    std::string source_;
    LuaScript lua_;
    bool sets_priority_ = false;
    bool sets_backfill_ = false;
    bool holds_ = false;
    bool counts_guarantees_ = false;
    std::optional<int> guarantees_;
    Time interval_ = minute;

    bool has_ranked_ = false;
    std::string job_fault_;
    /// The number of the interval in which all jobs were last asked about.
    Time period_ = -never;
    /// Marks the jobs that have been asked about since. It never repeats, whatever the clock does.
    Time round_ = 0;
    std::set<std::string> reasons_;
    std::vector<Answer> answers_;
};

LuaPolicy::LuaPolicy(std::string path, Report report)
    : path_{std::move(path)}, report_{std::move(report)} {
    reload_if_changed();
}

LuaPolicy::~LuaPolicy() = default;

void LuaPolicy::move_to(std::string path) {
    if (path != path_) {
        path_ = std::move(path);
        source_.reset();
    }
}

bool LuaPolicy::reload_if_changed() {
    try {
        // By content, as a file's times can miss a quick second edit.
        const std::optional<std::string> before = std::exchange(source_, std::nullopt);
        source_ = read_file(path_, LuaScript::largest_source);
        if (source_ == before) {
            return false;
        }
        fault_.clear();
        auto script = std::make_unique<Script>(*source_, path_);
        if (is_best_in_force()) {
            last_good_ = std::move(in_force_);
            last_good_->forget_answers();
        }
        in_force_ = std::move(script);
        job_fault_.clear();
        return true;
    } catch (const std::exception& error) {
        note(fault_, error.what());
        return false;
    }
}

bool LuaPolicy::is_best_in_force() const {
    return in_force_ && (in_force_->has_ranked() || !last_good_);
}

std::string_view LuaPolicy::last_good_source() const {
    const Script* const best = is_best_in_force() ? in_force_.get() : last_good_.get();
    return best == nullptr ? "" : best->source();
}

void LuaPolicy::fall_back_on(std::string_view source) {
    if (source.empty() || (in_force_ && in_force_->source() == source)) {
        return;
    }
    try {
        (in_force_ ? last_good_ : in_force_) = std::make_unique<Script>(source, path_);
    } catch (const std::exception& error) {
        std::string unheeded;
        note(unheeded, std::string{"the former version: "} + error.what());
    }
}

Rules LuaPolicy::rank(std::span<Job> jobs, const Situation& situation) {
    while (in_force_) {
        try {
            const Rules rules = in_force_->rank(jobs, situation, *built_in_);
            if (!in_force_->job_fault().empty() && !in_force_->has_ranked() && last_good_) {
                throw Error{in_force_->job_fault()};
            }
            note(job_fault_, in_force_->job_fault());
            return rules;
        } catch (const std::exception& error) {
            in_force_ = std::move(last_good_);
            job_fault_.clear();
            note(fault_, error.what());
        }
    }
    for (Job& job : jobs) {
        job.held = nullptr;
    }
    return built_in_->rank(jobs, situation);
}

void LuaPolicy::note(std::string& fault, const std::string& cause) {
    const std::string before = std::exchange(fault, one_line(cause));
    if (fault != before && !fault.empty() && report_) {
        report_(fault);
    }
}

}  // namespace cairn::schedule
