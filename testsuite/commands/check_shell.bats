#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016,SC2154
# Lines of nhc.conf that need bash, and a site's own functions.
load ../lib/check

# verdicts: "STATUS NAME: MESSAGE" for each result of nhc.conf.
verdicts() {
    configure
    cairn check --no-drain --json 2>/dev/null | jq -r '.checks[] | "\(.status) \(.name): \(.message)"'
}

@test "bash and the native checks share their variables, in both directions" {
    conf 'A="x  y"' 'export B=$(echo "$A" | tr -d " ")' 'check_cmd_output -m xy -e "printenv B"' \
        'declare DIR=/etc' 'check_file_test -d $DIR' 'if [ "$B" = xy ]; then check_file_test -f $DIR; fi' \
        'check_hw_cpuinfo $HW_SOCKETS' '((HW_THREADS > 0))' 'A=z' '[[ $A == z ]] && test "$(echo *)" = "*"'
    run -0 verdicts
    equal "$(cut -d: -f1 <<<"$output" | xargs)" "$(printf '%s ' passed check_cmd_output passed shell \
        passed check_file_test failed check_file_test passed check_hw_cpuinfo passed shell passed shell | xargs)"
    has "failed check_file_test: /etc is not a regular file"
}

@test "a file without shell lines starts no bash, even beside a site's scripts" {
    mkdir scripts
    echo "touch $PWD/sourced; check_mine() { :; }" >scripts/site.nhc
    echo 'export WANTED=/etc # plain' >sysconfig
    conf 'X=$WANTED' 'check_file_test -d $X' 'check_hw_cpuinfo $HW_SOCKETS'
    configure
    run -0 isolated 'mount --bind /dev/null "$(realpath /bin/bash)"; cairn check'
    [[ ! -e sourced ]]
}

@test "a site's functions fail through die or their status, and may call and replace native checks" {
    mkdir scripts
    cat >scripts/site.nhc <<'END'
declare -A LIMITS=([a]=7)
function check_dies() {
    local SIZE
    nhc_common_parse_size 2M SIZE
    mcheck n07 '{n[01-09]}' && ! mcheck n07 '!/^n/' && die 3 "$FUNCNAME:  $SIZE over ${LIMITS[a]}"
    touch "$1"
}
check_returns () { echo "it is broken" >&2; return 4; }
check_nested() { check_file_test -d /; check_fs_mount -f /no/mount; }
check_internals() { nhc_ps_gather_data; return 0; }
check_exits() { exit 0; }
check_hw_eth() { [[ $1 == mine ]]; }
END
    conf "check_dies $PWD/went-on" check_returns check_nested check_internals 'check_hw_eth mine' \
        /no/such/program 'kill -9 $$' check_exits 'check_file_test -q $(echo /)'
    run -0 verdicts
    equal "$output" 'failed check_dies: 2048 over 7
failed check_returns: "check_returns" returned 4: "it is broken"
failed check_nested: check_fs_mount: /no/mount is not mounted
unknown check_internals: it calls nhc_ps_gather_data, which is not found
passed check_hw_eth: returned 0
unknown shell: "/no/such/program" returned 127: "/no/such/program: No such file or directory"
failed shell: "kill -9 $$" returned 137
passed check_exits: returned 0
unknown check_file_test: unknown option "-q"'
    [[ ! -e went-on ]]
}

@test "NHC's own scripts lend their helpers, and the checks stay native" {
    [[ -n ${CAIRN_NHC:-} ]] || skip "CAIRN_NHC does not name a checkout of NHC"
    mkdir scripts
    cp "$CAIRN_NHC"/scripts/*.nhc scripts/
    echo 'check_mine() { nhc_ps_gather_data; ((${#PS_PROCS[*]} > 0)); }' >scripts/mine.nhc
    echo 'check_lazy() { ((HW_SOCKETS > 0)) || nhc_hw_gather_data; ((${#HW_ETH_DEV[*]} > 0)); }' >>scripts/mine.nhc
    conf check_mine check_lazy 'true && check_fs_mount -f /no/mount' 'check_hw_cpuinfo $((HW_SOCKETS))'
    run -0 verdicts
    has "passed check_mine"
    has "passed check_lazy"
    has "failed check_fs_mount: /no/mount is not mounted"
    has "passed check_hw_cpuinfo"
}

@test "an unset variable is never a silent pass" {
    conf 'check_hw_cpuinfo $SOCKETS' 'check_fs_mount_rw -t $TYPE -f /proc' 'check_fs_free / $FREE'
    configure
    run -0 verdicts
    equal "$(cut -d' ' -f1 <<<"$output" | xargs)" "warned unknown unknown"
    has "the variable TYPE is not set"
    run -0 cairn check --lint
    has "nhc.conf:1: note: no earlier line sets SOCKETS"
    SOCKETS=9999 TYPE=proc FREE=1k run -0 verdicts
    equal "$(cut -d' ' -f1 <<<"$output" | xargs)" "failed passed passed"
}

@test "the sysconfig file may be code and define external masks; --lint runs none of it" {
    printf '%s\r\n' "touch $PWD/ran" 'for d in /etc; do DIR=$d; done' 'in_group() { [[ $1 == yes ]]; }' \
        'NHC_MCHECK_DELIM=([0]="@" [1]="<>")' 'NHC_MCHECK_COMMAND=([0]="in_group %m %h" [1]="absent %m")' >sysconfig
    printf '%s\n' '@yes@ || check_file_test -d $DIR' '@no@ || false' '!@yes@ || false' >nhc.conf
    configure
    run -0 cairn check --lint
    [[ ! -e ran ]]
    prints "passed check_file_test: /etc is a directory" verdicts
    echo '<x> || true' >>nhc.conf
    run -2 cairn check
    has 'nhc.conf:4: NHC_MCHECK_COMMAND for "<x>" is not found'
    echo 'if true; then' >sysconfig
    run -2 cairn check --lint
    has "sysconfig:3: bash: syntax error"
}

@test "a script that is faulty, or that another user could have written, is never run" {
    mkdir scripts
    conf check_mine
    configure
    printf 'check_mine() {\n  touch %s\n  fi\n}\n' "$PWD/ran" >scripts/site.nhc
    run -2 cairn check
    has "scripts/site.nhc:3: bash: syntax error"
    printf 'check_mine() { touch %s; }\r\n' "$PWD/ran" >scripts/site.nhc
    run -2 cairn check
    has "CRLF"
    echo "check_mine() { touch $PWD/ran; }" >scripts/site.nhc
    run -1 cairn check --dry-run
    chmod o+w scripts
    run -2 cairn check
    has "can be written by others than its owner"
    [[ ! -e ran ]]
}

@test "text from the environment stays text, and a repair in the background lives on" {
    conf 'check_file_test -! -e "/$SLURM_JOB_NAME"' 'test -n "$SLURM_JOB_NAME"' \
        "(sleep 1; echo repairing; touch $PWD/repaired) &"
    echo "touch $PWD/ran" >start-up
    SLURM_JOB_NAME="\$(touch $PWD/ran); '" run -0 cairn check --config nhc.conf
    run -0 env SLURM_JOB_NAME=x BASH_ENV="$PWD/start-up" "$CAIRN_PREFIX/libexec/cairn/cairn-check" --config nhc.conf
    eventually test -e repaired
    [[ ! -e ran ]]
}

@test "scripts see NHC's variables, and what they set holds from the first line" {
    mkdir scripts bin
    printf '#!/bin/sh\necho FAILED\n' >bin/raidstat && chmod +x bin/raidstat
    echo 'check_raid() { ! raidstat | grep -q FAILED || die 1 degraded; }' >library
    printf '%s\n' 'export PATH=$PATH:$CONFDIR/bin DIR=/etc' '. $CONFDIR/library' \
        'check_optional() { no-such-tool | grep -q FAILED && die 1 bad; return 0; }' >scripts/site.nhc
    conf 'check_file_test -d $DIR' 'export PATH=$PATH:/opt' check_raid check_raid check_optional \
        '[[ $MARK_OFFLINE$DEBUG$SILENT == 100 && $INCDIR == $CONFDIR/scripts ]]'
    run -0 verdicts
    equal "$(cut -d' ' -f1 <<<"$output" | xargs)" "passed failed failed warned passed"
    echo 'exit 0' >>scripts/site.nhc
    conf false
    run -0 verdicts
    has "unknown shell: not run: a script exits while bash reads it"
}

@test "later lines wait for a slow line's variables, and a line's exit 0 ends the run" {
    conf TIMEOUT=4 'sleep 2.3; DIR=/nonexistent' 'test -z "$DIR" || check_file_test -d $DIR' \
        'test -d / && exit 0' 'check_file_test -f /'
    run -0 verdicts
    equal "$(cut -d' ' -f1 <<<"$output" | xargs)" "passed failed passed skipped"
    has "not run, because line 4 exits"
}

@test "a script that writes to Cairn's socket makes its line unknown, and no other" {
    conf "cat $PWD/message >&62" 'true && false' 'true && true'
    for text in '3 check 9 x' '2 check 0' '2 done x' '2 die 1' 0 text; do
        read -ra fields <<<"$text"
        printf '%s\0' "${fields[@]}" >message
        run -0 verdicts
        equal "$(cut -d' ' -f1 <<<"$output" | xargs)" "unknown failed passed"
        has "sent a malformed message"
    done
}
