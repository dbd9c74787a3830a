#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016,SC2154
load ../lib/common

setup() { cd "$BATS_TEST_TMPDIR" || return; }

@test "make-stand-in-root makes a root that says what it is, and spares other folders" {
    "$top/contribs/make-stand-in-root" sl5
    "$top/contribs/make-stand-in-root" sl5
    run -0 sl5/bin/cat sl5/etc/redhat-release
    has "Scientific Linux release 5"
    has stand-in
    mkdir mine && touch mine/file
    run -2 "$top/contribs/make-stand-in-root" mine
    equal "$(ls mine)" file
    BUSYBOX=/bin/ls run -1 "$top/contribs/make-stand-in-root" new
    has "needs shared libraries"
    # More than a pipe holds, so that a reader which leaves early would kill this ldd.
    mkdir bin && printf '#!/bin/sh\nseq -f "lib%%g.so => /lib" 20000\n' | install /dev/stdin bin/ldd
    PATH=$PWD/bin:$PATH run -1 "$top/contribs/make-stand-in-root" new
    has "needs shared libraries"
    [[ ! -e new ]]
}

@test "chos lists the environments of CHOS's own file, and refuses bad options" {
    printf '[chos]\nlist = %s/chos\npartitions = old:sl5, debug : sl5\n' "$PWD" >cairn.conf
    printf '# CHOS\n%%SHELLS\ndefault:/os/sl6\nsl5:/os/sl5\nsl6:/os/sl6\nlocal:/\n' >chos
    chmod 644 chos
    run -2 chos --list
    has "has no [chos] section"
    export CAIRN_CONF=cairn.conf
    run -0 chos --list
    equal "$output" "  sl5    /os/sl5  the default in the partition debug, the default in the partition old
  sl6    /os/sl6  the default
* local  /        the host"
    equal "$(chos --list --json | jq -c '.environments[0]')" \
        '{"name":"sl5","source":"/os/sl5","revision":null,"current":false,"default":false,"partitions":["debug","old"]}'
    equal "$(chos --current --json)" '{"name":"local","host":true,"revision":null,"reason":null}'
    run -2 chos --lsit
    has 'did you mean "--list"'
    for words in "--list sl5" "--list --current" "--json" "--check sl5 true"; do
        # shellcheck disable=SC2086
        run -2 chos $words
    done
    run -2 chos "" true
}
