# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154  # bats and common.bash set the variables read here.
# A sandbox for each test. After start_cluster, Slurm's and Cairn's commands run inside it, so a
# test reads as a user's session. Each test starts in an empty folder that every user may write to.
load ../lib/common

# A file that needs more defines its own setup and calls this first.
make_scratch() {
    # Not under BATS_TEST_TMPDIR: other users must reach it, and socket paths must stay short.
    scratch=$(mktemp -d /tmp/cairn-test.XXXXXX)
    chmod 755 "$scratch"
    mkdir -m 1777 "$scratch/work"
    cd "$scratch/work" || return
    export HOME=$scratch/work # No ~/.chos of the caller's may count.
}

setup() { make_scratch; }

# start_cluster [OPTION...]: takes the options of `cairn sandbox run`.
start_cluster() {
    export CAIRN_SANDBOX=$scratch/box
    cairn sandbox run --dir "$CAIRN_SANDBOX" "$@" -- sleep "${sandbox_life:-900}" >"$scratch/sandbox.out" 2>&1 3>&- &
    sandbox_pid=$!
    until [[ -e $CAIRN_SANDBOX/ready ]]; do # The sandbox has its own deadline.
        kill -0 "$sandbox_pid" 2>/dev/null || fail "no cluster: $(cat "$scratch/sandbox.out")" || return
        sleep 0.05
    done
}

stop_cluster() {
    [[ -n ${sandbox_pid:-} ]] || return 0
    if kill "$sandbox_pid" 2>/dev/null; then wait "$sandbox_pid" || true; fi
    sandbox_pid=
}

teardown() {
    stop_cluster
    # bats shows this only for a test that failed.
    tail -n 25 "$scratch"/box/log/{slurmctld.log,apsched.out,nid*.log} "$scratch"/work/*.out 2>/dev/null || true
    head -v -n 80 "$scratch"/work/out/sanitizer.* 2>/dev/null || true
    cd / && rm -rf "$scratch"
}

# inside CMD...: runs a command in the sandbox, for 60 s at most.
inside() { timeout 60 cairn sandbox exec -- "$@" 3>&-; }

# on_node NODE CMD...
on_node() { timeout 60 cairn sandbox exec --node "$1" -- "${@:2}" 3>&-; }

# as_nobody CMD...: runs a command in the sandbox as an ordinary user. Call need_other_user first.
as_nobody() { inside "${become_nobody[@]}" "$@"; }
become_nobody=(setpriv --reuid=nobody --regid=nogroup --clear-groups)

# Slurm 24.11 and not 22.05. It reconfigures by executing slurmctld anew, for one.
slurm_is_new() { [[ $(PATH=$PATH:/usr/sbin slurmctld -V) != *" 22."* ]]; }

need_other_user() {
    need_root
    "${become_nobody[@]}" test -x "$CAIRN_PREFIX/bin/cairn" || skip "other users cannot reach $CAIRN_PREFIX"
}

for command in sbatch salloc srun scancel scontrol sinfo squeue aprun apctl apkill apstat; do
    eval "$command() { inside $command \"\$@\"; }"
done

# submit ARG...: sbatch, printing only the job's id.
submit() { sbatch --parsable "$@"; }

# job_field ID FIELD: one field of squeue --Format, such as State, NodeList or RestartCnt.
job_field() { squeue --noheader --states=all --jobs="$1" --Format="$2:1000" | sed 's/ *$//'; }

# await_job ID STATE
await_job() { eventually prints "$2" job_field "$1" State; }

# node_state NODE: "idle", "drained", ...
node_state() { sinfo --noheader --nodes="$1" --format=%T; }

node_reason() { sinfo --noheader --nodes="$1" --format=%E; }
