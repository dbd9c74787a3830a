#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016  # cluster.bash has variables; jobs and PEs expand their own.
# aprun on a Slurm without ALPS, where it translates to srun. Each node has four CPUs.
load ../lib/cluster

# job OPTION...: runs the script on standard input as a batch job, and prints its output.
job() {
    {
        echo '#!/bin/bash -e'
        cat <<'END'
placed() { aprun "$@" sh -c 'echo $ALPS_APP_PE@${SLURMD_NODENAME#nid0000}' | sort -n | xargs; }
END
        cat
    } >job.sh
    local id
    id=$(submit --output=job.out "$@" job.sh)
    eventually prints "" squeue --noheader --jobs="$id"
    cat job.out
    await_job "$id" COMPLETED
}

check_placements() {
    run -0 job -N 3 --exclusive <<'END'
placed
placed -n 5
placed -n 4 -N 2
placed -n 7 -N 3
placed -n 3 -d 2
placed -n 5 -N 2 -d 2
placed -n 3 -N 2 -L 2-3
placed -n 2 -m 5G
placed -n 5 -cc none
END
    # Where an application leaves nodes of the job free, that Slurm takes them in turn.
    if slurm_is_new; then
        output=$(awk '!/^0@2 1@2 2@3$/ { delete seen; n = 0
            for (i = 1; i <= NF; i++) { split($i, pe, "@"); $i = pe[1] "@" (pe[2] in seen ? seen[pe[2]] : seen[pe[2]] = ++n) } } 1' <<<"$output")
    fi
    equal "$output" "0@1
0@1 1@1 2@1 3@1 4@2
0@1 1@1 2@2 3@2
0@1 1@1 2@1 3@2 4@2 5@2 6@3
0@1 1@1 2@2
0@1 1@1 2@2 3@2 4@3
0@2 1@2 2@3
0@1 1@2
0@1 1@1 2@1 3@1 4@2"
}

@test "PEs fill the nodes as on a Cray, under select/linear" {
    start_cluster --nodes 3
    check_placements
}

@test "PEs fill the nodes as on a Cray, under select/cons_tres and task/affinity" {
    start_cluster --nodes 3 --slurm-conf SelectType=select/cons_tres --slurm-conf SelectTypeParameters=CR_Core \
        --slurm-conf TaskPlugin=task/affinity
    check_placements
}

@test "-B takes the job's sizes, and without it they do not get in the way" {
    start_cluster --nodes 2
    run -0 job -N 2 --ntasks-per-node 1 --cpus-per-task 2 --mem 1000 <<'END'
placed -B
aprun -B sh -c 'echo $ALPS_APP_DEPTH $SLURM_CPUS_PER_TASK'
placed -n 3 -N 3
aprun -m 300 echo "300 MB fit"
aprun -m 2G true || aprun -n 9 true || true
END
    equal "$output" "0@1 1@2
2 2
2 2
0@1 1@1 2@1
300 MB fit
aprun: claim exceeds reservation's resources
aprun: claim exceeds reservation's node-count"
}

@test "several programs get their own arguments, variables and depths, unchanged" {
    start_cluster --nodes 2
    cat >say <<'END'
#!/bin/sh
echo "$ALPS_APP_PE $SLURMD_NODENAME $ALPS_APP_DEPTH ${WHO:-}$(printf '<%s>' "$@")"
END
    chmod +x say
    run -0 job -N 2 <<'END'
aprun -e 'WHO=a, "b"' ./say 'two  words' '%t 100%' '' : -n 2 -d 2 ./say "it's" '$HOME' '#' -n -- | sort
aprun ./say a : ./say b : -n 2 ./say c | sort
END
    equal "$output" "0 nid00001 1 a, \"b\"<two  words><%t 100%><>
1 nid00002 2 <it's><\$HOME><#><-n><-->
2 nid00002 2 <it's><\$HOME><#><-n><-->
0 nid00001 1 <a>
1 nid00001 1 <b>
2 nid00001 1 <c>
3 nid00001 1 <c>"
}

@test "binding, standard input, exit status and --dry-run" {
    start_cluster --nodes 1
    taskset -c 0,1 true || skip "needs CPUs 0 and 1"
    run -0 job --export=NONE <<END
export PATH=$CAIRN_PREFIX/bin:\$PATH
$(cat <<'SCRIPT'
bound() { aprun "$@" sh -c 'echo $ALPS_APP_PE $(taskset -p $$)' | sort | awk '{print $NF}' | xargs; }
read -r first second < <(bound -n 2)
[[ $first != "$second" && $(bound -n 2 -cc 1,0) == "$second $first" ]]
[[ $(bound -cc none) == "$(taskset -p $$ | awk '{print $NF}')" ]]
export KEPT=kept
aprun -n 2 sh -c 'echo $ALPS_APP_PE $KEPT $(cat)' <<<hello | sort
aprun -n 3 sh -c 'exit $((ALPS_APP_PE * 2))' 2>/dev/null || echo "status $?"
eval "$(aprun --dry-run echo "a 'dry' run")"
SCRIPT
    )
END
    equal "$output" "0 kept hello
1 kept
status 4
a 'dry' run"
}

@test "apruns run side by side, pass signals on, and leave no step when killed" {
    start_cluster --nodes 2
    run -0 job -N 2 --time 2 <<'END'
await() { until [[ -e $1 && -e $2 ]]; do sleep 0.1; done; }
pe='trap "touch $0.usr1" USR1; trap "echo $0 cleaned up; exit 5" TERM
    touch $0.up; while :; do sleep 0.1 & wait; done'
aprun -d 4 sh -c "$pe" one 2>/dev/null &
one=$!
aprun -d 4 sh -c "$pe" two 2>/dev/null &
two=$!
await one.up two.up
kill -USR1 $one $two
await one.usr1 two.usr1
kill -TERM $two
wait $two || echo "status $?"
disown $one
kill -KILL $one
placed -n 2 -d 4
END
    equal "$output" "two cleaned up
status 5
0@1 1@2"
}

@test "a real MPI program runs on two nodes, alone and as two programs" {
    mpicc.mpich -o sum "$top/testsuite/lib/mpi_sum.c"
    start_cluster --nodes 2
    run -0 job -N 2 <<'END'
aprun -n 3 -N 2 ./sum | sort
aprun ./sum left : ./sum right | sort
END
    equal "$output" "rank 0 of 3, PE 0 on nid00001, sum 3, alone
rank 1 of 3, PE 1 on nid00001, sum 3, alone
rank 2 of 3, PE 2 on nid00002, sum 3, alone
rank 0 of 2, PE 0 on nid00001, sum 1, left
rank 1 of 2, PE 1 on nid00002, sum 1, right"
}
