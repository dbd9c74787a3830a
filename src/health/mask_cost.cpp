// SPDX-License-Identifier: GPL-2.0-or-later
#include "health/mask_cost.hpp"

#include <fmt/core.h>
#include <sys/time.h>

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <utility>

#include "common/error.hpp"
#include "common/isolation.hpp"
#include "common/text.hpp"

namespace cairn::health {
namespace {

constexpr std::uint64_t most_parts = 20'000;
/// At worst, the work doubles with each.
constexpr std::uint64_t harmless_choices = 16;

struct Size {
    std::uint64_t parts = 0;
    /// The places where a match can go on without taking a letter.
    std::uint64_t choices = 0;

    void add(const Size& other, std::uint64_t times = 1) {
        parts += other.parts * times;
        choices += other.choices * times;
    }
};

/// For the letter at `at`, which is neither a repeat nor a group's end.
std::uint64_t choices_at(std::string_view pattern, std::size_t at) {
    const char next = at + 1 < pattern.size() ? pattern[at + 1] : ')';
    switch (pattern[at]) {
        case '^':
        case '$':
            return 2;
        case '|':
            return at == 0 || pattern[at - 1] == '(' || next == '|' || next == ')' ? 1 : 0;
        case '\\':
            // A back-reference, or the edge of a word or of the text.
            return std::string_view{"123456789bB<>`'"}.find(next) != std::string_view::npos
                       ? harmless_choices + 1
                       : 0;
        default:
            return 0;
    }
}

}  // namespace

// regcomp copies what `+` and `{N,M}` repeat, so "x+++..." doubles with each letter. This errs on
// the large side, and takes what stands in brackets for operators too.
bool regex_may_be_slow(std::string_view pattern) {
    struct Group {
        Size earlier;
        Size last;
    };
    std::vector<Group> open(1);
    Size total;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
        const char letter = pattern[at];
        std::uint64_t copies = letter == '+' ? 2 : 1;
        bool is_repeat = letter == '+' || letter == '*' || letter == '?';
        if (const auto end = pattern.find('}', at); letter == '{' && end != pattern.npos) {
            for (const auto bound : split(pattern.substr(at + 1, end - at - 1), ',')) {
                copies = std::max(
                    copies, parse_integer<std::uint32_t>(bound).value_or(0) + std::uint64_t{1});
            }
            is_repeat = pattern.find_first_not_of("0123456789,", at + 1) == end;
            at = is_repeat ? end : at;
        }
        if (letter == '(') {
            open.emplace_back();
            ++open.back().earlier.choices;
            ++total.choices;
        } else if (letter == ')' && open.size() > 1) {
            Size whole = open.back().earlier;
            whole.add(open.back().last);
            open.pop_back();
            open.back().earlier.add(std::exchange(open.back().last, whole));
        } else if (is_repeat) {
            Size& last = open.back().last;
            ++last.choices;
            ++total.choices;
            total.add(last, copies - 1);
            last.add(Size{last}, copies - 1);
        } else {
            const Size one{1, choices_at(pattern, at)};
            at += letter == '\\' ? 1 : 0;
            open.back().earlier.add(std::exchange(open.back().last, one));
            total.add(one);
        }
        // Empty groups are copied too.
        if (total.parts > most_parts || total.choices > 50 * most_parts) {
            throw UsageError{fmt::format("its repeats come to more than {} parts", most_parts)};
        }
    }
    return total.choices > harmless_choices;
}

bool glob_may_be_slow(std::string_view pattern) {
    const auto open = pattern.find('(');
    if (open == pattern.npos || open == 0) {
        return pattern.rfind('(') != open;
    }
    const bool repeats = pattern[open - 1] == '*' || pattern[open - 1] == '+';
    return pattern.rfind('(') != open || std::ranges::count(pattern, '*') > 2 ||
           (repeats && pattern.find_first_of("|*?", open) < pattern.rfind(')'));
}

bool within_budget(const std::function<bool()>& work) {
    constexpr int budget_ms = 250;
    const Transcript trial = run_isolated(std::chrono::seconds{30}, [&](const Send& send) {
        const itimerval budget{.it_value = {.tv_usec = budget_ms * 1000L}};
        ::signal(SIGPROF, SIG_DFL);
        ::setitimer(ITIMER_PROF, &budget, nullptr);
        send(work() ? "1" : "0");
    });
    if (trial.records.empty()) {
        // On a busy node, the child's signal may be learnt too late.
        const bool is_spent = trial.fault == fmt::format("killed by signal {}", SIGPROF) ||
                              trial.fault == Worker::unknown_end;
        throw UsageError{
            is_spent ? fmt::format("it takes more than {} ms; write it more simply", budget_ms)
                     : "it could not be tried: " + trial.fault.value_or("")};
    }
    return trial.records.front() == "1";
}

}  // namespace cairn::health
