#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016,SC2154
# --modules, and the usage of jobs.
load ../lib/chos
load ../lib/module_tree

# The module probe adds a line to $scratch/work/probe.out each time that it is loaded.
make_modules() {
    make_tree "$scratch/tree"
    modulefile "$MODULEPATH/probe/1.lua" <<END
if mode() == "load" then
    local who = capture("echo \$(id -un) \${SLURMD_NODENAME:-client}")
    io.open("$PWD/probe.out", "a"):write(who, "\n"):close()
end
END
    install -m 666 /dev/null probe.out
}

# probed: who has loaded probe since the last call, and where.
probed() { grep . probe.out | sort | xargs && : >probe.out; }

@test "a job loads once on each node, as its user, and its steps do not load again" {
    need_other_user
    make_modules
    printf '#!/bin/sh\necho "tool $GCC $MPI"\n' | install -D /dev/stdin "$scratch/tree/bin12/tool"
    start_cluster --nodes 2
    run -0 as_nobody srun -N2 -n6 --modules=gcc/12,openmpi,probe tool
    equal "$output" "$(repeated 6 'tool 12 for-gcc12')"
    prints "nobody client nobody nid00001 nobody nid00002" probed
    cat >job <<'END'
#!/bin/bash
#SBATCH --modules=gcc/12,openmpi,probe --nodes=2 --output=job.out
tool
module swap gcc gcc/13 2>/dev/null
srun printenv MPI
srun -N1 --modules=app printenv ZLIB
END
    await_job "$(as_nobody sbatch --parsable job)" COMPLETED
    equal "$(cat job.out)" $'tool 12 for-gcc12\nfor-gcc13\nfor-gcc13\n1'
    prints "nobody client nobody nid00001" probed
    run -0 as_nobody salloc --modules=gcc/12,probe sh -c 'tool; srun tool'
    equal "$output" $'tool 12 \ntool 12 '
    prints "nobody client" probed
}

@test "collections, --export=NONE, nested and heterogeneous jobs" {
    make_modules
    modulefile "$MODULEPATH/odd/1.lua" "setenv('ODD', 'a\"b \$(c)\\nd=%s')" 'unsetenv("GONE")' 'LmodMessage("hello")'
    bash -c '. "$1"; module load gcc/12 openmpi; module save mine' - "$init/bash"
    start_cluster --nodes 2 --slurm-conf SchedulerParameters=bf_interval=1,batch_sched_delay=0,sched_interval=1
    GONE=here run -0 srun -n2 --modules=' @mine, odd' sh -c 'echo "$MPI $ODD$GONE" >$SLURM_PROCID.out'
    equal "$output" hello
    equal "$(cat 0.out 1.out)" "$(repeated 2 $'for-gcc12 a"b $(c)\nd=%s')"
    add_alice
    cp -r .config "$scratch/alice"
    prints for-gcc12 as_alice srun --export=NONE --modules=@mine printenv MPI
    prints $'13\n13' srun --modules=gcc/13 -N1 : -N1 printenv GCC
    run -1 srun --modules=gcc/13 -N1 : --modules=gcc/12 -N1 true
    has "give --modules once"
    cat >job <<'END'
#!/bin/bash
srun /usr/bin/printenv MPI
module purge
salloc --quiet -N1 sh -c 'echo "${GCC-none} ${SLURM_SPANK_MODULES-none}"'
END
    # The job must not find this one, which only the submitter's compiler offers.
    modulefile "$scratch/tree/gcc13/openmpi/5.lua" 'setenv("MPI", "wrong")'
    eval "$("$lmod" bash load gcc/13)"
    await_job "$(as_alice sbatch --parsable -o job.out --export=NONE --modules=gcc/12,openmpi job)" COMPLETED
    equal "$(cat job.out)" $'for-gcc12\nnone none'
}

@test "a bad list is refused at submission; a failure on a node fails the job and not the node" {
    make_modules
    modulefile "$MODULEPATH/fails/1.lua" 'if os.getenv("SLURMD_NODENAME") then LmodError("not on a node") end'
    modulefile "$MODULEPATH/hangs/1.lua" 'while os.getenv("SLURMD_NODENAME") do os.execute("sleep 1") end'
    start_cluster --nodes 1 --cairn-conf modules.timeout=2s --cairn-conf modules.record=none
    printf '#!/bin/sh\ntouch ran\n' | install /dev/stdin job
    for client in sbatch salloc srun; do
        run -1 "$client" --modules=gcc/12,opnempi ./job
        has opnempi
    done
    for refusal in 'openmpi:cannot load "openmpi"' '@absent:absent' '@default:default' '--force:no name of a module' \
        'gcc,@mine:must come first' ',:needs names' '$(touch${IFS}ran):touch'; do
        run ! sbatch --modules="${refusal%%:*}" --wrap true
        has "${refusal#*:}"
    done
    prints "" squeue --noheader --states=all
    sed -i s/^required/optional/ "$CAIRN_SANDBOX/plugstack.conf"
    job=$(submit -o job.out --modules=fails --wrap 'touch ran')
    run -1 srun -n2 --modules=hangs touch ran
    has "no end within 2 s"
    await_job "$job" FAILED
    grep -q 'the task did not run.*not on a node' job.out
    run -1 srun --export=ALL,SLURM_SPANK_MODULES=-x touch ran
    has '"-x" is no name'
    echo 'trial = no' >>"$CAIRN_SANDBOX/cairn.conf"
    run -1 salloc --modules=nowhere srun touch ran
    has 'the task did not run: cannot load "nowhere"'
    [[ ! -e ran ]]
    eventually prints idle node_state nid00001
}

@test "modules are tried and loaded inside the OS environment, which has no C library" {
    need_gate
    make_tree "$scratch/tree"
    modulefile "$sl5/opt/modules/old/5.lua" 'setenv("OLD", io.open("/etc/redhat-release"):read())'
    modulefile "$sl5/opt/modules/tcl/1" '#%Module' 'setenv TCL [file exists /.chos][clock format 0 -gmt 1 -format %Y]'
    export MODULEPATH=/opt/modules:$MODULEPATH CAIRN_USAGE=yes
    mkdir -m 1733 spool
    start_cluster --nodes 1 --chos "sl5=$sl5" --cairn-conf chos.partitions=aged:sl5 \
        --slurm-conf 'PartitionName=aged Nodes=ALL' --cairn-conf "modules.spool=$PWD/spool"
    run -0 as_nobody srun --chos=sl5 --modules=old,tcl sh -c 'echo "$OLD $TCL"; . "$BASH_ENV"; ml gcc/12; echo $GCC'
    equal "$output" "$release 11970"$'\n12'
    grep -q 'event=job user=nobody .* module=old/5 ' spool/*
    prints "$release" as_nobody salloc --chos=sl5 --modules=old sh -c 'echo "$OLD"'
    prints "$release" as_nobody srun --partition=aged --modules=old sh -c 'echo "$OLD"'
    run -1 as_nobody sbatch --chos=sl5 --modules=new --wrap true
    has 'in sl5, cannot load "new"'
    run -1 as_nobody sbatch --chos=local --modules=old --wrap true
    has 'cannot load "old"'
    tac "$CAIRN_SANDBOX/plugstack.conf" >reversed
    cp reversed "$CAIRN_SANDBOX/plugstack.conf"
    run -1 sbatch --modules=gcc --wrap true
    has "plugstack.conf has spank_chos.so after spank_modules.so"
    prints "$release" srun --chos=sl5 cat /etc/redhat-release
}

@test "a job is recorded once, and one without --modules only if the site asks" {
    make_modules
    mkdir -m 1733 spool
    export CAIRN_USAGE=yes
    start_cluster --nodes 2 --cairn-conf "modules.spool=$PWD/spool"
    job=$(submit -N2 -o job.out --modules=app --wrap 'srun true; srun true')
    await_job "$job" COMPLETED
    eval "$(CAIRN_USAGE=no "$lmod" bash load gcc/12)"
    srun -N2 true
    echo 'all_jobs = yes' >>"$CAIRN_SANDBOX/cairn.conf"
    salloc -N2 sh -c 'srun true; srun true'
    equal "$(cut -d' ' -f3,6,7,9 spool/* | sort)" "event=job job=$job module=app/1 direct=yes
event=job job=$job module=zlib/1 direct=no
event=job job=$((job + 2)) module=gcc/12 direct=yes"
    run -0 inside cairn modules usage --json app
    equal "$(jq -c '.usage[] | [.user, .jobs]' <<<"$output")" "[\"$(id -un)\",1]"
    echo 'all_jbos = yes' >>"$CAIRN_SANDBOX/cairn.conf"
    run -1 srun --modules=app true
    has 'did you mean "all_jobs"'
    srun true
}
