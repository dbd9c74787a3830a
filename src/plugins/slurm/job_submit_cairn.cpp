// SPDX-License-Identifier: GPL-2.0-or-later
// job_submit/cairn: refuses at once, with the reason, what could never run.
#include <span>

#include "admission/admission.hpp"
#include "admission/chos_names.hpp"
#include "common/text.hpp"
#include "plugins/slurm/slurm.hpp"

CAIRN_SLURM_PLUGIN("job_submit/cairn", "Cairn: refuses jobs that could never run");

namespace {

using namespace cairn;
using admission::Refusal;
using slurm::given;
using slurm::text_of;

admission::ChosNames* chos_names = nullptr;

/// The kinds of node in a list of partitions. None if Slurm is going to refuse the list itself.
admission::Machine machine_for(const char* partitions) {
    admission::Machine machine{.cray = slurm::on_a_cray(),
                               .counts_memory = (slurm_conf.select_type_param & CR_MEMORY) != 0};
    // Slurm refuses a longer list too, but only after it has asked its plugins.
    constexpr std::size_t longest_list = 1024;
    const std::string_view names = text_of(partitions);
    if (names.size() > longest_list) {
        return machine;
    }
    // A job in a reservation goes to the reservation's partition, so any node may be its.
    slurm::Bitmap nodes;
    for (const std::string_view name :
         names.empty() ? std::vector<std::string_view>{} : split(names, ',')) {
        const part_record_t* const partition = find_part_record(std::string{name}.data());
        if (partition == nullptr || partition->node_bitmap == nullptr) {
            return machine;
        }
        nodes ? bit_or(nodes.get(), partition->node_bitmap)
              : nodes.reset(bit_copy(partition->node_bitmap));
    }
    slurm::for_each_in<config_record_t>(config_list, [&](const config_record_t& kind) {
        if (kind.node_bitmap != nullptr &&
            (!nodes || bit_overlap_any(kind.node_bitmap, nodes.get()) != 0)) {
            machine.kinds.push_back(
                {kind.cpus, kind.real_memory, admission::gres_count(text_of(kind.gres), "gpu")});
        }
    });
    return machine;
}

/// Lays what a submission or an update gives over `request`. False if it gives nothing.
bool overlay(admission::Request& request, const job_desc_msg_t& asked) {
    bool changed = false;
    const auto take = [&](std::uint64_t& field, auto value) {
        if (given(value) != 0) {
            field = value;
            changed = true;
        }
    };
    take(request.tasks, asked.num_tasks);
    if (given(asked.min_nodes) > request.max_nodes) {
        request.max_nodes = 0;
    }
    take(request.max_nodes, asked.max_nodes);
    take(request.tasks_per_node, asked.ntasks_per_node);
    take(request.cpus_per_task, asked.cpus_per_task);
    take(request.min_cpus_per_node, asked.pn_min_cpus);
    if (asked.pn_min_memory != NO_VAL64) {
        const slurm::Memory memory{asked.pn_min_memory};
        request.memory_per_node_mb = memory.per_node;
        request.memory_per_cpu_mb = memory.per_cpu;
        changed = true;
    }
    if (asked.tres_per_node != nullptr) {
        request.gpus_per_node = admission::gres_count(asked.tres_per_node, "gpu");
        changed = true;
    }
    request.oversubscribe = asked.shared == JOB_SHARED_OK;
    request.overcommit = request.overcommit || given(asked.overcommit) != 0;
    return changed || request.oversubscribe || given(asked.overcommit) != 0 ||
           asked.partition != nullptr;
}

admission::Request request_of(const job_record_t& job) {
    const job_details_t& details = *job.details;
    const slurm::Memory memory{details.pn_min_memory};
    return {.tasks = given(details.num_tasks),
            .max_nodes = given(details.max_nodes),
            .tasks_per_node = given(details.ntasks_per_node),
            .cpus_per_task = given(details.cpus_per_task),
            .memory_per_node_mb = memory.per_node,
            .memory_per_cpu_mb = memory.per_cpu,
            .gpus_per_node = admission::gres_count(text_of(job.tres_per_node), "gpu"),
            .overcommit = details.overcommit != 0};
}

std::optional<Refusal> judge_chos(const job_desc_msg_t& asked) {
    constexpr std::string_view option = "_SLURM_SPANK_OPTION_chos_chos=";
    for (const char* const entry : std::span{asked.spank_job_env, asked.spank_job_env_size}) {
        if (text_of(entry).starts_with(option)) {
            if (auto message = chos_names->refusal(text_of(entry).substr(option.size()))) {
                return Refusal{Refusal::Cause::unsupported, std::move(*message)};
            }
        }
    }
    return std::nullopt;
}

int error_code(const std::optional<Refusal>& refusal) {
    if (!refusal) {
        return SLURM_SUCCESS;
    }
    switch (refusal->cause) {
        case Refusal::Cause::cpus:
            return ESLURM_INVALID_CPU_COUNT;
        case Refusal::Cause::memory:
            return ESLURM_INVALID_TASK_MEMORY;
        case Refusal::Cause::gpus:
            return ESLURM_INVALID_GRES;
        case Refusal::Cause::unsupported:
            break;
    }
    return ESLURM_NOT_SUPPORTED;
}

void tell(char** message, const Refusal& refusal) {
    xstrfmtcat(*message, "%s%s", *message == nullptr ? "" : "\n", refusal.message.c_str());
}

}  // namespace

extern "C" {

int init() {
    return slurm::guarded(plugin_type, [] {
        chos_names = new admission::ChosNames{
            Config::default_path(),
            [](const std::string& message) { error("%s: %s", plugin_type, message.c_str()); }};
    });
}

int fini() {
    delete chos_names;
    chos_names = nullptr;
    return SLURM_SUCCESS;
}

// If a check itself fails, the job is let through: Slurm and the nodes still have their own.

int job_submit(job_desc_msg_t* asked, uint32_t /*uid*/, char** message) {
    std::optional<Refusal> refusal;
    slurm::guarded(plugin_type, [&] {
        admission::Request request{.heterogeneous = asked->het_job_offset != NO_VAL};
        overlay(request, *asked);
        const bool by_default = asked->partition == nullptr && asked->reservation == nullptr;
        refusal = admission::judge(request,
                                   machine_for(by_default ? default_part_name : asked->partition));
        if (!refusal) {
            refusal = judge_chos(*asked);
        }
        if (refusal) {
            tell(message, *refusal);
        }
    });
    return error_code(refusal);
}

#if CAIRN_SLURM_24
int job_modify(job_desc_msg_t* asked, job_record_t* job, uint32_t uid, char** message) {
#else
int job_modify(job_desc_msg_t* asked, job_record_t* job, uint32_t uid) {
#endif
    std::optional<Refusal> refusal;
    slurm::guarded(plugin_type, [&] {
        if (job->details == nullptr) {
            return;
        }
        admission::Request request = request_of(*job);
        if (!IS_JOB_PENDING(job)) {
            request = {};  // Its shape is settled, and it may only shrink.
        }
        if (overlay(request, *asked)) {
            refusal = admission::judge(
                request,
                machine_for(asked->partition != nullptr ? asked->partition : job->partition));
        }
        // Slurm asks its plugins before it checks who may change the job.
        if (refusal && (uid == job->user_id || validate_operator(uid))) {
#if CAIRN_SLURM_24
            tell(message, *refusal);
#endif
            // Slurm 22.05 sends scontrol nothing but the error's number.
            slurm::assign(job->system_comment, "Update refused: " + refusal->message);
            last_job_update = time(nullptr);
        }
    });
    return error_code(refusal);
}

}  // extern "C"
