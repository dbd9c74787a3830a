#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# cairn sync: the configuration, files, accounts and services.
# shellcheck disable=SC2154,SC2016,SC2034
load ../lib/common
load ../lib/over_ssh
load ../lib/sync

setup() { cd "$BATS_TEST_TMPDIR" && make_site; }

type_of() { cairn sync type --config-dir "${2:-config}" --host "$1" | cut -d' ' -f1,2; }

@test "LosF's example tells clusters and types apart, and its sections are understood" {
    need_data losf/config_example
    cp -r "$CAIRN_TEST_DATA"/losf/config_example/. config && chmod -R u+w config
    prints "Foo login" type_of login1.foo.yourdomain.org
    prints "Bar login" type_of login1.bar
    prints "Bar admin" type_of sm2.bar.yourdomain.com
    prints "Foo compute" type_of c301-101.foo
    run -2 cairn sync type --config-dir config --host printer.bar
    has "the host printer.bar matches no node type among Bar/master, Bar/batch"
    run -2 cairn sync type --config-dir config --host login1.elsewhere.org
    has "matches no cluster: none has the domain elsewhere.org"

    put "$refs/motd" 'time from @ntp_host@'
    put root/root/file_you_want_to_remove x
    host=c401-101.bar.yourdomain.com
    run -1 csync
    has "/etc/fstab has no reference copy"
    holds root/etc/motd 'time from ntp.local.org'
    [[ ! -e root/root/file_you_want_to_remove ]]
    printf '[Sync]\nmissing_references = warn\n' >>config/config.Bar
    settled
}

@test "a host of two types is refused, and some hosts can have a directory of their own" {
    echo 'gpu = c9[0-9]' >>config/config.machines
    run -2 cairn sync type --config-dir config --host c90.bar
    has "config.machines:8: the host c90.bar matches more than one node type: Bar/compute (line 6) and Bar/gpu (line 8)"
    run -0 cairn sync type --config-dir config --host c90.bar --type gpu
    run -2 cairn sync type --config-dir config --host c1
    has "it has no domain"

    printf '%s\n' '[Bar/config_dir/custom]' "test = $PWD/trial" '[Bar/config_dir/custom/test]' 'hosts = c[12]' \
        >>config/config.machines
    run -1 csync
    has "trial/config.Bar is missing"
    prints "Bar compute $PWD/config" cairn sync type --config-dir config --host c12.bar
    prints "Bar compute $PWD/config" env LOSF_CONFIG_DIR=config cairn sync type --host c1.bar
}

@test "--init starts a configuration that fits this host, and overwrites none" {
    run -0 cairn sync --init --config-dir new --cluster Tiny
    run -0 cairn sync --config-dir new --root root
    has "OK: no changes -> Tiny/master"
    sed -i 's|^#/etc/motd|/etc/motd|' new/config.Tiny
    put new/const_files/Tiny/master/motd '# @losf_synced_file_notice@' hello
    run -0 cairn sync --config-dir new --root root
    equal "$(tail -n 2 root/etc/motd)" $'# $LOSF_CONFIG_DIR/const_files/Tiny/master/motd\nhello'
    run -1 cairn sync --init --config-dir new
    has "exists already"
}

@test "files, removals, links and modes are brought about once, as a dry run foretells" {
    settings '[ConfigFiles]' '/etc/motd = yes' '/etc/new/deep/file = yes' '/etc/old = delete' '/etc/absent = delete' \
        '/etc/kept = delete' '[ConfigFiles/compute]' '/etc/kept = no' \
        '[ConfigFiles/login]' '/etc/login-only = yes' '[SoftLinks]' '/etc/link = new/deep/file' '/etc/void = /nowhere' \
        '[Permissions]' '/scratch/ = 1777' '/etc/kept = 0644' '/etc/missing = 0600' '[Permissions/compute]' \
        '/etc/kept = 0640' '[VarSub]' 'a = 1' 'b = @a@' '[VarSub/compute]' 'a = "two"'
    put "$refs/motd" general
    put "$refs/motd.c1" 'x@y @a@ @b@ @c@'
    put "$refs/file" text && chmod 750 "$refs/file"
    put root/etc/old x && put root/etc/kept x
    before=$(snapshot)
    expected='permissions /etc/kept, file /etc/motd, file /etc/new/deep/file, delete /etc/old, directory /scratch, link /etc/link'
    prints "$expected" changes --dry-run
    equal "$(snapshot)" "$before"
    prints "$expected" changes
    holds root/etc/motd 'x@y "two" @a@ @c@'
    holds root/etc/link text
    equal "$(stat -c %a root/scratch root/etc/{kept,new,new/deep/file} | xargs)" "1777 640 755 750"
    settled
    has "warning: the link /etc/void is skipped: /nowhere is missing"
    host=c2.bar prints "file /etc/motd" changes
    holds root/etc/motd general
}

# reads: how many managed files and reference copies a run opens.
reads() { strace -f -e trace=openat cairn sync --config-dir config --host c1.bar --root root "$@" 2>&1 | grep -c 'motd"'; }

# age_state: as if the last run were two minutes ago, after which a run stores its stamps.
age_state() { sleep 0.05 && touch -d '-2 minutes' "$state/state"; }

@test "a file that no write has touched is not read, yet an edit that keeps size and time is noticed" {
    strace -o /dev/null true || skip "strace does not work here"
    settings '[ConfigFiles]' '/etc/motd = yes' '[VarSub]' 'a = 1'
    put "$refs/motd" 'one @a@'
    while read -r file old new expected; do
        csync
        age_state
        csync
        equal "$(reads)" 0
        touch -r "$file" stamp
        text=$(sed "s/$old/$new/" "$file") && echo "$text" >"$file"
        touch -r stamp "$file" && sleep 0.05
        run -3 csync --exit-code
        holds root/etc/motd "$expected"
    done <<END
root/etc/motd one two one 1
$refs/motd one six six 1
config/config.Bar 1 2 six 2
END
    age_state
    csync
    equal "$(reads --thorough)" 2
    sed -i "s/^compared.*/compared\t$((EPOCHSECONDS - 3700))/" "$state/state"
    equal "$(reads)" 2
}

@test "LosF's faults: equal base names, one named file, modes that flap, empty and missing copies" {
    settings '[ConfigFiles]' '/a/conf = yes' '/b/conf = yes' '/etc/empty = yes' '[VarSub]' 'v = value' \
        '[Permissions]' '/a/conf = 0400'
    put "$refs/conf" 'shared @v@' && touch "$refs/empty"
    put root/a/conf 'old a' && put root/b/conf 'old b' && put root/etc/empty full
    prints "file /a/conf" changes --only /a/conf
    holds root/a/conf 'shared value'
    run -2 csync --only /etc/other
    has "says nothing of /etc/other"
    run -0 csync
    has "/a/conf and /b/conf share the reference copy"
    [[ ! -s root/etc/empty ]]
    holds "$state/runs/1/saved/a/conf" 'old a'
    holds "$state/runs/2/saved/b/conf" 'old b'
    prints 700 stat -c %a "$state"

    put "$refs/b/conf" own && put "$refs/conf.c1" 'shared @v@'
    prints "file /b/conf" changes
    holds root/b/conf own
    settled
    lacks share
    rm "$refs/empty"
    run -1 csync
    has "config.Bar:4: /etc/empty has no reference copy"
    has "FAILED"
    printf '[ConfigFiles/compute]\n/etc/empty = no\n' >>config/config.Bar
    settled
}

@test "a partial file keeps its other lines, gets variables, and is replaced and not overwritten" {
    settings '[ConfigFiles]' '/etc/hosts = yes' '[PartialConfigFiles/compute]' '/etc/hosts = partial' \
        '/etc/none = partial' '[VarSub]' 'net = 10.1'
    put "$refs/hosts" '@net@.0.1 master' && put "$refs/none" x
    printf 'first' >root/etc/hosts && chmod 640 root/etc/hosts && ln root/etc/hosts old
    prints "partial /etc/hosts" changes
    holds old first
    echo last >>root/etc/hosts
    settled
    has "/etc/none does not exist"
    put "$refs/hosts" '@net@.0.2 master'
    csync
    equal "$(grep -v '^# \|^#$' root/etc/hosts)" "$(printf '%s\n' first "$begin_marker" '10.1.0.2 master' "$end_marker" last)"
    prints 640 stat -c %a root/etc/hosts
}

@test "a missing, doubled, misordered or damaged marker leaves the file untouched" {
    settings '[PartialConfigFiles]' '/etc/hosts = partial' '[ConfigFiles]' '/etc/motd = yes'
    put "$refs/hosts" new && put "$refs/motd" hello
    b=$begin_marker e=$end_marker
    for case in "1 $b x" "2 x $e" "2 $b $b $e" "3 $b $e $e" "1 $e $b" "3 $b $e $b $e" "1 ${b}x $e"; do
        # shellcheck disable=SC2086
        put root/etc/hosts ${case#* }
        before=$(snapshot root/etc/hosts)
        run -1 csync
        has "/etc/hosts:${case%% *}: "
        has "left untouched"
        equal "$(snapshot root/etc/hosts)" "$before"
    done
    holds root/etc/motd hello
}

@test "a write keeps owner, mode and extended attributes, and the configuration can state them" {
    need_root
    settings '[ConfigFiles]' '/etc/a = yes' '/etc/b = yes' '[Owners]' '/etc/b = ann:staff' '[Permissions]' '/etc/b = 2750'
    put root/etc/passwd ann:x:71:72::/:/bin/sh && put root/etc/group staff:x:73:
    put "$refs/a" new && put "$refs/b" new && chown 5:6 "$refs/a"
    put root/etc/a old && chown 7:8 root/etc/a && chmod 660 root/etc/a
    setfattr -n user.note -v kept root/etc/a || skip "no extended attributes here"
    setfacl -m u:9:r root/etc/a
    printf '[Sync]\nattributes = keep\n' >>config/config.Bar
    csync
    equal "$(stat -c '%u:%g %a' root/etc/{a,b} | xargs)" "7:8 660 71:73 2750"
    sed -i 's/= keep/= mirror/' config/config.Bar
    prints "permissions /etc/a" changes
    prints "5:6 644" stat -c '%u:%g %a' root/etc/a
    prints kept getfattr --only-values -n user.note root/etc/a
    getfacl -n root/etc/a | grep -q '^user:9:r'
    settled
    sed -i 's/ann:/bob:/' config/config.Bar
    run -1 csync
    has "the node has no user bob"
}

@test "users and groups are added, changed and removed, and other lines stay" {
    need_root
    put root/etc/passwd root:x:0:0::/root:/bin/sh old:x:60:60::/:/bin/sh '+::::::'
    put root/etc/group root:x:0: old:x:60: video:x:44:old
    put root/etc/shadow 'root:*:1:0:99999:7:::' 'old:*:1::::::' && chmod 640 root/etc/shadow
    put "$refs/root.hash" '$6$salt$TOPSECRET'
    settings '[Groups]' 'slurm = gid=450' 'old = delete' '[Users]' 'old = delete' 'root = password=root.hash' \
        'slurm = uid=450 comment="Slurm daemon" home=/var/lib/slurm groups=video' \
        '[Permissions]' '/spool/ = 0700' '[Owners]' '/spool = slurm:slurm'
    prints "directory /spool, user old, group old, group slurm, user root, user slurm" changes
    holds root/etc/passwd root:x:0:0::/root:/bin/sh 'slurm:x:450:450:Slurm daemon:/var/lib/slurm:/sbin/nologin' '+::::::'
    holds root/etc/group root:x:0: video:x:44:slurm slurm:x:450:
    holds root/etc/shadow 'root:$6$salt$TOPSECRET:1:0:99999:7:::' 'slurm:*:::::::'
    equal "$(stat -c '%u:%g %a' root/spool root/etc/shadow | xargs)" "450:450 700 0:0 640"
    settled
    echo '[Users/compute]
thief = uid=450 gid=0' >>config/config.Bar
    run -1 csync
    has "config.Bar:13: thief: the uid 450 belongs to slurm"
    csync undo
    holds root/etc/group root:x:0: old:x:60: video:x:44:old
}

@test "no account file is written without its accounts" {
    settings '[ConfigFiles]' '/etc/passwd = yes' '[Users]' 'slurm = uid=450 gid=0'
    put "$refs/passwd" root:x:0:0::/root:/bin/sh && put root/etc/group root:x:0:
    csync
    prints "" changes --only /etc/passwd
    prints "" csync diff /etc/passwd
    mv root/etc/group root/group && ln -s /group root/etc/group
    run -1 csync
    grep -q ^slurm: root/etc/passwd
    mv root/group root/etc/group
    settings '[Users]' 'ann = uid=451 gid=0'
    run -0 csync diff
    has -ann:x:451
}

@test "no secret reaches the output, a diff or the journal" {
    settings '[Credentials]' '/etc/token = yes' '[ConfigFiles]' '/etc/shadow = yes' '[Permissions]' '/etc/token = 0644'
    put "$refs/token" SECRET1 && put "$refs/shadow" root:SECRET2
    {
        for words in --dry-run diff --json; do csync "$words"; done
        put root/etc/token SECRET3 && put root/etc/shadow root:SECRET4
        # shellcheck disable=SC2086
        for words in diff "" "diff --json" log "log --json" undo; do csync $words; done
        cat "$state"/state "$state"/runs/*/journal
    } >said 2>&1
    run -0 cat said
    has "/etc/token (edited on the node): differs; the content is secret"
    lacks SECRET
    prints 600 stat -c %a root/etc/shadow
    settings '[Credentials]' '/etc/token = SECRET5'
    run -2 csync
    lacks SECRET
}

@test "services are enabled and disabled by the real systemctl" {
    need_root
    for name in munge cups; do
        put "root/usr/lib/systemd/system/$name.service" '[Service]' ExecStart=/bin/true '[Install]' WantedBy=multi-user.target
    done
    systemctl --root=root enable cups
    settings '[Services]' 'munge = off' 'cups = OFF' 'xfs = off' 'limic = on' '[Services/compute]' 'munge.service = on'
    prints "service cups, service munge" changes
    prints munge.service ls root/etc/systemd/system/multi-user.target.wants
    settled
    has "the service limic is skipped"
    csync undo
    prints cups.service ls root/etc/systemd/system/multi-user.target.wants
    systemctl --root=root mask munge
    run -1 csync
    has "the service munge is masked"
}

@test "the hook gets the type and the variables, and losf-noupdate holds a node" {
    settings '[VarSub]' 'greeting = "hello there"'
    put config/update.Bar 'echo "$1 $LOSF_VARSUB_greeting $CAIRN_SYNC_ROOT"; exit "${STATUS:-0}"'
    chmod 755 config/update.Bar
    run -0 csync
    has "update.Bar is not run"
    printf '[Sync]\nhook_under_root = yes\n' >>config/config.Bar
    run -0 csync
    has "compute hello there $PWD/root"
    STATUS=4 run -1 csync
    has "update.Bar exited with status 4"
    put root/root/losf-noupdate
    STATUS=4 run -0 csync
    has HELD
    STATUS=4 run -1 csync --force
}

@test "a fault in the configuration names its line, and nothing is changed" {
    put "$refs/motd" hello
    while IFS='|' read -r section line message; do
        settings '[ConfigFiles]' '/etc/motd = yes' "$section" "$line"
        run -2 csync
        has "config.Bar:"
        has "$message"
        [[ ! -e root/etc/motd ]]
    done <<'END'
[ConfigFile]|/x = yes|3: unknown section "ConfigFile"; did you mean "ConfigFiles"
[ConfigFiles]|/x = yse|4: /x: "yse" is not yes, no or delete
[ConfigFiles]|/etc/../../x = yes|has ".." in it
[ConfigFiles]|etc/x = yes|not an absolute path
[ConfigFiles]|/etc//motd = delete|contradicts line 2
[ConfigFiles]|/etc/motd/x = yes|lies below /etc/motd
[Permissions]|/x = 0849|not an octal mode
[Services]|--now = on|not a service's name
[Services]|sshd = onn|not on or off
[Users]|root = delete|neither deleted nor renumbered
[Users]|ann = uid=1 shel=/bin/sh|keys among uid
[Packages]|source = /x|did you mean "sources"
[Repositories]|base = http://127.0.0.1/x|needs one of key=FILE and unsigned
[Packages]|sources = http://ann:word@127.0.0.1/|password is not supported
[VarSub]|just words|neither [SECTION] nor KEY = VALUE
END
}

@test "a configuration as editors save it gives the same result" {
    put "$refs/motd" '@a@'
    printf '\xef\xbb\xbf [ configfiles / COMPUTE ] \r\n\r\n\t/etc/motd=YES \r\n[VARSUB]\r\na = one \\\r\ntwo\r\n' >config/config.Bar
    sed -i 's/$/ \r/; s/domainname/DomainName/' config/config.machines
    host=C1.Bar.Example.Org prints "file /etc/motd" changes
    holds root/etc/motd 'one two'
}

@test "without packages in the configuration, no other program is needed" {
    settings '[ConfigFiles]' '/etc/motd = yes'
    put "$refs/motd" hello
    os_packages 'login=rsync'
    run -0 env PATH=/nonexistent "$CAIRN_PREFIX/bin/cairn" sync --config-dir config --host c1.bar --root root
    holds root/etc/motd hello
}

@test "drift is a health check" {
    settings '[ConfigFiles]' '/etc/motd = yes'
    put "$refs/motd" hello
    sed -i 's/^compute = .*/compute = ./; /^login/d; s/^domainname.*/domainname = */' config/config.machines
    put cairn.conf '[sync]' "config_dir = $PWD/config" "root = $PWD/root"
    put nhc.conf '* || check_sync'
    export CAIRN_CONF=$PWD/cairn.conf
    run -1 cairn check --config nhc.conf --dry-run
    has "differs from its configuration: file /etc/motd"
    cairn sync
    run -0 cairn check --config nhc.conf --dry-run
    mv config gone
    run cairn check --config nhc.conf --dry-run --json
    has '"unknown"'
}

@test "--nodes works through ClusterShell, and a node that cannot be reached fails" {
    settings '[ConfigFiles]' '/etc/motd = yes'
    put "$refs/motd" hello && put "$refs/motd.n3" own
    sed -i 's/^compute = .*/compute = n[0-9]/' config/config.machines
    put cairn.conf '[sync]' "root = $PWD/%n" 'domain = bar'
    mkdir n{1..3}
    CAIRN_CONF=$PWD/cairn.conf run -1 over_ssh cairn sync --config-dir config --nodes 'n[1-3,6-7]'
    has $'n[1-3] (3):\n  file        /etc/motd: created'
    has $'n[6-7] (2):\n  no answer: ssh: connect to host NODE'
    holds n3/etc/motd own
    run -2 csync --canary 1
    has "go with --nodes"
}
