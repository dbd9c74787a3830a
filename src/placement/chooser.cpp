// SPDX-License-Identifier: GPL-2.0-or-later
#include "placement/chooser.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/error.hpp"

namespace cairn::placement {
namespace {

class Consecutive final : public Chooser {
    using Run = std::span<const Place>;

    [[nodiscard]] Places choose_some(Run free, Run held, std::size_t count) const override {
        const auto holds = [&](Place place) {
            return std::binary_search(held.begin(), held.end(), place);
        };
        Places chosen;
        const auto take = [&](Run run, bool from_top) {
            const std::size_t size = std::min(run.size(), count - chosen.size());
            run = from_top ? run.last(size) : run.first(size);
            chosen.insert(chosen.end(), run.begin(), run.end());
        };
        std::vector<Run> runs;
        std::vector<Run> below_held;
        for (std::size_t first = 0, end = 1; first < free.size(); ++end) {
            if (end == free.size() || free[end] != free[end - 1] + 1) {
                const Run run = free.subspan(first, end - first);
                if (holds(run.front() - 1)) {
                    take(run, false);
                } else {
                    (holds(run.back() + 1) ? below_held : runs).push_back(run);
                }
                first = end;
            }
        }
        for (const Run run : below_held) {
            take(run, true);
        }
        std::stable_sort(runs.begin(), runs.end(),
                         [](Run left, Run right) { return left.size() > right.size(); });
        for (auto longest = runs.begin(); chosen.size() < count; ++longest) {
            auto best = longest;
            for (auto run = longest; run != runs.end() && run->size() >= count - chosen.size();
                 ++run) {
                best = run->size() < best->size() ? run : best;
            }
            take(*best, false);
        }
        std::sort(chosen.begin(), chosen.end());
        return chosen;
    }
};

}  // namespace

Places Chooser::choose(std::span<const Place> free, std::span<const Place> held,
                       std::size_t count) const {
    if (count > free.size()) {
        throw Error{fmt::format("{} nodes are wanted, and {} are free", count, free.size())};
    }
    if (count == 0 || count == free.size()) {
        return {free.begin(), free.begin() + static_cast<std::ptrdiff_t>(count)};
    }
    return choose_some(free, held, count);
}

std::unique_ptr<Chooser> consecutive_chooser() {
    return std::make_unique<Consecutive>();
}

}  // namespace cairn::placement
