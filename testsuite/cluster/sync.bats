#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# cairn sync in Slurm's prolog and epilog, and on many nodes. Each node has a tree in ./nodes.
# shellcheck disable=SC2154,SC2016
load ../lib/cluster
load ../lib/sync

setup() {
    make_scratch
    mkdir -m 755 "$scratch/site" && cd "$scratch/site" && make_site
    mkdir -p nodes/nid0000{1,2,3,4}/etc
    settings '[ConfigFiles]' '/etc/motd = yes'
    put "$refs/motd" hello
    put nhc.conf '* || true'
}

start_synced() {
    local hooks=$CAIRN_PREFIX/libexec/cairn
    start_cluster --cairn-conf "sync.config_dir=$PWD/config" --cairn-conf "sync.root=$PWD/nodes/%n" \
        --cairn-conf sync.domain=bar --slurm-conf "Prolog=$hooks/prolog" --slurm-conf "Epilog=$hooks/epilog" "$@"
}

@test "the prolog syncs files before the job, and a lost configuration costs no node" {
    start_synced --nodes 1
    prints hello srun --quiet cat nodes/nid00001/etc/motd
    eventually prints idle node_state nid00001
    put "$refs/motd" changed
    prints changed srun --quiet cat nodes/nid00001/etc/motd
    mv config gone
    prints changed srun --quiet cat nodes/nid00001/etc/motd
    eventually prints idle node_state nid00001
}

@test "packages wait for the last job's epilog, and a new kernel has Slurm asked for one reboot" {
    need_root
    files=/boot/vmlinuz-9-1.noarch make_rpm store kernel 9
    os_packages "$(pin kernel 9)"
    put nodes/nid00001/boot/loader/entries/nine.conf 'linux /vmlinuz-9-1.noarch'
    put nodes/nid00001/boot/grub2/grub.cfg 'set default="${saved_entry}"' blscfg
    put reboot '#!/bin/sh' "echo asked >>$PWD/rebooted" && chmod 755 reboot
    start_synced --nodes 1 --slurm-conf SelectType=select/cons_tres --slurm-conf SelectTypeParameters=CR_Core \
        --slurm-conf "RebootProgram=$PWD/reboot" --cairn-conf sync.reboot=drain
    long=$(submit -o /dev/null --wrap 'sleep 600')
    await_job "$long" RUNNING
    await_job "$(submit -o /dev/null --wrap true)" COMPLETED
    run -0 inside cairn sync --nodes nid00001
    has "kernel: installed 9-1 (put off)"
    [[ ! -e nodes/nid00001/boot/vmlinuz-9-1.noarch ]]
    scancel "$long"
    eventually test -e rebooted
    HOME=/root prints kernel-9 rpms nodes/nid00001
    run -0 on_node nid00001 cairn sync
    has "A reboot is needed for the kernel 9-1.noarch; Slurm has been asked for one"
    holds rebooted asked
}

@test "drift that the prolog is not to repair keeps jobs off the node" {
    put nhc.conf '* || check_sync'
    start_synced --nodes 2 --check-config "$PWD/nhc.conf" --cairn-conf sync.occasions=none
    on_node nid00002 cairn sync
    submit -w nid00001 -o /dev/null --wrap true
    eventually prints drained node_state nid00001
    [[ $(node_reason nid00001) == *"differs from its configuration: file /etc/motd"* ]]
    srun -w nid00002 true
}

@test "--nodes folds equal results, shows progress, and stops after a canary that fails" {
    put nhc.conf "nid00001 || check_file_contents $PWD/nodes/nid00001/etc/motd '!/poison/'" '* || true'
    start_synced --check-config "$PWD/nhc.conf" --cairn-conf sync.occasions=none
    put nodes/nid00003/etc/motd hello
    run -0 inside cairn sync --nodes 'nid[00001-00004]' --canary 1
    has $'nid[00001-00002,00004] (3):\n  file        /etc/motd: created\n  UPDATED: 1 change -> Bar/compute'
    has $'nid00003 (1):\n  OK: no changes'
    has "synced: 4 of 4"

    put "$refs/motd" poison
    run -1 inside cairn sync --nodes 'nid[00001-00004]' --canary nid00001
    has "the health check did not pass"
    has $'nid[00002-00004] (3):\n  not synced'
    holds nodes/nid00002/etc/motd hello

    put "$refs/motd" better
    rm nodes/nid00002/etc/motd && mkdir nodes/nid00002/etc/motd
    run -1 --separate-stderr inside cairn sync --nodes 'nid[00001-00004]' --batch 2 --json
    equal "$(jq -c '[.nodes[].ok], .not_synced' <<<"$output" | xargs)" "[true,false] [nid00003,nid00004]"

    cairn sandbox stop nid00004
    run -1 inside cairn sync --nodes 'nid[00003-00004]' --node-timeout 20s
    has $'nid00004 (1):\n  no answer'
    holds nodes/nid00003/etc/motd better
}
