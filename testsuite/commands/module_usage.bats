#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016,SC2154
# Records of module usage, and `cairn modules usage`.
load ../lib/common
load ../lib/module_tree

setup() {
    # Not under BATS_TEST_TMPDIR: another user must reach it, and a socket's path must be short.
    scratch=$(mktemp -d /tmp/cairn-test.XXXXXX)
    chmod 755 "$scratch"
    cd "$scratch" || return
    export HOME=$PWD CAIRN_CONF=$PWD/cairn.conf CAIRN_USAGE=yes TZ=UTC patience=10
    make_tree "$PWD"
    mkdir -m 1733 spool
    configure "spool = $PWD/spool"
    me=$(id -un)
}

teardown() {
    [[ -z ${listener:-} ]] || kill "$listener"
    cd / && rm -rf "$scratch"
}

configure() { printf '%s\n' '[modules]' "$@" >cairn.conf; }

load_modules() { "$lmod" bash load "$@" >/dev/null; }

as_nobody() { setpriv --reuid=nobody --regid=nogroup --clear-groups "$@"; }

# rows [OPTION...]: the report without its header and its dates.
rows() { cairn modules usage "$@" | awk 'NR > 1 { NF -= NF > 2; print }'; }

# entry TIME EVENT USER JOB MODULE [DIRECT]
entry() {
    echo "cairn-usage/1 time=$1 event=$2 user=$3 host=h job=$4 module=$5 file=$PWD/core/$5.lua direct=${6:-yes}"
}

# listen DGRAM|STREAM [stalled]: a syslog at ./log that writes to ./messages, or never reads.
listen() {
    python3 - "$@" 3>&- <<'END' &
import socket, sys, time
server = socket.socket(socket.AF_UNIX, getattr(socket, "SOCK_" + sys.argv[1]))
server.bind("log")
server.settimeout(60)
if sys.argv[1] == "STREAM":
    server.listen()
with open("messages", "wb", buffering=0) as messages:
    time.sleep(60 if sys.argv[2:] else 0)
    source = server.accept()[0] if sys.argv[1] == "STREAM" else server
    while data := source.recv(65536):
        messages.write(data.replace(b"\0", b"\n") if source is not server else data + b"\n")
time.sleep(60)
END
    listener=$!
    eventually test -e messages
}

@test "loads are recorded with their dependencies, and failed or silenced ones are not" {
    run -1 load_modules gcc/13 nowhere
    CAIRN_USAGE=no load_modules gcc/13
    load_modules app
    SLURM_JOB_ID=7 load_modules app gcc/12
    eventually prints "app/1 $me 2 0 1"$'\n'"gcc/12 $me 1 0 1"$'\n'"zlib/1 $me 2 0 1" rows
    prints "app/1 $me 2 0 1"$'\n'"gcc/12 $me 1 0 1" rows --direct
    equal "$(stat -c %a spool/*)" 600
}

@test "--unused tells the builds of one name apart" {
    ln -s core link
    MODULEPATH=$PWD/link load_modules gcc/12 openmpi app
    eventually prints "gcc/13 $PWD/core/gcc/13.lua"$'\n'"openmpi/4 $PWD/gcc13/openmpi/4.lua" rows --unused
    modulefile core/zlib/.0.lua 'whatis("hidden")'
    equal "$(cairn modules usage --unused --json zlib | jq -c '[.unused[].module]')" '["zlib/.0"]'
    MODULEPATH='' run -2 cairn modules usage --unused
    has "MODULEPATH is empty"
}

@test "without a section, or for another event, no process is started" {
    [[ $(stat -c %m .) == / ]] || skip "cairn.conf must lie on the root file system"
    for text in '' $'[modules]\nrecord = job' $'[modules]\nsyslog = no' $'[modules]\nspol = /x'; do
        echo "$text" >cairn.conf
        run -0 --separate-stderr strace -o trace -e trace=%process "$lmod" bash load gcc/12
        equal "$stderr$(grep -c 'clone\|fork' trace)" 0
    done
    run -2 cairn modules usage
    has 'cairn.conf:2: '
    has 'did you mean "spool"'
}

@test "concurrent loads lose nothing" {
    for _ in {1..20}; do load_modules app & done
    wait
    eventually prints "app/1 $me 20 0 0"$'\n'"zlib/1 $me 20 0 0" rows
}

@test "a user can neither pass as another, nor erase or catch another's records" {
    need_root
    as_nobody test -x "$lmod" || skip "other users cannot reach $CAIRN_PREFIX"
    name=spool/$(date +%Y-%m).0.$(hostname).usage
    entry 5 load root '' gcc/13 | as_nobody sh -c 'umask 0; cat >"$1"' - "$name"
    load_modules gcc/12
    as_nobody "$lmod" bash load zlib >/dev/null
    eventually prints $'gcc/12 root 1 0 0\ngcc/13 nobody 1 0 0\nzlib/1 nobody 1 0 0' rows
    run -1 as_nobody rm -f "$(find spool -type f -user root)"
    run -1 as_nobody cairn modules usage
    has "Permission denied"
    chmod 777 spool
    run -1 cairn modules usage
    has "give it the mode 1733"
}

@test "a set-gid spool lets its group read" {
    chmod 3773 spool
    load_modules gcc/12
    eventually prints 640 sh -c 'stat -c %a spool/*'
}

@test "syslog gets a line for each module, over either kind of socket" {
    configure "syslog_socket = $PWD/log"
    modulefile $'core/odd/1 %s\e=.lua' 'whatis("odd")'
    for kind in DGRAM STREAM; do
        listen "$kind"
        load_modules zlib odd
        eventually prints 2 grep -c '^<14>... .. ..:..:.. cairn-modules: cairn-usage/1 ' messages
        prints "odd/1 %25s%1B= $me 1 0 0"$'\n'"zlib/1 $me 1 0 0" rows --log messages
        kill "$listener"
        listener=
        rm log messages
    done
}

@test "a stalled syslog holds up neither the shell nor the spool" {
    configure "spool = $PWD/spool" "syslog_socket = $PWD/log"
    listen DGRAM stalled
    python3 - <<'END'
import contextlib, socket
with contextlib.suppress(BlockingIOError):
    while True:
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b"full", socket.MSG_DONTWAIT, "log")
END
    timeout 5 bash -c '. "$1"; module load gcc/12 2>&1 | cat' - "$init/bash"
    eventually prints "gcc/12 $me 1 0 0" rows
}

@test "a hung file system under the spool or cairn.conf does not hold up the shell" {
    need_root
    [[ -w /dev/fuse ]] || skip "needs FUSE"
    mkdir hung
    configure "spool = $PWD/hung/spool"
    # Nobody serves this mount, so every access waits until the descriptor closes.
    timeout 8 unshare --mount bash -ec 'exec 7<>/dev/fuse
        mount -i -t fuse -o fd=7,rootmode=40000,user_id=0,group_id=0 hung hung
        . "$1"
        module load gcc/12 7>&-
        CAIRN_CONF=$PWD/hung/cairn.conf module load zlib 7>&-
        timeout -s KILL 0.2 stat hung/spool 7>&- || echo "$? $LOADEDMODULES" >result' - "$init/bash"
    equal "$(cat result)" "137 gcc/12:zlib/1"
}

@test "the report filters by time, user and name, and reads rotated logs" {
    now=$(date +%s)
    {
        echo "Jan  1 00:00:00 h sshd[1]: time=5 is none of ours"
        entry 86400 load alice '' gcc/12
        entry 172800 logout alice '' gcc/12
        entry 172801 job bob 7 gcc/13
        entry 172802 load bob 7 gcc/13
    } | sed 's/^cairn/Jan  1 00:00:00 h cairn-modules: &/; s/$/\r/' | gzip >log.1.gz
    entry $((now - 7200)) load alice '' gccgo/1 >log
    run -0 cairn modules usage --log log.1.gz
    equal "$output" "MODULE  USER   LOADS  LOGOUTS  JOBS  LAST
gcc/12  alice  1      1        0     1970-01-03
gcc/13  bob    1      0        1     1970-01-03"
    prints "gcc/12 alice 0 1 0" rows --log log.1.gz --log - --since 1970-01-03 --user alice gcc <log
    prints "gccgo/1 alice 1 0 0" rows --log log.1.gz --log log --since 3h
    prints "" rows --log log --since 1H
    equal "$(cairn modules usage --log log.1.gz --json gcc/13 | jq -c .usage)" \
        '[{"module":"gcc/13","user":"bob","loads":1,"logouts":0,"jobs":1,"last_used":172802,"files":["'"$PWD"'/core/gcc/13.lua"]}]'
    run -2 cairn modules usage --since 2026-02-30
    has '"2026-02-30" is neither a date'
    run -1 cairn modules usage --log absent
    has "cannot open absent"
    head -c 60 log.1.gz >cut.gz
    run -1 cairn modules usage --log cut.gz
    has "cannot read cut.gz: unexpected end"
    configure
    run -2 cairn modules usage
    has "names no spool"
}

@test "damage in the spool is named, and the rest is counted" {
    {
        entry 1 load x '' gcc/12 | cut -c1-60
        entry 1 load x '' gcc/12 | sed 's|usage/1|usage/2|'
        head -c 300000 /dev/zero
        entry 1 load x '' gcc/13
        echo nonsense
    } >spool/a.usage
    ln spool/a.usage spool/b.usage
    mkfifo spool/$'pipe\e.usage'
    ln -s /dev/zero spool/link.usage
    truncate -s 2G spool/huge.usage
    run -1 timeout 20 cairn modules usage
    has "a.usage:1: the entry ends before file="
    has 'a.usage:2: an entry of version "2"'
    has "a.usage:4: this is no entry"
    has "pipe%1B.usage: not a plain file"
    has "huge.usage: not a plain file of at most 1 GiB"
    has "link.usage: Too many levels"
    prints "gcc/13 $me 1 0 0" rows
}
