// SPDX-License-Identifier: GPL-2.0-or-later
// Slurm's plugin makes a draft, which settles whether the job starts and on how many nodes. Those
// are swapped for idle nodes of the same kinds, and the plugin is offered these alone, so it has
// the last word. If it refuses, it makes its draft again.
#include "plugins/slurm/placement_jobs.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "plugins/slurm/versions.hpp"

namespace cairn::slurm {
namespace {

/// The records of a large machine outgrow the caches, so what is read of them is fetched ahead.
void for_each_node_in(bitstr_t* nodes, std::invocable<node_record_t&, int> auto&& visit) {
    constexpr int ahead = 16;
    const std::span table(node_record_table_ptr, node_record_count);
    const auto last = static_cast<int>(bit_fls(nodes));
    for (int index = std::max(0, static_cast<int>(bit_ffs(nodes))); index <= last; ++index) {
        if (bit_test(nodes, index) == 0 || table[index] == nullptr) {
            continue;
        }
        if (const node_record_t* const later = table[std::min(index + ahead, last)]) {
            __builtin_prefetch(&later->config_ptr);
            __builtin_prefetch(&later->sched_weight);
        }
        visit(*table[index], index);
    }
}

/// What may make one candidate differ from another for this job. Features, the partition, excluded
/// nodes and reservations are not here, as slurmctld offers no node that fails on those.
struct Kind {
    Kind(const node_record_t& node, const job_record_t& job)
        : cpus{node.config_ptr->cpus},
          memory{job.details->pn_min_memory == 0 ? 0 : node.config_ptr->real_memory},
          gres{job.gres_list_req == nullptr ? "" : text_of(node.gres)} {}

    auto operator<=>(const Kind&) const = default;

    uint16_t cpus;
    uint64_t memory;
    std::string_view gres;
};

/// Positions in the node table, by weight.
using Tiers = std::map<uint64_t, std::vector<int>>;

enum class Role : char { none, held, free };

class Trial {
  public:
    Trial(const InnerSelect& inner, const JobTest& test)
        : inner_{inner},
          test_{test},
          job_{*test.job},
          required_{job_.details->req_node_bitmap},
          memory_{job_.details->pn_min_memory} {}

    int ask(bitstr_t* nodes, bool may_preempt) const {
        job_.details->pn_min_memory = memory_;  // The plugin may change it to suit its nodes.
        JobTest test = test_;
        test.preemptable = may_preempt ? test.preemptable : nullptr;
        return inner_.job_test(nodes, test);
    }

    /// All the candidates but the heaviest. The required ones come first.
    [[nodiscard]] Tiers lighter_tiers(bitstr_t* offered) const {
        Tiers tiers;
        auto tier = tiers.end();
        for_each_node_in(offered, [&](const node_record_t& node, int index) {
            const uint64_t weight = is_required(index) ? 0 : node.sched_weight;
            if (tier == tiers.end() || tier->first != weight) {
                tier = tiers.try_emplace(weight).first;
            }
            tier->second.push_back(index);
        });
        if (!tiers.empty()) {
            tiers.erase(std::prev(tiers.end()));
        }
        return tiers;
    }

    /// Offers one more of `tiers` each time, and at last all the candidates.
    int draft(bitstr_t* offered, const Tiers& tiers, bitstr_t* nodes) const {
        const Bitmap so_far{bit_alloc(bit_size(offered))};
        std::size_t count = 0;
        for (const auto& [weight, indices] : tiers) {
            for (const int index : indices) {
                bit_set(so_far.get(), index);
            }
            count += indices.size();
            if (count >= std::max(test_.min_nodes, test_.wanted_nodes)) {
                bit_copybits(nodes, so_far.get());
                if (ask(nodes, false) == SLURM_SUCCESS) {
                    return SLURM_SUCCESS;
                }
            }
        }
        bit_copybits(nodes, offered);
        return ask(nodes, true);
    }

    /// Null if the draft should stand: it shares or preempts, or needs a node of unknown place.
    Bitmap improve(bitstr_t* offered, bitstr_t* draft, const Placer& placer) const {
        std::set<Kind> kinds;
        uint64_t heaviest = 0;
        std::size_t count = 0;
        bool all_idle = bit_super_set(draft, idle_node_bitmap) != 0;
        for_each_node_in(draft, [&](const node_record_t& node, int index) {
            all_idle = all_idle && node.sus_job_cnt == 0;
            ++count;
            if (!is_required(index)) {
                kinds.insert({node, job_});
                heaviest = std::max(heaviest, node.sched_weight);
            }
        });
        if (!all_idle || kinds.empty() || count < test_.min_nodes) {
            return nullptr;
        }
        std::vector<Role> roles(node_record_count, Role::none);
        const Bitmap idle{bit_copy(offered)};
        bit_and(idle.get(), idle_node_bitmap);
        for_each_node_in(idle.get(), [&](const node_record_t& node, int index) {
            if (is_required(index) || node.sched_weight < heaviest) {
                roles[index] = bit_test(draft, index) != 0 ? Role::held : Role::none;
            } else if (node.sched_weight == heaviest && node.sus_job_cnt == 0 &&
                       kinds.contains({node, job_})) {
                roles[index] = Role::free;
            }
        });
        placement::Places free;
        placement::Places held;
        free.reserve(placer.indices.size());
        for (placement::Place place = 0; place < placer.indices.size(); ++place) {
            if (const Role role = roles.at(placer.indices[place]); role != Role::none) {
                (role == Role::held ? held : free).push_back(place);
            }
        }
        const auto to_hold = static_cast<std::size_t>(std::ranges::count(roles, Role::held));
        if (held.size() < to_hold || held.size() + free.size() < count) {
            return nullptr;
        }
        placement::Places chosen = placer.chooser->choose(free, held, count - held.size());
        chosen.insert(chosen.end(), held.begin(), held.end());
        Bitmap better{bit_alloc(bit_size(draft))};
        for (const placement::Place place : chosen) {
            bit_set(better.get(), placer.indices[place]);
        }
        return chosen.size() == count ? std::move(better) : nullptr;
    }

  private:
    [[nodiscard]] bool is_required(int index) const {
        return required_ != nullptr && bit_test(required_, index) != 0;
    }

    const InnerSelect& inner_;
    const JobTest& test_;
    job_record_t& job_;
    bitstr_t* required_;
    uint64_t memory_;
};

int place_job(const InnerSelect& inner, bitstr_t* nodes, const JobTest& test, bool by_weight,
              const Placer* placer) noexcept {
    const job_record_t& job = *test.job;
    if (job.details == nullptr) {
        return EINVAL;
    }
    const Trial trial{inner, test};
    if (test.mode != SELECT_MODE_RUN_NOW || (!by_weight && placer == nullptr)) {
        return trial.ask(nodes, true);
    }
    const Bitmap offered{bit_copy(nodes)};
    Tiers tiers;
    if (by_weight) {
        guarded(placement_name, [&] { tiers = trial.lighter_tiers(nodes); });
    }
    const int status = trial.draft(offered.get(), tiers, nodes);

    // A draft that --switches has refused may still have a better one that it accepts.
    const bool has_draft = status == SLURM_SUCCESS || (job.req_switch > 0 && !job.best_switch);
    const bool preempts = test.to_preempt != nullptr && *test.to_preempt != nullptr &&
                          list_count(*test.to_preempt) > 0;
    if (placer == nullptr || !has_draft || preempts || job.details->contiguous != 0 ||
        !takes_whole_nodes(*job.details)) {
        return status;
    }
    Bitmap better;
    guarded(placement_name, [&] { better = trial.improve(offered.get(), nodes, *placer); });
    if (!better || bit_equal(better.get(), nodes) != 0) {
        return status;
    }
    bit_copybits(nodes, better.get());
    if (trial.ask(nodes, false) == SLURM_SUCCESS && bit_equal(better.get(), nodes) != 0) {
        return SLURM_SUCCESS;
    }
    debug("%s: JobId=%u keeps the nodes that Slurm chose", placement_name, job.job_id);
    return trial.draft(offered.get(), tiers, nodes);
}

/// As --switches=COUNT@TIME has it: on at most so many leaves, until the job has waited that long.
bool has_few_enough_leaves(job_record_t& job, bitstr_t* nodes, const Placer& placer) {
    const time_t now = time(nullptr);
    job.wait4switch_start = job.wait4switch_start == 0 ? now : job.wait4switch_start;
    const auto leaves = std::ranges::count_if(
        placer.leaves, [&](const Bitmap& leaf) { return bit_overlap_any(leaf.get(), nodes) != 0; });
    return leaves <= job.req_switch || now - job.wait4switch_start >= job.wait4switch;
}

}  // namespace

int test_job(const InnerSelect& inner, bitstr_t* nodes, const JobTest& test, bool by_weight,
             const Placer* placer) noexcept {
    const int status = place_job(inner, nodes, test, by_weight, placer);
    const bool must_count = status == SLURM_SUCCESS && test.mode == SELECT_MODE_RUN_NOW &&
                            test.job->req_switch > 0 && placer != nullptr &&
                            !placer->leaves.empty();
    return must_count && !has_few_enough_leaves(*test.job, nodes, *placer) ? EINVAL : status;
}

}  // namespace cairn::slurm
