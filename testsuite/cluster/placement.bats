#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Placement in slurmctld: on a torus, on a Cray, and under switches.
# shellcheck disable=SC2016,SC2154
load ../lib/cray

# write_ring NID...: a ring with the nodes in that order, and - for a hole.
write_ring() {
    printf '%s\n' "$@" | awk -v size=$# 'NR == 1 { print "# dims", size, 1, 1 } $1 != "-" { print $1, NR - 1, 0, 0 }' >ring.tsv
}

# gets NIDS OPTION...: what such a job is given at once. It then ends, and its nodes are idle again.
gets() {
    local nodes
    nodes=$(salloc --quiet --immediate=5 "${@:2}" sh -c 'scontrol show hostnames')
    equal "$(sed -E 's/^nid0*//' <<<"$nodes" | xargs)" "$1" || return
    eventually prints "" squeue --noheader --states=running,completing --name=sh
}

set_order() { sed -i "s|^order =.*|order = $1|" "$CAIRN_SANDBOX/cairn.conf"; }

logged() { grep -qF -- "$1" "$CAIRN_SANDBOX/log/slurmctld.log"; }

@test "select/cairn gives compact nodes within all that Slurm demands" {
    write_ring 1 5 - - 2 6 - - - 3 7 4 - - - 8
    start_cluster --nodes 8 --slurm-conf SelectType=select/cairn --cairn-conf "placement.coordinates=$PWD/ring.tsv"
    gets "3 4 7" -N3 --exclude=nid00008
    gets "1 5 8" -N3 --nodelist=nid00005
    gets "1 5 8" --ntasks=9 --exclude=nid00007
    gets "1 2 3" -N3 --contiguous
    gets "1 2 3 4 5 6 7 8" -N2-9
    scontrol update 'NodeName=nid0000[1-3,6]' AvailableFeatures=fast ActiveFeatures=fast
    gets "2 6" -N2 --constraint=fast
    scontrol create reservation ReservationName=r Users="$(id -un)" StartTime=now Duration=10 'Nodes=nid0000[1,2,4,7]'
    gets "4 7" -N2 --reservation=r
    gets "5 8" -N2
    scontrol delete ReservationName=r
    scontrol update 'NodeName=nid0000[1,3-5,7]' Weight=9
    gets "2 6 8" -N3

    run -0 salloc --quiet -N2 sh -c 'cairn topology --summary --job $SLURM_JOB_ID'
    has "NIDs 2,6, 1.00 mean hops"

    # Slurm 24.11 starts a new process each time.
    echo 'not a ring' >ring.tsv
    for _ in 1 2; do
        scontrol reconfigure
        gets "1 5 8" -N3 --nodelist=nid00001,nid00005
    done
    logged "ring.tsv:1"
}

@test "a new order applies at scontrol reconfigure, and a broken one changes nothing" {
    echo 'nid0000[4,2,1,3,6,5]' >order.txt
    echo 'function rank(node) return -node.nid end' >order.lua
    start_cray --nodes 6 --cairn-conf "placement.order=file:$PWD/order.txt"
    table() { scontrol -o show node | cut -d' ' -f1 | tr -cd '1-9'; }
    equal "$(table)" 421365
    start_job -N2
    equal "$(reservation_of "$job" '.nids | sort')" "[2,4]"

    # This puts the symbols of Lua 5.1 in front of those of Cairn's Lua.
    echo 'function slurm_job_submit() return slurm.SUCCESS end slurm_job_modify = slurm_job_submit' \
        >"$CAIRN_SANDBOX/job_submit.lua"
    sed -i 's/^JobSubmitPlugins=.*/&,lua/' "$CAIRN_SANDBOX/slurm.conf"
    scontrol reconfigure
    set_order "lua:$PWD/order.lua"
    scontrol reconfigure
    local first=$job
    start_job -N2
    equal "$(job_field "$job" NodeList)" "nid[00005-00006]"
    equal "$(table)" 421365

    echo 'function rank() while true do end end' >order.lua
    scontrol reconfigure
    eventually logged "order.lua:1: the script ran for more than"
    eventually logged "the last good settings stay"
    equal "$(table)" 421365
    echo 'function rank(node) return -node.nid end' >order.lua
    scontrol reconfigure
    equal "$(table)" 421365
    set_order sideways
    scontrol reconfigure
    eventually logged '"sideways"'
    equal "$(table)" 421365
    [[ $(grep -F 'cairn placement' "$CAIRN_SANDBOX/log/slurmctld.log" | tail -n 2) == *"last good settings stay"*"order lua:"* ]]
    finish_job "$first"
    finish_job "$job"

    cairn sandbox stop slurmctld
    set_order nid
    cairn sandbox start slurmctld
    equal "$(table)" 123456
}

# use_switches LINE...
use_switches() {
    printf 'SwitchName=%s\n' "$@" >"$CAIRN_SANDBOX/topology.conf"
    echo TopologyPlugin=topology/tree >>"$CAIRN_SANDBOX/slurm.conf"
    cairn sandbox stop slurmctld
    cairn sandbox start slurmctld
    eventually prints idle sinfo --noheader --format=%T
}

@test "under switches a job spans the fewest leaves" {
    start_cluster --nodes 8 --slurm-conf SelectType=select/cairn
    run -2 inside cairn topology --switches
    has "Slurm knows no switches"
    # select/linear would start with the smallest leaf.
    use_switches 'a Nodes=nid0000[1,4,7]' 'b Nodes=nid0000[2,5]' 'c Nodes=nid0000[3,6,8]' 'top Switches=a,b,c'
    gets "1 3 4 6 7 8" -N6
    gets "1 3 4 6 7 8" -N6 --switches=2@10
    job=$(submit -N6 --switches=1@10 --wrap true)
    stays_pending "$job"
    scontrol update "JobId=$job" Switches=2
    await_job "$job" COMPLETED
    gets "2 3 5 6 8" -N5 --nodelist=nid00003
    salloc --quiet --no-shell --nodelist='nid0000[1-3]'
    run -0 inside env SQUEUE_USERS=nobody cairn topology --switches
    equal "$(xargs <<<"$output")" "JOB NODES LEAVES FEWEST GROUPS FEWEST 5 3 3 1 1 1"
}

@test "in a dragonfly a job spans the fewest groups, and a job that must preempt still starts" {
    start_cluster --nodes 8 --slurm-conf SelectType=select/cairn --slurm-conf TopologyParam=dragonfly \
        --slurm-conf PreemptType=preempt/partition_prio --slurm-conf PreemptMode=CANCEL \
        --slurm-conf 'PartitionName=urgent Nodes=ALL PriorityTier=9'
    use_switches 'a Nodes=nid0000[1-3]' 'b Nodes=nid0000[4-5]' 'c Nodes=nid00006' 'd Nodes=nid0000[7-8]' \
        'g1 Switches=a' 'g2 Switches=b,c,d' 'top Switches=g[1-2]'
    gets "4 5 6 7 8" -N5
    salloc --quiet --no-shell -N4
    equal "$(inside cairn topology --switches --job 2 --json | jq -c '[.groups, .jobs[0].groups, .jobs[0].leaves]')" '[2,1,2]'
    gets "1 2 3" -N3 --partition=urgent
    equal "$(job_field 2 State)" RUNNING
    run -0 salloc --quiet -N6 --partition=urgent true
    equal "$(job_field 2 State)" PREEMPTED
}

@test "select/cairn_cons_tres places exclusive jobs, and leaves shared ones to Slurm" {
    write_ring 1 - - 2 - - 3 4 - -
    start_cluster --nodes 4 --gpus 2 --slurm-conf SelectType=select/cairn_cons_tres \
        --slurm-conf SelectTypeParameters=CR_Core --cairn-conf "placement.coordinates=$PWD/ring.tsv"
    gets "3 4" -N2 --exclusive --gpus=4
    gets "1 2" -N2
    run -0 srun -N2 --exclusive --gpus-per-node=1 printenv SLURMD_NODENAME
    equal "$(sort <<<"$output" | xargs)" "nid00003 nid00004"
    run -1 cairn sandbox run --slurm-conf SelectType=select/cairn --slurm-conf SelectTypeParameters=CR_Core -- true
    has "need select/cairn_cons_tres"
}

@test "under sched/cairn, a job that fills a gap gets compact nodes and delays no guarantee" {
    write_ring 1 5 - - 2 6 - - - 3 7 4 - - - 8
    start_cluster --nodes 8 --slurm-conf SelectType=select/cairn --slurm-conf TopologyPlugin=topology/cairn \
        --slurm-conf SchedulerType=sched/cairn --slurm-conf SchedulerParameters=sched_interval=-1,defer \
        --cairn-conf "placement.coordinates=$PWD/ring.tsv" --cairn-conf placement.order=nid
    hold() { submit --output=/dev/null --wrap 'sleep 600' "$@"; }
    first=$(hold -N2 -t 60 --nodelist=nid00005 --exclude=nid00008)
    await_job "$first" RUNNING
    equal "$(job_field "$first" NodeList)" "nid[00001,00005]"
    large=$(hold -N8 -t 30)
    eventually prints Resources job_field "$large" Reason
    gets "3 4 7" -N3 -t 10
    scancel "$first"
    await_job "$large" RUNNING
}
