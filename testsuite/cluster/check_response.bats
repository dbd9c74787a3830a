#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016,SC2154
# The epilog and periodic runs, resuming, the brake and the hold.
load ../lib/cluster

# start_checked_cluster NODES [OPTION...]: a node is sick while the file sick.NODE exists.
start_checked_cluster() {
    echo "* || check_file_test -! -e $scratch/work/sick.\$HOSTNAME" >"$scratch/nhc.conf"
    start_cluster --nodes "$1" --check-config "$scratch/nhc.conf" \
        --cairn-conf "check.mail_command=echo \$CAIRN_NODE \$CAIRN_STATE >>$scratch/work/mails" "${@:2}"
}

# nhc_on NODE [ARG...]
nhc_on() { on_node "$1" nhc -c "$scratch/nhc.conf" -l - "${@:2}" SYSCONFIGDIR="$scratch"; }

@test "as HealthCheckProgram, Cairn drains a node, resumes it, and tells of each change once" {
    start_checked_cluster 2 --slurm-conf HealthCheckInterval=2 --cairn-conf check.resume_after=2 \
        --slurm-conf "HealthCheckProgram=$CAIRN_PREFIX/libexec/cairn/periodic"
    touch sick.nid00002
    eventually prints drained node_state nid00002
    [[ $(node_reason nid00002) == "Health check FAILED check_file_test: "*sick.nid00002* ]]
    rm sick.nid00002
    eventually prints idle node_state nid00002
    eventually prints "nid00002 failed nid00002 healthy nid00002 resumed" xargs -a mails
}

@test "a node is resumed only after N clean runs in a row, and only if Cairn drained it" {
    start_checked_cluster 2
    touch sick.nid00001
    run -1 on_node nid00001 cairn check
    rm sick.nid00001
    run -0 on_node nid00001 cairn check
    run -0 on_node nid00001 cairn check
    has "stays drained after 2 of 3 clean runs"
    touch sick.nid00001
    run -1 on_node nid00001 cairn check --no-drain
    rm sick.nid00001
    for _ in 1 2; do on_node nid00001 cairn check; done
    equal "$(node_state nid00001)" drained
    run -0 on_node nid00001 cairn check
    has "resumed nid00001"
    eventually prints idle node_state nid00001

    touch sick.nid00001
    run -1 on_node nid00001 cairn check
    rm sick.nid00001
    for reason in "$(node_reason nid00001) - leave it" "$(node_reason nid00001 | sed 's/must not/will/')" \
        'new DIMM' 'NHC: check_hw_ib: down'; do
        scontrol update node=nid00001 state=drain reason="$reason"
        for _ in 1 2 3; do on_node nid00001 cairn check; done
        equal "$(node_state nid00001) $(node_reason nid00001)" "drained $reason"
    done
}

@test "Slurm's own reason for a failed prolog is resumed only if that prolog was Cairn's" {
    start_checked_cluster 2 --cairn-conf check.resume_after=1
    touch sick.nid00001
    run ! srun -w nid00001 true
    scontrol update 'node=nid0000[1-2]' state=drain reason='Prolog error'
    run -1 on_node nid00001 cairn check
    rm sick.nid00001
    for node in nid00001 nid00002; do on_node $node cairn check; done
    eventually prints idle node_state nid00001
    equal "$(node_state nid00002)" drained
}

@test "the epilog drains for what the job left, and periodic runs resume only once that is gone" {
    need_other_user
    printf '* || %s\n' NHC_AUTH_USERS=root clean_ipc >"$scratch/epilog.conf"
    start_checked_cluster 1 --slurm-conf "Epilog=$CAIRN_PREFIX/libexec/cairn/epilog" \
        --cairn-conf "check.epilog_config=$scratch/epilog.conf" --cairn-conf check.resume_after=1
    as_nobody srun ipcmk -Q
    eventually prints drained node_state nid00001
    [[ $(node_reason nid00001) == "After job 1 FAILED clean_ipc: 1 leftover message queue"* ]]
    # A diskless node forgets at each boot; the reason must be enough.
    rm "$CAIRN_SANDBOX/check/state.nid00001"
    run -0 on_node nid00001 cairn check
    has "stays drained, since the epilog checks do not pass: clean_ipc"
    on_node nid00001 ipcrm --all=msg
    run -0 on_node nid00001 cairn check
    eventually prints idle node_state nid00001
}

@test "the brake stops a check that fails everywhere at once; jobs go on, and other checks still drain" {
    start_checked_cluster 8 --cairn-conf check.brake=25% --cairn-conf check.brake_floor=1
    touch sick.nid0000{1..8}
    checks=()
    for node in nid0000{1..8}; do
        on_node "$node" cairn check >"$node.log" 2>&1 &
        checks+=($!)
    done
    wait "${checks[@]}" || true
    drained=$(sinfo -h -t drain -o %D)
    ((drained >= 1 && drained <= 2))
    equal "$(grep -l BRAKE ./*.log | wc -l) $(grep -c braked mails)" "$((8 - drained)) $((8 - drained))"
    run -0 srun -N4 hostname
    equal "$(sinfo -h -t drain -o %D) $(grep -c braked mails)" "$drained $((8 - drained))"

    braked=$(srun --quiet hostname)
    echo '* || check_fs_mount -f /no/mount' >>"$scratch/nhc.conf"
    run -1 on_node "$braked" cairn check
    has "Health check FAILED check_fs_mount"
}

@test "a job whose runs keep meeting sick nodes is held, with the reason" {
    start_checked_cluster 6 --cairn-conf check.hold_after=2
    touch sick.nid0000{1..4}
    job=$(submit -N2 -o job.out --wrap 'echo ran')
    eventually prints 0 job_field "$job" PriorityLong
    equal "$(job_field "$job" RestartCnt)" 2
    grep "job $job is held, because 2 of its runs have met a sick node" job.out
    eventually prints 4 sinfo -h -t drain -o %D
    eventually prints PENDING job_field "$job" State
    scontrol release "$job"
    await_job "$job" COMPLETED
    equal "$(grep -c FAILED job.out) $(tail -n1 job.out)" "4 ran"
}

@test "nhc owns NHC's notes and no others, and drains a reserved or busy node" {
    start_checked_cluster 3
    scontrol create reservation start=now duration=10 nodes=nid00002 users=root flags=maint
    salloc --no-shell -w nid00001
    touch sick.nid0000{1..3}
    scontrol update node=nid00003 state=drain reason='new DIMM'
    for node in nid0000{1..3}; do run -1 nhc_on "$node"; done
    equal "$(sinfo -Nh -t drain -o %E | cut -d: -f1,2 | xargs)" "NHC: check_file_test NHC: check_file_test new DIMM"
    scontrol update node=nid00001 state=drain reason='NHC: check_hw_ib:  from NHC itself'
    run -1 on_node nid00001 cairn check
    has 'keeps its reason "NHC: '
    rm sick.*
    scontrol update node=nid00002 state=down reason='NHC: Script timed out.'
    run -0 nhc_on nid00001 MARK_OFFLINE=0
    equal "$(node_state nid00001)" draining
    for node in nid0000{1..3}; do run -0 nhc_on "$node"; done
    equal "$(sinfo -Nh -t drain,down -o '%N %E')" "nid00003 new DIMM"

    touch sick.nid00001
    run -1 nhc_on nid00001 OFFLINE_NODE="printf '%s|' >$PWD/called"
    [[ $(cat called) == "nid00001|check_file_test: "* ]]
    run -1 nhc_on nid00001 SLURM_SC_OFFLINE_ARGS='update State=FAIL' SLURM_SCONTROL="$(type -P scontrol)"
    eventually prints failing node_state nid00001
}

@test "a silent controller changes nothing, and does not make a healthy node fail" {
    start_checked_cluster 1 --slurm-conf MessageTimeout=1
    scontrol update node=nid00001 state=drain reason='by hand'
    cairn sandbox stop slurmctld
    run -0 nhc_on nid00001
    has "cannot ask Slurm about nid00001"
    touch sick.nid00001
    run -1 nhc_on nid00001
    cairn sandbox start slurmctld
    equal "$(node_reason nid00001)" "by hand"
}

@test "a node that is powering up is left alone" {
    start_checked_cluster 1 --slurm-conf SuspendProgram=/bin/true --slurm-conf ResumeProgram=/bin/true \
        --slurm-conf SuspendTime=3600 --slurm-conf SuspendTimeout=1 --slurm-conf ResumeTimeout=600
    cairn sandbox stop nid00001
    scontrol update node=nid00001 state=power_down
    eventually prints 'idle~' node_state nid00001
    scontrol update node=nid00001 state=power_up
    eventually prints 'idle#' node_state nid00001
    touch sick.nid00001
    run -1 on_node nid00001 cairn check
    has "is left alone"
    equal "$(node_state nid00001)" 'idle#'
}

@test "a local failure does not hide one that only another run can see, nor a resume undo a reboot" {
    start_checked_cluster 2 --cairn-conf check.resume_after=1 --slurm-conf RebootProgram=/bin/true
    echo '* || check_fs_mount -f /no/mount' >other.conf
    run -1 on_node nid00001 cairn check --config other.conf
    rm "$CAIRN_SANDBOX/check/state.nid00001"
    salloc --no-shell -w nid00002
    touch sick.nid0000{1,2}
    for node in nid0000{1,2}; do run -1 on_node "$node" cairn check; done
    scontrol reboot ASAP nid00002
    rm sick.*
    run -0 on_node nid00001 cairn check
    has "stays drained, since check_fs_mount has not passed"
    run -0 on_node nid00002 cairn check
    equal "$(node_state nid00002)" draining@
}

@test "a site's OFFLINE_NODE stays under the brake, and a broken one does not keep a sick node in service" {
    start_checked_cluster 3 --cairn-conf check.brake=0% --cairn-conf check.brake_floor=2 --cairn-conf check.resume_after=1
    printf '#!/bin/sh\n[ $1 = nid00001 ] && scontrol update node=$1 state=drain reason="NHC: $2"\n' >helper
    chmod +x helper
    echo "* || OFFLINE_NODE=$PWD/helper" >>"$scratch/nhc.conf"
    touch sick.nid0000{1..3}
    for node in nid0000{1..3}; do run -1 on_node "$node" cairn check; done
    has BRAKE
    equal "$(sinfo -Nh -t drain -o '%N %E' | cut -d' ' -f1,2 | xargs)" "nid00001 NHC: nid00002 Health"
    rm sick.*
    run -0 on_node nid00001 cairn check
    has "resumed nid00001"
}

@test "under a name that Slurm does not know, no job's process is taken for a stranger's" {
    need_other_user
    start_checked_cluster 1
    job=$(as_nobody sbatch --parsable --wrap 'touch started; sleep 600')
    eventually test -e started
    printf '* || %s\n' NHC_AUTH_USERS=root 'check_ps_unauth_users kill' >kill.conf
    run -1 on_node nid00001 env SLURMD_NODENAME=compute-a1 cairn check --config kill.conf
    has "unknown check_ps_unauth_users: cannot ask Slurm for this node's jobs: Slurm has no such node"
    run -0 on_node nid00001 cairn check --config kill.conf
    equal "$(job_field "$job" State)" RUNNING
}
