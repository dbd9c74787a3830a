#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016,SC2154
load ../lib/common
load ../lib/check_cluster

setup() { cd "$BATS_TEST_TMPDIR" || return; }
load ../lib/over_ssh

check_nodes() { over_ssh cairn check --config clck.xml --no-drain "$@"; }

@test "a node alone runs its own modules, and a note names those that take several" {
    clck "<nodefile>/no/such/file</nodefile><include_module> x11_CLIENTS </include_module>
        <global_configuration><cc-path>/opt/cc</cc-path></global_configuration>
        <include_module>imb_collective_intel_mpi</include_module>
        <test><X11_clients><client>sh</client></X11_clients><stray_uids><path>/etc/passwd</path></stray_uids>
        <disk_bandwidth><options>-i0 -r 64k -s 1m -e -+n</options><workdir>$PWD</workdir><deviation>3</deviation></disk_bandwidth></test>"
    run -0 cairn check --local --config clck.xml
    has "X11_clients: installed: sh"
    has "stray_uids: every owner is known in /etc/passwd"
    [[ $output =~ "disk_bandwidth: $PWD writes "[0-9.]+" MB/s"$'\n' ]]
    has "clck.xml:3: <cc-path> has no effect"
    has "clck.xml:4: imb_collective_intel_mpi takes several nodes, and does not run"
    has "clck.xml:6: disk_bandwidth_deviation takes several nodes"
    equal "$(ls -A)" clck.xml
}

@test "the modules of one node find their faults from nhc.conf too" {
    need_root
    mkdir -p tree/skipped
    touch tree/{a,b,c} tree/skipped/d
    ln -s skipped/d tree/link
    mkdir -p "tree$(printf '/%0250d' {1..20})" # Deeper than a path can be long
    chown 54321 tree/{a,b} tree/skipped/d
    chgrp 54322 tree/c
    printf '* || %s\n' "stray_uids --path $PWD/tree --exclude */skipped" 'stray_uids --path /no/such' \
        'X11_clients --client sh --client xnothing' "disk_bandwidth -s 1m --workdir $PWD --bandwidth 1e9" \
        'disk_bandwidth --workdir /no/such' "disk_bandwidth -s 4000000g --workdir $PWD" >nhc.conf
    run -1 cairn check --config nhc.conf --no-drain --json
    equal "$(field '[.checks[].status] | join(" ")')" "failed unknown failed failed unknown unknown"
    equal "$(field '.checks[0].message')" \
        "3 files of unknown owners (gid 54322 owns \"$PWD/tree/c\", uid 54321 owns \"$PWD/tree/a\")"
    has "not installed: xnothing"
    has "MB/s, below the limit of 1000000000"
    has "has no room for"
}

@test "a setting that cannot be honoured is refused by name and line" {
    while IFS='|' read -r text cause; do
        clck "$text"
        run -2 check-nodes --config clck.xml --nodes n1 --lint
        has "clck.xml:2: "
        has "$cause"
    done <<'END'
<include_module>dgemm</include_module>|unknown check "dgemm"
<include_module>uid_synk</include_module>|did you mean "uid_sync"?
<exclude_module>file_trees</exclude_module>|did you mean "file_tree"?
<exclude_module>ping, uid_sync, stray_uids</exclude_module>|is not one module's name
<include_module when="x">ping</include_module>|the attribute "when" is not supported
<nodefile>a</nodefile><nodefile>b</nodefile>|given twice
<nodefile/>|it is empty
<test><ping><time>1,5</time></ping></test>|"1,5" is not a number above 0
<test><ping><deviation>nan</deviation></ping></test>|"nan" is not a number above 0
<test><ping><time>1</time><time>2</time></ping></test>|given twice
<test><file_tree><path>usr</path></file_tree></test>|not an absolute path
<test><uid_sync><exclude>/(/</exclude></uid_sync></test>|<exclude>:
<test><imb_pingpong_intel_mpi><fabric><latenzy>3</latenzy></fabric></imb_pingpong_intel_mpi></test>|did you mean "latency"?
<test><imb_collective_intel_mpi><latency>3</latency></imb_collective_intel_mpi></test>|has no such setting
<test><intel_mpi_rt_internode><process-number>0</process-number></intel_mpi_rt_internode></test>|not a count
<test><intel_mpi_rt_internode><device options="-rr">x</device></intel_mpi_rt_internode></test>|the option "-rr" is not supported
<test><disk_bandwidth><options>-a</options></disk_bandwidth></test>|unknown option "-a"
<test><disk_bandwidth><options>-i 2</options></disk_bandwidth></test>|the only tests are 0
<test><disk_bandwidth><options>-s 1m -r 2m</options></disk_bandwidth></test>|larger than the file
<global_configuration><network><fabric enabled="maybe"><device>x</device></fabric></network></global_configuration>|neither on nor off
<global_configuration><mkl-path>/opt</mkl-path></global_configuration>|<mkl-path>
END
}

@test "a node file reads as people save it, and a bad list of nodes is refused" {
    clck '<nodefile>nodes</nodefile><include_module>ping</include_module>'
    printf '\xEF\xBB\xBF# rack 1\r\n n01 # head\r\n\r\nn02\r\nn02\r\nn[03-04],gpu7' >nodes
    run -0 check-nodes --config "$PWD/clck.xml" --lint
    has "1 across gpu7,n[01-04]"
    has 'nodes:2: "head" has no effect'
    for list in 'n[2-1]' 'n[1-3' '-oProxyCommand=x' 'n1;id' '@all' 'n[1-60000]x[1-60000]' 'n1 slots=4'; do
        printf 'n1\n%s\n' "$list" >nodes
        run -2 check-nodes --config clck.xml --lint
        has "nodes:2: \"$list\""
    done
    echo '# none' >nodes
    run -2 cairn check --config clck.xml --json
    has "it names no node"
    has '"healthy":false'
    run -2 cairn check --config clck.xml --nodes n1 --launcher pdsh
    has "neither srun nor clush"
    run -2 cairn check --config clck.xml --nodes n1 --timeout soon
    has '"soon" is not a time'
}

@test "through clush, equal results fold, and a node that gives none never passes" {
    printf '%s\n' '* || check_file_test -d /' 'n2 || check_file_test -e /no/such' >"it's a.conf"
    echo 'sleep 60' >n4.rc
    echo "mount --bind /dev/null \"it's a.conf\"" >n5.rc
    run -1 over_ssh cairn check --config "it's a.conf" --nodes 'n[1-7]' --timeout 2 --no-drain
    has "passed  n[1-3] check_file_test"
    has "FAILED  n2 check_file_test: /no/such"
    has "unknown n4 answer: did not answer: nothing came within 4 s"
    has "unknown n5 answer: ran no checks: $PWD/it's a.conf"
    has "unknown n[6-7] answer: did not answer: ssh: connect to host NODE port 22"
    has $'n[1,3]: healthy\nn2: failed\nn[4-7]: no results'

    run -0 over_ssh script -qec "cairn check --config \"it's a.conf\" --nodes n1,n3" /dev/null
    has "each node's own checks: 2 of 2"
}

@test "the node that differs from most is blamed, and with no majority none is" {
    build_faults
    mkdir tree other
    echo one | tee tree/{a,b,log} >other/a
    echo two | tee other/log >other/b
    sed 's/^daemon:x:1:/daemon:x:4711:/' /etc/passwd >passwd
    for node in n{1..4}; do echo "export LD_PRELOAD=$PWD/faults.so FAULT=slow:n4" >"$node.rc"; done
    echo 'mount --bind passwd /etc/passwd' >>n1.rc
    echo 'mount --bind other tree' >>n2.rc
    clck "<include_module>uid_sync</include_module><test>
        <file_tree><path>$PWD/tree</path><exclude>*/log</exclude></file_tree>
        <disk_bandwidth><options>-i0 -s4k</options><workdir>/dev/shm</workdir><deviation>4</deviation></disk_bandwidth></test>"
    run -1 check_nodes --nodes 'n[1-4]' --json
    equal "$(verdicts uid_sync), $(verdicts file_tree), $(verdicts disk_bandwidth_deviation)" "failed n1, failed n2, failed n4"
    has 'user \"daemon\" is uid 4711 gid 1 (most nodes: uid 1 gid 1)'
    has "$PWD/tree/b"
    lacks "$PWD/tree/log"
    run -1 check_nodes --nodes n1,n2 --json
    equal "$(verdicts uid_sync), $(verdicts file_tree), $(verdicts disk_bandwidth_deviation)" \
        "unknown n[1-2], unknown n[1-2], unknown n[1-2]"
    equal "$(field .failed_nodes)" ""
}

@test "under mpiexec, a site's own probe finds the node that spoils a collective or cannot start" {
    build_faults
    mpicc.mpich -O2 -o probe "$CAIRN_PREFIX/share/cairn/mpi_probe.c"
    # The system's mpiexec may be Open MPI's.
    install -D /dev/stdin mpich/bin/mpiexec <<<$'#!/bin/sh\nexec mpiexec.mpich "$@"'
    clck "<global_configuration><mpi-path>$PWD/mpich</mpi-path><mpi-probe>$PWD/probe</mpi-probe>
        <network><fabric name='on' enabled='on'>$(device crash:n3)</fabric>
        <fabric name='off' enabled='off'>$(device crash:n1)</fabric></network></global_configuration>
        <exclude_module>ping</exclude_module>
        <test><imb_collective_intel_mpi>$(device collective:n1)</imb_collective_intel_mpi></test>"
    run -1 check_nodes --nodes 'n[1-3]' --json
    equal "$(verdicts intel_mpi_rt_internode)" "failed n3"
    has "the MPI program gave no result"
    # Of two nodes, either may be the one.
    equal "$(verdicts imb_collective_intel_mpi)" "skipped n3; unknown n[1-2]"
    run -1 check_nodes --nodes 'n[1-3]' --json --no-dependencies
    equal "$(field '[.checks[].name] | unique[]')" imb_collective_intel_mpi
    equal "$(verdicts imb_collective_intel_mpi)" "failed n1"
    has "MPI_Alltoall gave wrong data"
}

@test "a fault in the sysconfig file stops a run across nodes too" {
    clck "<include_module>ping</include_module>"
    printf '[check]\nsysconfig = %s/absent\n' "$PWD" >cairn.conf
    CAIRN_CONF=cairn.conf run -2 cairn check --lint --nodes 'n[1-2]' --config clck.xml
    has "absent: No such file"
}
