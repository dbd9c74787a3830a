#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016  # The libraries have variables; the jobs' scripts are for other shells.
# All parts at once, under faults. CAIRN_SOAK_JOBS and CAIRN_SOAK_SEED vary it, and
# CAIRN_SOAK_SANITIZE=address or thread runs the plugins under that sanitizer.
load ../lib/cray

total=${CAIRN_SOAK_JOBS:-5000}
node_count=24
users=(nobody daemon bin)

make_site() {
    "$top/contribs/make-stand-in-root" ../sl5 >/dev/null
    mkdir -p ../site/{config/const_files/Bar/compute,modules/gcc,well} out
    site=$scratch/site
    for node in $(seq -f nid%05g $node_count); do
        mkdir -p "$site/roots/$node"
        touch "$site/well/$node"
        echo "$node || check_file_test -e $site/well/$node"
    done >"$site/nhc.conf"
    seq $node_count | awk 'BEGIN { print "nid x y z" } { print $1, $1 % 4, int($1 / 4) % 3, int(($1 - 1) / 12) }' >"$site/torus"
    chmod 1777 out
    printf '[Cluster-Names]\nclusters = Bar\n[Bar]\ndomainname = *\ncompute = nid\n' >"$site/config/config.machines"
    printf '[ConfigFiles]\n/etc/motd = yes\n' >"$site/config/config.Bar"
    echo 0 >"$site/config/const_files/Bar/compute/motd"
    echo 'setenv("CC", "gcc-12")' >"$site/modules/gcc/12.lua"
    export MODULEPATH=$site/modules
}

# with_runtime PROGRAM: writes bin/PROGRAM, which runs a copy of it with the sanitizer's runtime.
with_runtime() {
    local runtime start
    runtime=$(g++ -print-file-name="lib${CAIRN_SOAK_SANITIZE:0:1}san.so"):libstdc++.so.6
    # A daemon must keep its name, and sbatch must not hand LD_PRELOAD to its job.
    start="/lib64/ld-linux-x86-64.so.2 --preload $runtime"
    [[ $1 == sbatch ]] || start="env LD_PRELOAD=$runtime"
    cp "$(PATH=$PATH:/usr/sbin type -P "$1")" ../real
    install /dev/stdin "../bin/$1" <<END
#!/bin/sh
export ASAN_OPTIONS=detect_leaks=0:halt_on_error=0:log_path=$PWD/out/sanitizer TSAN_OPTIONS=die_after_fork=0:exitcode=0:log_path=$PWD/out/sanitizer
exec setarch -R $start $scratch/real/$1 "\$@"
END
}

# Builds the plugins again, and gives the sandbox daemons that can load them.
sanitized_plugins() {
    local kind=$CAIRN_SOAK_SANITIZE name
    local plugins=(cairn_{alps,alps_job,placement} {job_submit,sched}_cairn spank_{check,chos,chos_join,cray,modules})
    (
        # shellcheck source=../../contribs/setup.sh
        source "$top/contribs/setup.sh"
        configure_in "$kind" --without-mpicc CXXFLAGS="-O1 -g1 -Wno-error -fsanitize=$kind" LDFLAGS="-fsanitize=$kind" &&
            quietly "$kind" make -C "$top/build/$kind" built-sources &&
            quietly "$kind" make -C "$top/build/$kind" -j"$jobs" "${plugins[@]/%/.la}"
    )
    # Other programs load these two as well. They only forward.
    mkdir ../bin ../plugins ../real
    cp "$CAIRN_PREFIX"/lib/cairn/{select_cray,topology_cairn}.so ../plugins
    for name in "${plugins[@]}"; do cp "$top/build/$kind/.libs/$name.so" ../plugins; done
    for name in slurmctld slurmd slurmstepd sbatch; do with_runtime $name; done
    PATH=$scratch/bin:$PATH
    more=(--slurm-conf "PluginDir=$scratch/plugins:$(echo /usr/lib/*/slurm-wlm)")
}

# slurmd knows slurmstepd by its path. Each job reads plugstack.conf anew.
switch_spank_plugins() {
    inside mount --bind "$scratch/bin/slurmstepd" /usr/sbin/slurmstepd
    sed -i "s|$CAIRN_PREFIX/lib/cairn/|$scratch/plugins/|" "$CAIRN_SANDBOX/plugstack.conf"
    sbatch --quiet --wait -o maps --wrap 'cat /proc/$PPID/maps'
    grep -q "$scratch/plugins/spank_chos.so" maps
}

# submit_batch FIRST COUNT: each job leaves out/NAME if it saw what it asked for.
submit_batch() {
    local n options script
    for ((n = $1; n < $1 + $2; n++)); do
        case $((n % 4)) in
        0) options=(-N1) script=true ;;
        1) options=("-N$((1 + RANDOM % 4))") script='aprun -q -B true' ;;
        2) options=(--chos=sl5) script='test -e /etc/redhat-release' ;;
        3) options=(--modules=gcc) script='test "$CC" = gcc-12' ;;
        esac
        ((n % 250)) || options+=(-N16)
        printf '%q ' setpriv --reuid="${users[n % 3]}" --regid=nogroup --clear-groups sbatch --quiet -J "j$n" -t 10 \
            -o "out/j$n.log" --open-mode=append "${options[@]}" --wrap "$script && touch out/j$n"
        echo
    done >batch.sh
    timeout 300 cairn sandbox exec -- bash -e batch.sh 3>&-
}

# Slurm forgets, with or without Cairn, a job that it had not saved when it was killed.
kill_controller() {
    touch mark
    sbatch --quiet --hold -J saved --wrap true
    eventually test "$CAIRN_SANDBOX/state/job_state" -nt mark
    cairn sandbox stop --kill slurmctld
    cairn sandbox start slurmctld 3>&-
    scancel --name saved
}

cause_fault() {
    local node faults=(hang garbage truncate crash) methods=(RESERVE CONFIRM RELEASE QUERY)
    node=$(printf nid%05d $((1 + RANDOM % node_count)))
    case $(($1 % 6)) in
    0 | 3) apctl "${faults[RANDOM % 4]}" --method "${methods[RANDOM % 4]}" --count 3 >/dev/null ;;
    1) rm -f "$site/well/$node" ;;
    2) cairn sandbox stop --kill "$node" && cairn sandbox start "$node" 3>&- ;;
    4)
        echo "$1" >"$site/motd" && mv "$site/motd" "$site/config/const_files/Bar/compute/motd"
        echo "# $1" >>"$site/nhc.conf"
        scontrol reconfigure
        ;;
    5) (cd "$site/well" && seq -f nid%05g $node_count | xargs touch) ;;
    esac
}

# After a crash, Slurm starts again the jobs whose start it had not saved, and itself drains the nodes
# that still run them. An operator would resume those, and no others.
queue_is_below() {
    for node in $(sinfo --noheader --Node --format='%N %E' | sed -n 's/ Duplicate jobid.*//p'); do
        scontrol update nodename="$node" state=resume
    done
    (($(squeue --noheader | wc -l) < $1)) || { sleep 1 && false; }
}

# story NAME: what the daemons logged of a job.
story() {
    grep " Name=$1 " ended
    grep -hE "(JobId=|job |\[)$(sed -n "s/^JobId=\([0-9]*\) .* Name=$1 .*/\1/p" ended | tail -n 1)\b" "$CAIRN_SANDBOX"/log/*.log | sort
}

# sanitizer_faults DIR: the reports that count. Slurm has races of its own, so without Cairn's code in
# it, a report of TSan's does not, nor one of ASan's on what a reconfiguration has freed.
sanitizer_faults() {
    find "$1" -name 'sanitizer.*' -exec awk -v RS='==========+\n' \
        '/cairn::|(cairn|spank_)[a-z_]*\.so/ || (/AddressSanitizer/ && !/ in free_slurm_conf /)' {} +
}

controller_kb() { inside awk '/^RssAnon/ { print $2 }' "/proc/$(cat "$CAIRN_SANDBOX/state/slurmctld.pid")/status"; }
processes() { inside ps -e -o comm= | sort | xargs; }
mounts() { inside sh -c 'cat /proc/[0-9]*/mountinfo 2>/dev/null' | cut -d' ' -f5 | sort -u; }
states() { sinfo --noheader --format='%D %T %E'; }

@test "thousands of jobs end well while daemons are killed, ALPS fails and nodes fall sick" {
    need_other_user
    RANDOM=${CAIRN_SOAK_SEED:-1}
    make_site
    # With an arena for each of its short-lived threads, the size creeps up whatever is freed.
    export MALLOC_ARENA_MAX=1
    more=()
    [[ -z ${CAIRN_SOAK_SANITIZE:-} ]] || sanitized_plugins
    libexec=$CAIRN_PREFIX/libexec/cairn
    sandbox_life=3500 start_cluster --cray --nodes $node_count --check-config "$site/nhc.conf" --chos sl5="$scratch/sl5" "${more[@]}" \
        --slurm-conf={SchedulerType=sched/cairn,MinJobAge=10,JobCompType=jobcomp/filetxt,JobCompLoc="$PWD/ended"} \
        --slurm-conf={Epilog="$libexec/epilog",HealthCheckProgram="$libexec/periodic"} \
        --slurm-conf SchedulerParameters=nohold_on_prolog_fail,sched_interval=-1,defer \
        --cairn-conf={alps.timeout=3s,placement.coordinates="$site/torus",check.resume_after=1,check.hold_after=0,check.syslog=no} \
        --cairn-conf={sync.config_dir="$site/config",sync.root="$site/roots/%n"}
    [[ -z ${CAIRN_SOAK_SANITIZE:-} ]] || switch_spank_plugins
    idle_processes=$(processes)
    idle_mounts=$(mounts)

    # The last half has one controller, whose memory is watched.
    for ((round = 0; round * 50 < total; round++)); do
        submit_batch $((round * 50)) 50
        cause_fault $round
        if ((round * 100 < total && round % 8 == 7)); then kill_controller; fi
        patience=300 eventually queue_is_below 150
        if ((round * 100 >= total)); then controller_kb >>memory; fi
    done
    apctl clear
    cause_fault 5
    patience=400 eventually queue_is_below 1

    # A job that did not do its work must have ended in another state than COMPLETED, for a stated reason.
    for ((n = 0; n < total; n++)); do
        [[ ! -e out/j$n ]] || continue
        state=$(sed -n "s/.* Name=j$n JobState=\([A-Z_]*\).*/\1/p" ended | tail -n 1)
        echo "j$n ${state:-LOST} $(tail -n 1 "out/j$n.log" 2>/dev/null)"
    done >undone
    echo "# $total jobs in $SECONDS s; undone: $(cut -d' ' -f2 undone | sort | uniq -c | xargs); kB: $(xargs <memory)" >&3
    find out -name 'sanitizer.*' -exec grep -h '^SUMMARY' {} + | sort | uniq -c | sed 's/^/#/' >&3
    grep -vE '^j[0-9]+ (NODE_FAIL|(FAILED|CANCELLED|TIMEOUT) .+)' undone >unexplained || true
    head -n 5 unexplained | while read -r name _; do story "$name"; done
    equal "$(cat unexplained)" ""
    (($(wc -l <undone) * 50 < total))

    await_no_reservations
    patience=90 eventually prints "$node_count idle none" states
    eventually prints "$idle_processes" processes
    equal "$(mounts)" "$idle_mounts"
    equal "$(cat "$site"/roots/*/etc/motd | sort -u)" "$(cat "$site/config/const_files/Bar/compute/motd")"
    equal "$(sanitizer_faults out)" ""
    # The sanitizers hold on to freed memory. Else the last quarter may add a tenth to the highest before it.
    [[ -n ${CAIRN_SOAK_SANITIZE:-} ]] ||
        awk '{ kb[NR] = $1 } END { for (n = 1; n <= NR / 2; n++) most = kb[n] > most ? kb[n] : most; exit kb[NR] > 1.1 * most }' memory
}
