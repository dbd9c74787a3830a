#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# job_submit/cairn
# shellcheck disable=SC2154
load ../lib/cluster

# refused TEXT OPTION...: sbatch fails, and its message holds TEXT.
refused() {
    run -1 sbatch "${@:2}" --wrap true
    has "$1"
}

@test "a Cray refuses sharing, overcommitting and heterogeneous jobs, and says what to do" {
    start_cluster --cray
    refused "--oversubscribe (once --share): ALPS gives each node to one job. Leave the option out" --oversubscribe
    refused "--overcommit: ALPS runs at most one task on each core" --overcommit -n8
    refused "aprun -n 4 ./first : -n 8 ./second" -N1 : -N1
    run -1 salloc --oversubscribe true
    has "Leave the option out"
    sbatch --exclusive --wrap true
}

@test "a stock Slurm takes what only a Cray refuses" {
    start_cluster
    run -0 srun --overcommit -N1 -n9 echo task
    equal "${#lines[@]}" 9
    sbatch --oversubscribe --wrap true
    sbatch -N1 : -N1 --wrap true
}

@test "a shape that no node of the partition can hold is refused, and the advice works" {
    start_cluster --gpus 1 --slurm-conf SelectType=select/cons_tres --slurm-conf SelectTypeParameters=CR_Core_Memory
    refused "Use --cpus-per-task=4 or less" --cpus-per-task=5
    refused "Use --ntasks-per-node=2 or less" --ntasks-per-node=3 --cpus-per-task=2
    refused "Use --nodes=3, or --ntasks=8" --nodes=2 --ntasks=9
    refused "Use --mem=8000M or less" --mem=9G
    refused "Use --mem-per-cpu=2000M or less" --mem-per-cpu=3G --cpus-per-task=4
    refused "Use --gres=gpu:1" --gres=gpu:2
    for advice in --cpus-per-task=4 "--ntasks-per-node=2 -c2" "--nodes=3 -n9" --mem=8000M \
        "--mem-per-cpu=2000M -c4" --gres=gpu:1; do
        # shellcheck disable=SC2086
        srun $advice true
    done
}

@test "the shape is judged by the partitions that the job names" {
    start_cluster --nodes 1 --slurm-conf 'NodeName=fat1 NodeAddr=127.0.0.1 Port=18000 CPUs=32' \
        --slurm-conf 'PartitionName=thin Nodes=nid00001'
    refused "more than 4 CPUs" -p thin -c 32
    refused "more than 32 CPUs" -c 33
    refused "invalid partition" -p none -c 33
    sbatch -p thin,all -c 32 --wrap true
}

@test "scontrol update is refused alike, and the reason stands in the job's SystemComment" {
    start_cluster --cray
    job=$(submit --hold --cpus-per-task=2 --wrap true)
    run -1 scontrol update job="$job" OverSubscribe=YES
    has "not supported"
    run -0 scontrol show job "$job"
    has "SystemComment=Update refused: --oversubscribe"
    run -1 scontrol update job="$job" TasksPerNode=3
    run -0 scontrol show job "$job"
    has "Use --ntasks-per-node=2 or less"
    run -1 scontrol update job="$job" MinMemoryNode=9000
    scontrol update job="$job" TasksPerNode=2
    scontrol release "$job"
    await_job "$job" COMPLETED
}

@test "a refused update of another user's job leaves no comment on it" {
    need_other_user
    start_cluster --nodes 1
    job=$(submit --hold --wrap true)
    run -1 as_nobody scontrol update job="$job" MinMemoryNode=999999
    run -0 scontrol show job "$job"
    lacks SystemComment
}

@test "a Cray refuses memory that ALPS would have to cut" {
    start_cluster --cray
    run -1 sbatch -N1 -n4 --mem-per-cpu=4000 --wrap true
    has "Use --mem-per-cpu=2000M or less"
    run -1 sbatch -n4 --mem-per-cpu=4000 --wrap true
    has "Add --ntasks-per-node=2"
    salloc -n4 --mem-per-cpu=4000 --ntasks-per-node=2 aprun -n4 -m 4000 true
}

@test "slurmctld refuses an unknown --chos name, and learns a new one without a restart" {
    mkdir root
    start_cluster --nodes 1 --chos sl5=root
    # The submitting host has a longer list, so its own check lets the name pass.
    sed "s|^list = .*|list = $PWD/list|" "$CAIRN_SANDBOX/cairn.conf" >cairn.conf
    printf '%%SHELLS\nsl6:/\n' >list
    sed "s|conf=.*|conf=$PWD/cairn.conf|" "$CAIRN_SANDBOX/plugstack.conf" >plugstack.conf
    sed "s|^PlugStackConfig=.*|PlugStackConfig=$PWD/plugstack.conf|" "$CAIRN_SANDBOX/slurm.conf" >slurm.conf
    run -1 inside env SLURM_CONF="$PWD/slurm.conf" sbatch --chos=sl6 --wrap true
    has sl5
    has "Batch job submission failed"
    echo sl6:/ >>"$CAIRN_SANDBOX/chos"
    eventually inside env SLURM_CONF="$PWD/slurm.conf" sbatch --chos=sl6 --wrap true
}

@test "a list of partitions that is far too long costs slurmctld nothing" {
    start_cluster --nodes 2
    run -1 sbatch --ntasks-per-node=99 --partition=all,all --wrap true
    has "no node for this job"
    run -1 sbatch --ntasks-per-node=99 --partition="$(yes all | head -n 30000 | paste -sd,)" --wrap true
    lacks "no node for this job"
}
