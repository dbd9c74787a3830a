#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# sched/cairn under the limits of accounts and QOS, which a real slurmdbd and MariaDB hold.
# shellcheck disable=SC2154
load ../lib/sched

sacctmgr() { inside sacctmgr --immediate --quiet "$@"; }

# in_background CMD...: a daemon that ends with the sandbox.
in_background() { cairn sandbox exec -- "$@" >>"$scratch/work/daemons.out" 2>&1 3>&- & }

start_accounting() {
    local conf=$CAIRN_SANDBOX/slurm.conf
    local options=(--no-defaults --datadir="$scratch/data" --tmpdir="$scratch" --user="$(id -un)"
        --innodb-log-file-size=4M --innodb-flush-method=nosync --skip-innodb-doublewrite)
    PATH=$PATH:/usr/sbin
    mariadb-install-db "${options[@]}" --skip-test-db --skip-name-resolve --cross-bootstrap >/dev/null
    # With Debian 13's client library, slurmdbd fails if it has to make its database.
    mkdir "$scratch/data/slurm_acct_db"
    in_background mariadbd "${options[@]}" --skip-grant-tables --bind-address=127.0.0.1 \
        --socket="$scratch/socket" --pid-file="$scratch/data/pid"
    eventually test -S "$scratch/socket"
    install -m 600 /dev/stdin "$CAIRN_SANDBOX/slurmdbd.conf" <<END
$(grep -E '^(AuthType|AuthInfo|SlurmUser)=' "$conf")
DbdHost=localhost
PidFile=$scratch/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
END
    in_background slurmdbd -D
    cairn sandbox stop slurmctld
    rm "$CAIRN_SANDBOX/state/clustername" # The database gives the cluster another id.
    cat >>"$conf" <<END
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePass=$CAIRN_SANDBOX/munge.sock
AccountingStorageEnforce=limits,qos
END
    eventually sacctmgr add cluster sandbox
}

@test "a job over a limit of its account or QOS waits and holds no nodes, and a QOS preempts" {
    start_sched --slurm-conf PreemptType=preempt/qos --slurm-conf PreemptMode=CANCEL
    start_accounting
    sacctmgr add qos single MaxJobsPerUser=1
    sacctmgr add qos humble Flags=NoReserve
    sacctmgr add qos urgent Preempt=normal
    sacctmgr add account free
    sacctmgr add account capped GrpTRES=node=3
    sacctmgr add user "$(id -un)" account=free,capped defaultaccount=free qos=normal,single,humble,urgent
    cairn sandbox start slurmctld 3>&-

    first=$(job -A capped --qos single -N1 -t 60)
    runs "$first"
    second=$(job --qos single -N4 -t 60)
    over=$(job -A capped -N3 -t 60)
    humble=$(job --qos humble -N4 -t 60)
    waits "$second" QOSMaxJobsPerUserLimit
    waits "$over" AssocGrpNodeLimit
    says "$over" AssocGrpNodeLimit
    # With a guarantee for any of those, this would not fit.
    long=$(job -N1 -t 600)
    runs "$long"

    # The limit counts each task as it starts.
    scancel "$second" "$humble" "$over" "$first"
    array=$(job --qos single -a 1-3 -t 10)
    tasks() { squeue --noheader --array --jobs="$array" --format=%T | sort | xargs; }
    eventually prints "PENDING PENDING RUNNING" tasks
    scancel "$array"

    # Of several, a job runs in one whose limit leaves room.
    if slurm_is_new; then
        sacctmgr modify qos single set Priority=9
        first=$(job --qos single -N1 -t 10)
        runs "$first"
        second=$(job --qos single,normal -N1 -t 10)
        runs "$second"
        equal "$(job_field "$second" QOS)" normal
        scancel "$first" "$second"
    fi

    over=$(job -A capped -N4 -t 10)
    waits "$over" AssocGrpNodeLimit
    urgent=$(job --qos urgent -N4 -t 10)
    runs "$urgent"
    await_job "$long" PREEMPTED
    scancel "$urgent"
    sacctmgr modify account capped set GrpTRES=node=4
    runs "$over"
    eventually prints RUNNING inside sacct --noheader --parsable2 --allocations --jobs="$over" --format=State
}
