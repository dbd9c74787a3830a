#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# sched/cairn and cairn sched
# shellcheck disable=SC2154
load ../lib/sched

# $first runs on half of the nodes, $large needs all, and $long would delay it.
start_with_a_large_job_waiting() {
    start_sched
    first=$(job -N2 -t 60)
    runs "$first"
    large=$(job -N4 -t 30)
    long=$(job -N2 -t 90)
}

@test "a large job gets a guarantee, only short jobs fill the gap, and squeue shows the plan" {
    start_with_a_large_job_waiting
    short=$(job -N1 -t 30)
    runs "$short"
    waits "$large" Resources
    eventually prints "$(at "$first" EndTime)" at "$large" StartTime
    eventually prints $(($(at "$first" EndTime) + 1800)) at "$long" StartTime
    says "$large" "Its start is guaranteed"
    says "$short" "does not wait: it is RUNNING"
    equal "$(inside cairn sched why --json "$large" | jq .start)" "$(at "$first" EndTime)"
    run -1 inside cairn sched why 999
    run -2 inside cairn sched why 1x

    # It gets as much as the gap has.
    elastic=$(job -N1 -t 600 --time-min 10)
    runs "$elastic"
    [[ $(job_field "$elastic" TimeLimit) =~ ^(5[89]|1:00):00$ ]]

    cairn sandbox stop slurmctld
    cairn sandbox start slurmctld 3>&-
    scancel "$first" "$short" "$elastic"
    runs "$large"
    prints PENDING job_field "$long" State
    scancel "$large"
    runs "$long"
    run -0 srun --quiet -N2 -t 1 echo task
    equal "$output" $'task\ntask'
    run -1 grep 'error: sched/cairn' "$CAIRN_SANDBOX/log/slurmctld.log"
}

@test "after a restart, a large job's nodes are kept while one of them has yet to answer" {
    start_with_a_large_job_waiting
    waits "$large" Resources
    cairn sandbox stop slurmctld
    cairn sandbox stop nid00004
    cairn sandbox start slurmctld 3>&-
    scancel "$first"
    await_job "$first" CANCELLED
    sleep 2
    prints PENDING job_field "$long" State
    cairn sandbox start nid00004 3>&-
    runs "$large"
}

@test "dependencies, holds, arrays, licences, features and partitions are honoured" {
    start_sched --slurm-conf Licenses=solver:1 \
        --slurm-conf 'PartitionName=small Nodes=nid00001 PriorityTier=2'
    scontrol update nodename=nid00004 availablefeatures=big activefeatures=big
    licensed=$(job -L solver -t 10 -C big)
    second=$(job -L solver -t 10)
    featured=$(job -C big -t 10)
    dependent=$(submit -d "afterany:$licensed" -t 1 --wrap true)
    held=$(job --hold)
    runs "$licensed"
    prints nid00004 job_field "$licensed" NodeList
    waits "$second" Licenses
    says "$dependent" "It waits for other jobs: afterany:$licensed"
    says "$held" "held it"

    # shellcheck disable=SC2016
    sbatch --wait -a 1-5%2 -t 1 -o 'task%a' --wrap 'squeue -h -r -t R -n wrap -j "$SLURM_ARRAY_JOB_ID" | wc -l'
    [[ $(cat task[1-5] | xargs) =~ ^[12]( [12]){4}$ ]]
    prints PENDING job_field "$featured" State

    tiered=$(job -p all,small -t 10)
    runs "$tiered"
    prints small job_field "$tiered" Partition
    scancel "$licensed"
    runs "$second"
    runs "$featured"
    await_job "$dependent" COMPLETED
}

@test "jobs share nodes under cons_tres, GPUs count, and sharing delays no guarantee" {
    start_sched --nodes 2 --gpus 1 --slurm-conf SelectType=select/cons_tres \
        --slurm-conf SelectTypeParameters=CR_Core
    gpus=$(job -N2 --gres gpu:1 -t 60)
    runs "$gpus"
    whole=$(job -N2 --exclusive -t 60)
    waits "$whole" Resources
    gpu=$(job --gres gpu:1 -t 10)
    long=$(job -n1 -t 90)
    array=$(job -a 1-7 -t 10)
    count() { squeue --noheader --array --jobs="$array" --states=RUNNING | wc -l; }
    eventually prints 6 count
    prints PENDING job_field "$gpu" State
    prints PENDING job_field "$long" State
    scancel "$gpus" "$array" "$gpu"
    runs "$whole"
}

@test "reservations keep others out, and a job that no count describes gets its nodes drained" {
    start_sched
    scontrol create reservation=later nodes=ALL users="$(id -un)" start=now+1hour duration=60
    crossing=$(job -t 90)
    inner=$(job --reservation later -t 10)
    end=$(scontrol -o show reservation | grep -oP 'EndTime=\K\S+')
    eventually prints "$end" job_field "$crossing" StartTime
    waits "$inner" Reservation
    scontrol update reservation=later start=now
    runs "$inner"
    scancel "$inner" "$crossing"
    eventually scontrol delete reservation=later

    middle=$(job -w 'nid0000[2-3]' -t 30)
    runs "$middle"
    picky=$(job -N2 --contiguous -t 30)
    eventually says "$picky" "being kept free for it"
    long=$(job -t 60)
    eventually says "$long" "min or less it would fit now"
    (($(grep -c 'never runnable' "$CAIRN_SANDBOX/log/slurmctld.log") < 3))
    scancel "$middle"
    runs "$picky"
}

@test "a job of a higher partition preempts" {
    start_sched --nodes 2 --slurm-conf PreemptType=preempt/partition_prio --slurm-conf PreemptMode=CANCEL \
        --slurm-conf 'PartitionName=urgent Nodes=ALL PriorityTier=2'
    victim=$(job -N2 -t 60)
    runs "$victim"
    runs "$(job -p urgent -N2 -t 10)"
    await_job "$victim" PREEMPTED
}

@test "a job preempts though another has the guarantee, but takes no nodes that are kept" {
    start_sched --slurm-conf PreemptType=preempt/partition_prio --slurm-conf PreemptMode=CANCEL \
        --slurm-conf 'PartitionName=urgent Nodes=ALL PriorityTier=2'
    runs "$(job -p urgent -N2 -t 60)"
    victim=$(job -N2 -t 30)
    runs "$victim"
    large=$(job -p urgent -N4 -t 10)
    waits "$large" Resources
    long=$(job -p urgent -N2 -t 90)
    waits "$long" Priority
    prints RUNNING job_field "$victim" State
    runs "$(job -p urgent -N2 -t 20)"
    await_job "$victim" PREEMPTED
    array=$(job -N4 -a 1-5)
    eventually says "${array}_[1-5]" "of the array's next task"
}

@test "a window starts its job on time and is then given back" {
    opening=$((EPOCHSECONDS + 6))
    start_sched --cairn-conf "sched.window.met=at=$(date -u -d @$opening +%T) utc for=1h wait=2s nodes=4 partition=ops" \
        --slurm-conf 'PartitionName=ops Nodes=ALL'
    other=$(job -t 10)
    forecast=$(submit -p ops -N4 -t 30 --begin "$(date -d @$opening +%FT%T)" --wrap true)
    await_job "$forecast" COMPLETED
    (($(at "$forecast" StartTime) <= opening + 2))
    runs "$other"
    (($(at "$other" StartTime) >= opening + 2))
}

@test "a policy reloads when it changes, and a broken one leaves the last good one" {
    echo 'function hold(job) return job.name == "no" and "not today" end' >policy.lua
    start_sched --cairn-conf "sched.policy=$PWD/policy.lua"
    refused=$(job -J no -t 1)
    waits "$refused" SitePolicy
    says "$refused" "not today"
    echo 'function hold(job) while true do end end' >policy.lua
    eventually says "$refused" "policy.lua:1"
    says "$refused" "not today"
    srun -t 1 true
    grep -q 'sched/cairn: .*policy.lua:1' "$CAIRN_SANDBOX/log/slurmctld.log"
    # Slurm 24.11 starts a new process each time.
    for broken in 'function hold(job) error("no") end' 'hold = = 1'; do
        echo "$broken" >policy.lua
        scontrol reconfigure
        srun -t 1 true
        waits "$refused" SitePolicy
    done
    echo 'function hold(job) return false end' >policy.lua
    runs "$refused"
}

@test "the last good policy outlasts a reconfiguration that failed, but not a fresh start" {
    slurm_is_new || skip "this Slurm does not survive one"
    echo 'function hold(job) return job.name == "no" end' >policy.lua
    start_sched --cairn-conf "sched.policy=$PWD/policy.lua"
    cairn sandbox stop slurmctld
    inside slurmctld # Only as a daemon does it outlive a successor that fails.
    refused=$(job -J no -t 1)
    waits "$refused" SitePolicy
    echo 'hold = = 1' >policy.lua
    cp "$CAIRN_SANDBOX/slurm.conf" good.conf
    echo SchedulerType=sched/absent >>"$CAIRN_SANDBOX/slurm.conf"
    run ! scontrol reconfigure
    cp good.conf "$CAIRN_SANDBOX/slurm.conf"
    srun -t 1 true
    waits "$refused" SitePolicy

    scontrol shutdown slurmctld
    eventually prints 0 eval 'inside pgrep -cx slurmctld || true'
    cairn sandbox start slurmctld
    runs "$refused"
}

@test "a policy that could not be saved for a successor is saved later" {
    slurm_is_new || skip "this Slurm has no successors"
    echo 'function hold(job) return false end' >policy.lua
    start_sched --cairn-conf "sched.policy=$PWD/policy.lua"
    saved=$CAIRN_SANDBOX/state/cairn_handover_policy
    eventually test -f "$saved"
    rm "$saved"
    mkdir "$saved"
    echo 'function hold(job) return job.name == "no" end' >policy.lua
    refused=$(job -J no -t 1) # A policy counts as good once it has judged a job.
    eventually grep -q cairn_handover_policy "$CAIRN_SANDBOX/log/slurmctld.log"
    rmdir "$saved"
    patience=120 eventually test -f "$saved"
    echo 'hold = = 1' >policy.lua
    scontrol reconfigure
    srun -t 1 true
    waits "$refused" SitePolicy
}

@test "on a Cray it starts jobs through ALPS, and missing SchedulerParameters are reported" {
    start_cluster --cray --slurm-conf SchedulerType=sched/cairn --slurm-conf SchedulerParameters=sched_interval=-1
    sbatch --wait -N2 -o out --wrap 'aprun -n 2 -N 1 echo task'
    equal "$(grep -c task out)" 2
    grep -q 'SchedulerParameters lacks sched_interval=-1,defer' "$CAIRN_SANDBOX/log/slurmctld.log"
}
