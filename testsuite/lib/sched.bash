# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For the tests of sched/cairn.
load ../lib/cluster

start_sched() {
    start_cluster --slurm-conf SchedulerType=sched/cairn \
        --slurm-conf SchedulerParameters=sched_interval=-1,defer "$@"
}

# job OPTION...: submits one that runs until it is cancelled.
job() { submit --output=/dev/null --wrap 'sleep 600' "$@"; }

runs() { await_job "$1" RUNNING; }

waits() { eventually prints "$2" job_field "$1" Reason && prints PENDING job_field "$1" State; }

says() { [[ $(inside cairn sched why "$1") == *"$2"* ]] || fail "$(inside cairn sched why "$1")"; }

# at JOB FIELD: a time in seconds.
at() { date -d "$(job_field "$@")" +%s; }
