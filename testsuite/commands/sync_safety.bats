#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# cairn sync loses nothing: local edits, the journal, kills, collisions and planted links.
# shellcheck disable=SC2154,SC2016
load ../lib/common
load ../lib/sync

setup() { cd "$BATS_TEST_TMPDIR" && make_site; }

commit() { git -C config add -A && git -C config -c user.name=test -c user.email=test@localhost commit -qm change; }

@test "a local edit is shown, saved, still shown, and adopted with its variables" {
    settings '[ConfigFiles]' '/etc/ntp.conf = yes' '[VarSub]' 'server = ntp1'
    put config/const_files/Bar/notify_header '# from' '# @losf_synced_file_location@'
    put config/const_files/Bar/login/ntp.conf '@losf_synced_file_notice@' 'server @server@' 'drift 1'
    ln -s ../login/ntp.conf "$refs"
    csync
    prints "" csync diff
    run -1 csync adopt /etc/ntp.conf
    has "has no local edit"
    sed -i 's/drift 1/drift 2/' root/etc/ntp.conf
    run -0 csync diff
    has $'-drift 1\n+drift 2'
    run -0 csync
    has "the local edit is saved"
    run -0 csync diff
    has "(local edit, saved by run 2)"
    has "+drift 2"
    csync adopt /etc/ntp.conf
    holds config/const_files/Bar/login/ntp.conf '@losf_synced_file_notice@' 'server @server@' 'drift 2'
    [[ -L $refs/ntp.conf ]]
    csync
    prints "" csync diff

    echo mine >>root/etc/ntp.conf
    echo theirs >>"$refs/ntp.conf"
    run -1 csync adopt /etc/ntp.conf
    has "adopting would lose that change"
    csync adopt --force --this-host /etc/ntp.conf
    prints mine tail -n 1 "$refs/ntp.conf.c1"
    prints theirs tail -n 1 "$refs/ntp.conf"
}

@test "of a partial file, only the block is an edit to adopt" {
    settings '[PartialConfigFiles]' '/etc/hosts = partial'
    put "$refs/hosts" managed && put root/etc/hosts own
    csync
    sed -i 's/^managed/edited/; s/^own/other/' root/etc/hosts
    csync adopt /etc/hosts
    holds "$refs/hosts" edited
    run -0 csync
    has "no changes"
}

@test "undo restores each earlier state in turn, even without the configuration" {
    settings '[ConfigFiles]' '/etc/a = yes' '/etc/new/b = yes' '/etc/gone = delete' '[SoftLinks]' '/etc/link = a' \
        '/etc/plain = a' '[Permissions]' '/etc/mode = 0600'
    put "$refs/a" one && put "$refs/b" one
    for name in a gone plain mode; do put "root/etc/$name" "old $name"; done
    chmod 750 root/etc/gone && ln -s gone root/etc/link
    first=$(contents)
    csync
    second=$(contents)
    put "$refs/a" two
    csync
    settled
    third=$(contents)
    mv config away
    csync undo --dry-run
    equal "$(contents)" "$third"
    csync undo
    equal "$(contents)" "$second"
    put root/etc/a 'edited since'
    csync undo
    equal "$(contents)" "$first"
    holds "$state/runs/4/saved/etc/a" 'edited since'
    run -1 csync undo
    has "there is no run to undo"
    csync undo --run 4
    holds root/etc/a 'edited since'
}

@test "the journal has each change with the configuration's commit" {
    settings '[ConfigFiles]' '/etc/a = yes' '/etc/b = yes'
    put "$refs/a" one && put "$refs/b" one
    git init -q config && commit
    csync
    put "$refs/a" two && commit && git -C config pack-refs --all
    csync
    equal "$(csync log /etc/a --json | jq -r '.changes[].commit')" "$(git -C config rev-list --reverse HEAD)"
    run -0 csync log /etc/b
    has "commit $(git -C config rev-parse HEAD~)"
    lacks /etc/a
    sed -i '1s/1$/2/' "$state/state"
    run -1 csync
    has 'state:1: this Cairn reads cairn-sync-state 1'
}

@test "a configuration that is absent, half there or open to all changes nothing" {
    settings '[ConfigFiles]' '/etc/a = yes' '/etc/z = yes' '/etc/gone = delete'
    put "$refs/a" new && put "$refs/z" new && put root/etc/a old && put root/etc/gone old
    before=$(snapshot)
    mv config whole
    for harm in 'rm -r config' 'rm -r config/*' 'rm config/config.Bar' ': >config/config.Bar' 'rm -r config/const_files' \
        'rm $refs/*' 'ln -sf /not/mounted $refs/z' 'rm $refs/z; mkfifo $refs/z' 'chmod 666 $refs/z' \
        'echo @losf_synced_file_notice@ >$refs/z' 'ln -s /not/mounted config/os-packages/Bar/packages.config' \
        'rmdir config/os-packages/Bar; ln -s /not/mounted config/os-packages/Bar' 'chmod 777 config/const_files/Bar'; do
        rm -rf config && cp -a whole config && eval "$harm"
        run ! csync
        has "config"
        equal "$(snapshot)" "$before"
    done
}

@test "a file server that has stopped answering ends the run in time, with nothing changed" {
    need_root
    [[ -w /dev/fuse ]] || skip "needs /dev/fuse"
    settings '[ConfigFiles]' '/etc/a = yes' '/etc/gone = delete'
    put "$refs/a" new && put root/etc/gone old
    mv config/const_files served && mkdir config/const_files
    before=$(snapshot)
    run -1 timeout 30 unshare --mount --pid --fork --kill-child bash -c '
        bindfs -f served config/const_files & until [[ -d config/const_files/Bar ]]; do sleep 0.05; done
        kill -STOP $!
        cairn sync --config-dir config --host c1.bar --root root --timeout 1s'
    has "no answer within 1 s while reading"
    equal "$(snapshot)" "$before"
}

many_files() {
    local index
    settings '[ConfigFiles]'
    for ((index = 0; index < $1; index++)); do
        echo "/etc/f$index = yes" >>config/config.Bar
        echo new >"$refs/f$index"
        echo old >"root/etc/f$index"
    done
}

@test "runs at the same time make each change once" {
    many_files 40
    for index in 1 2 3 4; do csync --json >"out$index" & pids+=($!); done
    for pid in "${pids[@]}"; do wait "$pid"; done
    prints "0 0 0 40" bash -c "jq '.changes | length' out? | sort -n | xargs"
    run -1 flock "$state/lock" cairn sync --config-dir config --host c1.bar --root root --wait 100ms
    has "another run has held the lock"
}

@test "SIGKILL before any write leaves each file old or new, and both ways on are open" {
    strace -o /dev/null true || skip "strace does not work here"
    many_files 2
    printf '%s\n' '/etc/d/e = yes' '[PartialConfigFiles]' '/etc/p = yes' >>config/config.Bar
    put "$refs/e" new && put "$refs/p" new && put root/etc/p old
    old=$(contents)
    cp -a root start
    csync
    new=$(contents) && mv root end
    kills=0
    for call in write renameat fchmod fsync mkdirat; do
        for ((count = 1; ; count++)); do
            rm -rf root && cp -a start root
            strace -f -o /dev/null -e "trace=$call" -e "inject=$call:signal=KILL:when=$count" \
                cairn sync --config-dir config --host c1.bar --root root >/dev/null 2>&1 && break
            kills=$((kills + 1))
            for name in f0 f1 p; do cmp -s {root,start}/etc/$name || cmp {root,end}/etc/$name; done
            if ((count % 2)); then
                csync >/dev/null
                equal "$(contents)" "$new"
            else
                csync undo >/dev/null 2>&1 || true
                equal "$(contents)" "$old"
            fi
        done
    done
    ((kills > 40))
}

@test "a full disk leaves the old file, and no litter" {
    need_root
    settings '[ConfigFiles]' '/etc/big = yes'
    head -c 1M /dev/zero >"$refs/big"
    run -0 unshare --mount bash -c 'mount -t tmpfs -o size=64k,mode=755 none root/etc && echo old >root/etc/big
        cairn sync --config-dir config --host c1.bar --root root; echo "status $?: $(ls -A root/etc) $(cat root/etc/big)"'
    has "cannot write /etc/big: No space left"
    has "status 1: big old"
    prints "" ls "$state/runs"
}

@test "no link leads a write, a read or a chmod out of the root" {
    mkdir outside && put outside/victim precious && put outside/hosts precious
    settings '[ConfigFiles]' '/etc/motd = yes' '/abs/victim = yes' '/up/victim = yes' '/abs/hosts = delete' '/lib/x = yes' \
        '[PartialConfigFiles]' '/etc/hosts = yes' '[Permissions]' '/etc/mode = 0777' '/up/hosts = 0777'
    for name in motd victim hosts x; do put "$refs/$name" new; done
    for name in motd hosts mode; do ln -s "$PWD/outside/victim" "root/etc/$name"; done
    ln -s "$PWD/outside" root/abs && ln -s ../outside root/up
    mkdir -p root/usr/lib && ln -s /usr/lib root/lib
    before=$(snapshot outside)
    run -1 csync
    has "/abs is a link that leads to no directory below the root"
    has "/etc/hosts is left alone: it is a symbolic link"
    [[ ! -L root/etc/motd ]]
    holds root/usr/lib/x new
    run -1 grep -r precious "$state"

    rm -r root/var && ln -s "$PWD/outside" root/var
    run -1 csync
    equal "$(snapshot outside)" "$before"
}

@test "a user's link or hard link redirects nothing" {
    need_root
    settings '[ConfigFiles]' '/home/ann/.ssh/keys = yes' '/home/ann/rc = yes' '[Permissions]' '/home/ann/hard = 0666'
    put "$refs/keys" new && put "$refs/rc" new && put root/etc/keys precious
    mkdir -p root/home/ann && ln -s /etc root/home/ann/.ssh && ln -s /etc/keys root/home/ann/rc
    ln root/etc/keys root/home/ann/hard && chown 1000 root/home/ann
    before=$(snapshot root/etc)
    run -1 csync
    has "the link /home/ann/.ssh is not followed: other users could have put it there"
    has "/home/ann/hard is left alone: it is a hard link"
    equal "$(snapshot root/etc)" "$before"
    holds root/home/ann/rc new
}

@test "a file that a user made first gets no secret, and nobody can swap the configuration" {
    need_root
    settings '[Credentials]' '/scratch/key = yes'
    put "$refs/key" secret && put root/scratch/key mine
    chmod 600 "$refs/key" && chmod 1777 root/scratch && chown 4242 root/scratch/key
    run -1 csync
    has "/scratch/key is left alone: it belongs to uid 4242"
    holds root/scratch/key mine
    rm root/scratch/key
    chmod 777 .
    run -2 csync
    has "$PWD: any user may write this"
    chmod 1777 .
    csync
    holds root/scratch/key secret
}

@test "two names for one file are refused, and a file behind a new link waits for it" {
    mkdir -p root/usr/lib root/opt/v2 && ln -s usr/lib root/lib
    settings '[ConfigFiles]' '/lib/x = yes' '/usr/lib/x = yes' '/opt/app/conf = yes' '[SoftLinks]' '/opt/app = v2'
    put "$refs/lib/x" one && put "$refs/usr/lib/x" two && put "$refs/conf" new
    run -1 csync
    has "/lib/x is left alone: it is the same file as /usr/lib/x"
    holds root/opt/v2/conf new
    prints "" changes
}
