#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# An ALPS that fails, and a slurmctld that is killed.
# shellcheck disable=SC2016,SC2154
load ../lib/cray

crash_controller() {
    cairn sandbox stop --kill slurmctld
    cairn sandbox start slurmctld
}

# Slurm saves its jobs within five seconds of a change.
await_saved_state() {
    touch mark
    scontrol update job="$1" comment=saved
    eventually test "$CAIRN_SANDBOX/state/job_state" -nt mark
}

# Slurm itself, with any SelectType, starts again the jobs whose start it had not saved, drains the
# nodes that still run them, and finds the jobs that it never launched, or whose end it had not saved,
# only when a node registers. A reconfiguration will not do for that: in 24.11 it makes each job look young.
queue_has_emptied() {
    [[ -z $(squeue --noheader) ]] && return
    for node in $(sinfo --noheader --Node --format='%N %E' | sed -n 's/ Duplicate jobid//p'); do
        scontrol update nodename="$node" state=resume
    done
    for node in $(sinfo --noheader --Node --states=allocated,mixed --format=%N); do
        cairn sandbox stop "$node" && cairn sandbox start "$node"
    done
    sleep 3
    return 1
}

@test "slurmctld answers while ALPS hangs, and the job starts when ALPS is back" {
    start_cray --nodes 1 --cairn-conf alps.timeout=10m
    apctl hang
    job=$(submit --wrap true)
    await_job "$job" CONFIGURING
    scontrol update job="$job" comment=answered
    scontrol reconfigure
    equal "$(job_field "$job" Comment)" answered
    cairn sandbox stop slurmctld
    apctl clear
    cairn sandbox start slurmctld
    await_job "$job" COMPLETED
}

@test "a lost reply to RESERVE, CONFIRM or RELEASE costs no job and leaks no reservation" {
    for protocol in 1.0 1.2; do
        start_cray --nodes 6 --protocol $protocol --cairn-conf alps.timeout=2s
        for method in RESERVE CONFIRM RELEASE; do
            for fault in garbage truncate crash hang refuse; do
                apctl $fault --method $method --count 1
            done
        done
        for _ in 1 2 3 4 5; do submit --no-requeue --wrap true; done
        salloc true
        eventually prints "6 COMPLETED" inside sh -c 'squeue -h -t all -o %T | uniq -c | xargs'
        await_no_reservations
        equal "$(successes RESERVE) $(successes CONFIRM)" "6 6"
        equal "$(apctl history --json | jq '[.history[].fault] | unique - [""] | length')" 5
        stop_cluster
        rm -r "$CAIRN_SANDBOX"
    done
}

@test "a request that ALPS keeps refusing holds the job, and ends salloc, with ALPS's words" {
    start_cray --nodes 1
    apctl refuse --permanent --method RESERVE
    job=$(submit --wrap true)
    eventually prints 0 job_field "$job" PriorityLong
    run -0 scontrol show job "$job"
    has "JobState=PENDING Reason=No_ALPS_reservation"
    run -1 salloc touch wrong
    has "No ALPS reservation"
    [[ ! -e wrong ]]
    apctl clear
    scontrol release "$job"
    await_job "$job" COMPLETED
}

@test "a node that went down since the last inventory sends the job elsewhere" {
    start_cray --nodes 2 --slurm-conf HealthCheckInterval=600
    start_job && finish_job "$job"
    apctl node 1 down
    start_job
    equal "$(job_field "$job" NodeList) $(job_field "$job" RestartCnt)" "nid00002 1"
    equal "$(node_reason nid00001)" "ALPS: state DOWN"
}

@test "a failed CONFIRM requeues the job, then holds it, and drains no node" {
    start_cray --nodes 1
    apctl refuse --permanent --method CONFIRM --count 1
    failing=$(submit --no-requeue -o failed.out --wrap 'touch wrong')
    await_job "$failing" FAILED
    grep "ALPS reservation is not confirmed" failed.out

    cp "$CAIRN_SANDBOX/cairn.conf" good.conf
    sed -i 's/^\[alps\]/&\ntimout = 30s/' "$CAIRN_SANDBOX/cairn.conf"
    job=$(submit -o held.out --wrap 'touch ran')
    patience=80 eventually prints 0 job_field "$job" PriorityLong
    equal "$(job_field "$job" RestartCnt)" 4
    eventually grep 'unknown key "timout".*the job is held' held.out
    [[ ! -e wrong && ! -e ran ]]
    cp good.conf "$CAIRN_SANDBOX/cairn.conf"
    scontrol release "$job"
    await_job "$job" COMPLETED
}

@test "a job whose reservation expired during a long prolog is requeued" {
    printf '#!/bin/sh\nmkdir %s || exit 0\nCAIRN_CONF=%s %s basil release 1\n' \
        "$PWD/once" "$scratch/box/cairn.conf" "$CAIRN_PREFIX/bin/cairn" >prolog
    chmod +x prolog
    start_cray --nodes 1 --slurm-conf "Prolog=$PWD/prolog"
    start_job
    equal "$(cat "ran.$job") $(job_field "$job" RestartCnt)" "2 1"
}

@test "SIGKILL: running jobs keep their reservations, and those of ended jobs are released" {
    for protocol in 1.0 1.2; do
        start_cray --nodes 3 --protocol $protocol
        start_job && ending=$job
        start_job && kept=$job
        await_saved_state "$kept"
        apctl hang --method RELEASE
        finish_job "$ending"
        await_saved_state "$kept"
        cairn sandbox stop --kill slurmctld
        apctl clear
        cairn sandbox start slurmctld
        eventually prints "[$(cat "ran.$kept")]" reservations 'map(.id)'
        equal "$(reservations '.[0].released')" false
        finish_job "$kept"
        await_no_reservations
        stop_cluster
        rm -r "$CAIRN_SANDBOX" ran.* end.*
    done
}

@test "SIGKILL between RESERVE and its reply: the job finds its reservation again" {
    for protocol in 1.0 1.2; do
        start_cray --nodes 1 --protocol $protocol
        apctl slow 50s --method RESERVE --count 1
        job=$(submit -o id --wrap 'echo $BASIL_RESERVATION_ID')
        eventually prints 1 reservations length
        await_saved_state "$job"
        crash_controller
        await_job "$job" COMPLETED
        equal "$(cat id) $(successes RESERVE)" "1 1"
        await_no_reservations
        stop_cluster
        rm -r "$CAIRN_SANDBOX"
    done
}

@test "SIGKILL after a launch that Slurm has not saved: the job runs once, with its reservation" {
    start_cray --nodes 1
    apctl slow 50s --method RESERVE --count 1
    job=$(submit --wrap 'echo $BASIL_RESERVATION_ID >>runs; until [ -e end ]; do sleep 0.1; done')
    eventually prints 1 reservations length
    await_saved_state "$job"
    cp "$CAIRN_SANDBOX/state/job_state" while-configuring
    crash_controller
    eventually test -s runs
    cairn sandbox stop --kill slurmctld
    cp while-configuring "$CAIRN_SANDBOX/state/job_state"
    cairn sandbox start slurmctld
    await_job "$job" RUNNING
    equal "$(reservations 'map([.id, .released])')" "[[1,false]]"
    touch end
    await_job "$job" COMPLETED
    eventually prints idle node_state nid00001
    equal "$(cat runs) $(job_field "$job" RestartCnt)" "1 0"
    await_no_reservations
}

@test "SIGKILL before a launch that the journal records: the job is requeued as its reservation expires" {
    start_cray --nodes 1
    apctl slow 50s --method RESERVE --count 1
    job=$(submit --wrap 'echo $BASIL_RESERVATION_ID >>runs')
    eventually prints 1 reservations length
    await_saved_state "$job"
    cairn sandbox stop --kill slurmctld
    printf 'cairn-reservations 1\n1\t%s\t%s\n' "$job" "$(id -un)" >"$CAIRN_SANDBOX/state/cairn_reservations"
    cairn sandbox start slurmctld
    await_job "$job" RUNNING
    # The next slurmctld finds it saved as running, and must still know.
    cairn sandbox stop slurmctld
    cairn sandbox start slurmctld
    inside cairn basil release 1
    await_job "$job" COMPLETED
    equal "$(cat runs) $(job_field "$job" RestartCnt)" "2 1"
}

@test "SIGKILL before a job's end is saved or its reservation released: nothing is left" {
    start_cray --nodes 1 --slurm-conf BatchStartTimeout=2
    job=$(submit --wrap 'touch began; until [ -e end ]; do sleep 0.1; done')
    eventually test -e began
    await_saved_state "$job"
    cp "$CAIRN_SANDBOX/state/job_state" running
    apctl hang --method RELEASE
    touch end
    await_job "$job" COMPLETED
    cairn sandbox stop --kill slurmctld
    cp running "$CAIRN_SANDBOX/state/job_state"
    apctl clear
    cairn sandbox start slurmctld
    patience=60 eventually queue_has_emptied
    await_no_reservations
}

@test "SIGKILL again and again under a stream of jobs: all complete, and nothing is left" {
    start_cray --nodes 6 --slurm-conf BatchStartTimeout=2 --slurm-conf SlurmdTimeout=15
    apctl slow 150ms
    for _ in $(seq 30); do
        job=$(submit --wrap 'apstat -r --json | jq -e ".reservations[] | select(.id == $BASIL_RESERVATION_ID) | .confirmed"')
    done
    await_saved_state "$job"
    RANDOM=1
    for _ in 1 2 3 4 5 6; do
        sleep "$((RANDOM % 3)).$((RANDOM % 10))"
        crash_controller
    done
    patience=150 eventually queue_has_emptied
    equal "$(squeue --noheader --states=all --format=%T | uniq -c | xargs)" "30 COMPLETED"
    await_no_reservations
}

@test "slurmctld follows ALPS again after a reconfiguration that failed" {
    slurm_is_new || skip "this Slurm does not survive one"
    start_cray --nodes 2
    cairn sandbox stop slurmctld
    inside slurmctld # Only as a daemon does it outlive a successor that fails.
    start_job
    cp "$CAIRN_SANDBOX/slurm.conf" good.conf
    echo SchedulerType=sched/absent >>"$CAIRN_SANDBOX/slurm.conf"
    run ! scontrol reconfigure
    cp good.conf "$CAIRN_SANDBOX/slurm.conf"
    apctl node 2 down
    eventually prints drained node_state nid00002
    finish_job "$job"
    await_no_reservations
}
