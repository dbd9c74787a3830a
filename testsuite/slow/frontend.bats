#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016  # The libraries have variables; the scripts are for jobs.
# A Cray as the real ones ran: no slurmd on a compute node, and batch scripts on front ends.
load ../lib/cray
# shellcheck source=../../contribs/setup.sh
source "$top/contribs/setup.sh"

# Debian's packages have no front-end library, so this takes a build of their source. Cairn's
# plugins are the usual ones: no structure of slurmctld depends on the option.
build_slurm() (
    mkdir -p "$1/work" && cd "$1/work" || exit
    "$slurm_source/configure" --prefix="$1" --sysconfdir=/etc/slurm --enable-front-end \
        --enable-multiple-slurmd --disable-debug --disable-slurmrestd --disable-x11 --disable-sview \
        --disable-dependency-tracking CC='ccache gcc' CFLAGS=-O0 &&
        make -j"$jobs" -C src && make -C src install && rm -rf "$1/work"
)

setup_file() {
    need_data basil/rosa-1.0.xml.gz
    export slurm
    slurm=$top/build/front-end-$(sed -n 's/^ *Version:\s*//p' "$slurm_source/META")
    [[ -x $slurm/sbin/slurmctld && ! -e $slurm/work ]] || quietly front-end build_slurm "$slurm"
    export PATH=$slurm/bin:$slurm/sbin:$PATH LD_LIBRARY_PATH=$slurm/lib
}

setup() {
    make_scratch
    start_cluster --inventory "$CAIRN_TEST_DATA/basil/rosa-1.0.xml.gz" --protocol 1.0 --front-ends 2 \
        --slurm-conf "PluginDir=$CAIRN_PREFIX/lib/cairn:$slurm/lib/slurm" --slurm-conf SlurmdTimeout=10 \
        --cairn-conf alps.inventory_interval=2s
    apctl node 1115 up # It was down at the time of the capture.
    eventually prints 1844 count_nodes idle
}

count_nodes() { sinfo --noheader --Node --format=%T | grep -cxE "$1"; }
front_end_of() { job_field "$1" BatchHost; }

@test "two front ends serve all of Rosa's 1,844 nodes, and one job runs on them all" {
    equal "$(inside pgrep -cx slurmd)" 2
    sbatch --wait -o out -N1844 --wrap 'hostname; sleep 1; apstat -r --json'
    [[ $(head -n 1 out) == front[12] ]]
    equal "$(sed 1d out | jq -c '.reservations[] | [.confirmed, (.nids | length)]')" '[true,1844]'
    await_no_reservations
    run -0 salloc -Q -N2 aprun -q -n 2 -N 1 printenv ALPS_APP_PE
    equal "$(sort <<<"$output")" $'0\n1'
    await_no_reservations
}

@test "jobs go on when a front end stops, and it serves again when it is back" {
    declare -A on
    for _ in 1 2; do
        start_job -N900
        on[$(front_end_of "$job")]=$job
    done
    equal "${#on[@]}" 2
    cairn sandbox stop --kill front1

    # Its job is requeued, and starts anew on the other, with a new reservation.
    patience=120 eventually prints front2 front_end_of "${on[front1]}"
    eventually prints 2 grep -c . "ran.${on[front1]}"
    equal "$(sort -u "ran.${on[front1]}" | wc -l) $(reservations length)" "2 2"
    equal "$(job_field "${on[front2]}" RestartCnt)" 0
    sbatch --wait -o out -N44 --wrap 'aprun -q -n 1 true && hostname'
    equal "$(<out)" front2
    finish_job "${on[front1]}"
    finish_job "${on[front2]}"
    await_no_reservations

    cairn sandbox start front1
    scontrol update FrontendName=front2 State=DRAIN Reason=test
    sbatch --wait -o out -N1844 --wrap hostname
    equal "$(<out)" front1
    eventually prints 1844 count_nodes idle
}

@test "a node that ALPS loses is taken out, and comes back" {
    node=$(sinfo --noheader --Node --format=%N | head -n 1)
    apctl node "$((10#${node#nid}))" down
    eventually prints 1843 count_nodes idle
    [[ $(node_reason "$node") == ALPS* ]]
    # A front end's registration speaks for all nodes, but not for this one.
    cairn sandbox stop front1 && cairn sandbox start front1
    sbatch --wait -o out -N1843 --wrap true
    equal "$(count_nodes 'idle|allocated|completing')" 1843
    apctl node "$((10#${node#nid}))" up
    eventually prints 1844 count_nodes idle
}

@test "sched/cairn starts jobs on front ends, and a restart of slurmctld loses none" {
    cairn sandbox stop slurmctld
    sed -i 's/sched_interval=1/sched_interval=-1,defer/; $a SchedulerType=sched/cairn' "$CAIRN_SANDBOX/slurm.conf"
    cairn sandbox start slurmctld
    start_job -N1000 -t 5
    waiting=$(submit -N1000 -t 5 --wrap 'aprun -q -n 1 true')
    cairn sandbox stop slurmctld && cairn sandbox start slurmctld
    finish_job "$job"
    await_job "$waiting" COMPLETED
    equal "$(successes RESERVE)" 2
    await_no_reservations
}
