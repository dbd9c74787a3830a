#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016,SC2154  # Scripts are for other shells; bats sets stderr.
# cairn kickstart, cairn roll and cairn dist.
load ../lib/common
load ../lib/kickstart

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export CAIRN_CONF=$PWD/cairn.conf
    printf '[inventory]\nfolder = %s/site\ndnsmasq_pid = %s/pid\n' "$PWD" "$PWD" >cairn.conf
}

ks() { cairn kickstart --roll a --appliance compute "$@"; }
order() { ks --json | jq -r '.nodes[]' | xargs; }

# run_posts ARG...: runs the %post sections, with a /var/lib of their own.
run_posts() {
    ks "$@" | scripts_of post >posts
    unshare --map-root-user --mount sh -c 'mount -t tmpfs none /var/lib && sh posts && cp -r /var/lib .'
}

need_rocks() {
    need_data rocks
    [[ -n ${CAIRN_ROCKS:-} ]] || skip "CAIRN_ROCKS is not set"
    rocks=(--roll "$CAIRN_ROCKS/core" --roll "$CAIRN_ROCKS/base" --appliance compute
        --attr arch=x86_64 --attr os=linux --attr rocks_version_major=7 --attr version=7.0)
}

@test "Rocks' own rolls reach the listed nodes and packages" {
    need_rocks
    for list in nodes packages; do
        cairn kickstart "${rocks[@]}" --list-$list | diff - "$CAIRN_TEST_DATA/rocks/compute.$list.txt"
        cairn kickstart "${rocks[@]}" --roll "$CAIRN_ROCKS/sge" --list-$list |
            diff - "$CAIRN_TEST_DATA/rocks/compute.$list.txt"
        cairn kickstart "${rocks[@]}" --roll "$CAIRN_ROCKS/sge" --attr sge=true --list-$list |
            diff - "$CAIRN_TEST_DATA/rocks/compute-sge.$list.txt"
    done
}

@test "pykickstart accepts what Rocks' own rolls give" {
    need_rocks
    run -2 cairn kickstart "${rocks[@]}" --skip-eval
    mapfile -t unknown < <(sed -n 's/.*: unknown attribute "\([^"]*\)".*/--attr=\1=us/p' <<<"$output")
    cairn kickstart "${rocks[@]}" --skip-eval "${unknown[@]}" >compute.ks 2>warnings
    grep '`install` is obsolete' warnings
    validate compute.ks
}

@test "edges hold by architecture and cond, and a false one prunes all behind it" {
    for name in compute base gpu cuda arm either; do node_file a/$name "<package>$name-rpm</package>"; done
    graph_file a '<edge from="compute" to="base"/> <edge from="compute" to="gpu" cond=" gpus &gt;= 1"/>
        <edge from="gpu"><to>cuda</to><to>compute</to></edge>
        <edge to="arm"><from arch="aarch64 , armv7">base</from></edge>
        <edge from="base" arch="ppc"><to cond="x or not x">either</to></edge>'
    equal "$(ks --list-nodes --attr arch=x86_64 | xargs)" "base compute"
    equal "$(ks --list-packages --attr arch=armv7 gpus=2 | xargs)" "arm-rpm base-rpm compute-rpm cuda-rpm gpu-rpm"
    run -2 ks --attr GPUs=2
    has "gpus is not set, but GPUs is"
    ks --dot --attr arch=x86_64 >graph.dot
    grep -F '"compute" -> "gpu" [label="gpus >= 1" style=dashed' graph.dot
    equal "$(dot -Tplain graph.dot | grep -c '^edge')" 6
}

@test "order, with HEAD and TAIL, and through a node that is not used" {
    for name in compute first late last x y z; do node_file a/$name ""; done
    graph_file a '<edge from="compute"><to>first</to><to>late</to><to>last</to><to>x</to><to>y</to><to>z</to></edge>
        <order tail="HEAD"><head>z</head></order> <order head="TAIL" tail="late"/> <order head="late" tail="last"/>
        <order head="y" tail="unused"/> <order head="unused"><tail>x</tail></order>'
    equal "$(order)" "z y x compute first late last"
}

@test "faults are named with file and line" {
    node_file a/compute ""
    node_file a/base ""
    while IFS='|' read -r graph node message; do
        graph_file a "$(printf '<edge from="compute" to="base"/>\n%b' "$graph")"
        node_file a/base "$(printf %b "$node")"
        run -2 ks
        has "$message"
    done <<'END'
<order head="compute" tail="base"/>\n<order head="base" tail="compute"/>||a.xml:3: the order has a cycle: base before compute (a/graphs/default/a.xml:4) before base (a/graphs/default/a.xml:3)
<order head="TAIL" tail="base"/><order head="base" tail="HEAD"/>||a.xml:3: the order has a cycle
<edge from="base">\n<to>bsae</to></edge>||a.xml:4: no roll has the node file nodes/bsae.xml
<edge from="base" to="compute" cnod="x"/>||a.xml:3: <edge>: unknown attribute "cnod"
<edge from="base" to="compute" cond="__import__('os')"/>||a.xml:3: <edge>: cond="__import__('os')": cannot read it from
|<post>\n<!--\n-->\necho &hostnme;</post>|base.xml:5: unknown attribute "hostnme"
|<post>\n<file name="/&dir;/x"/></post>|base.xml:3: unknown attribute "dir"
|<post>a && b</post>|base.xml:2: bad XML
|<post><include file="../../cairn.conf"/></post>|base.xml:2: <include>: "../../cairn.conf" is not a file below include/
|<post><include file="absent"/></post>|base.xml:2: <include>: no roll has include/absent
|<post><file name="x" mode="prepend"/></post>|base.xml:2: <file>: mode="prepend" is not one of
|<snippet name="snyc"/>|base.xml:2: there is no snippet "snyc"
END
    run -2 cairn kickstart --roll a --appliance login
    has "nodes/login.xml"
    run -2 cairn kickstart --roll absent --appliance compute
    has "absent is no roll"
}

@test "the early dialect: capitals, a DOCTYPE with entities, var, Latin-1 and CRLF" {
    mkdir -p a/nodes a/graphs/default
    printf '%b\r\n' '' '<?xml version="1.0" standalone="no"?>' \
        '<!DOCTYPE KICKSTART SYSTEM "@KICKSTART_DTD@" [<!ENTITY ssh "openssh">]>' '<KICKSTART>' \
        '<DESCRIPTION>By the caf\xe9</DESCRIPTION><PACKAGE>&ssh;-server</PACKAGE>' \
        '<POST><VAR NAME="copy" REF="Kickstart_PrivateNTPHost"/>echo <VAR NAME="copy"/> caf\xe9 &arch;</POST>' \
        '</KICKSTART>' >a/nodes/ntp.xml
    node_file a/compute ""
    echo '<GRAPH><EDGE FROM="compute" TO="ntp" ARCH="i386"/></GRAPH>' >a/graphs/default/a.XML
    run -0 ks --attr arch=i386 Kickstart_PrivateNTPHost=10.1.1.1
    has $'\nopenssh-server\n'
    has $'\necho 10.1.1.1 café i386\n%end'
}

@test "no entity reads another file, and none or no inclusion grows without end" {
    node_file a/compute ""
    mkfifo pipe # Whoever opens it, hangs.
    for doctype in "<!ENTITY x SYSTEM '$PWD/pipe'>" "<!ENTITY % p SYSTEM '$PWD/pipe'> %p;" \
        "<!ENTITY y PUBLIC 'name' '$PWD/pipe'><!ENTITY x '&y;'>"; do
        echo "<!DOCTYPE kickstart [$doctype]><kickstart><post>&x;</post></kickstart>" >a/nodes/compute.xml
        run -2 timeout 20 cairn kickstart --roll a --appliance compute
        has "names another file"
    done
    {
        echo '<!DOCTYPE kickstart [<!ENTITY e0 "&arch;&arch;">'
        for n in {1..40}; do echo "<!ENTITY e$n \"&e$((n - 1));&e$((n - 1));\">"; done
        echo ']><kickstart><post>&e40;</post></kickstart>'
    } >a/nodes/compute.xml
    run -2 timeout 20 cairn kickstart --roll a --appliance compute
    mkdir a/include
    echo '<include file="self" mode="xml"/>' >a/include/self
    node_file a/compute "$(cat a/include/self)"
    run -2 ks
    has "does one include itself"
}

@test "eval runs only when allowed, and has a deadline" {
    node_file a/compute '<main><rootpw>--iscrypted <eval>touch ran; echo "hash-$colour"</eval></rootpw></main>
        <eval shell="python" mode="xml">print("&lt;package&gt;made&lt;/package&gt;")</eval>
        <post cond="no"><eval>touch ran-under-false</eval></post>'
    run -2 ks
    has "compute.xml:2: <eval> works on the head, and needs --allow-eval"
    run -0 ks --skip-eval
    has "# rootpw is left out"
    run -0 ks --list-packages
    has "compute.xml:3: <eval> is left out"
    [[ ! -e ran ]]
    run -0 ks --allow-eval --attr 'colour=$(red)'
    has $'rootpw --iscrypted hash-$(red)\n'
    has $'\nmade\n'
    [[ -e ran && ! -e ran-under-false ]]

    node_file a/compute '<post><eval>sleep 60</eval></post>'
    run -1 ks --allow-eval --eval-timeout 200ms
    has "compute.xml:2: <eval> timed out"
    node_file a/compute '<post><eval>echo broken >&amp;2; exit 4</eval></post>'
    run -1 ks --allow-eval
    has 'status 4: "broken"'
}

@test "files come out as written, whatever they and the attributes hold" {
    mkdir -p a/include out
    printf 'a <b> & c\r\n' >a/include/quoted
    printf 'x\0y' >binary
    echo original >out/old
    node_file a/compute '<post>d=out
<file name="$d/deep/&odd;" perms="0600">
EOF
$HOME &odd;
</file>
<file name="$d/expanded" vars="expanded">$d &odd;</file>
<file name="$d/old" mode="append"><include file="quoted"/><sinclude file="absent"/></file>
<file name="$d/old" mode="pipe">tr a-c A-C</file>
<file name="$d/made" expr="echo made"/><file name="$d/never" cond="False"/>
<copy src="binary" dst="out/binary"/>
</post>
<post><file name="out/spec">
%post
  %end
%include x
</file></post>
<post interpreter="/usr/bin/env python3">open("out/python", "w")</post>
<configure phase="reconfigure">touch out/never</configure>'
    odd='<x> &y; "$(touch bad)" `touch bad`'
    run_posts --allow-eval --attr "odd=$odd"
    equal "$(cat "out/deep/$odd") $(stat -c %a "out/deep/$odd")" $'EOF\n$HOME '"$odd 600"
    equal "$(cat out/expanded out/old out/made out/spec)" "out $odd"$'\noriginAl\nA <B> & C\nmade\n%post\n  %end\n%include x'
    cmp binary out/binary
    equal "$(cat lib/cairn/originals/out/old)" original
    [[ -e out/python && ! -e out/never && ! -e bad ]]
}

old_directives() {
    node_file a/compute '<main><install/><lilo>--linear --location=mbr</lilo><mouse>none</mouse>
        <zerombr>yes</zerombr><timezone>--isUtc --ntpservers a,b Etc/UTC</timezone><selinux>--disabled</selinux>
        <part>
            / --size 4096 --bytes-per-inode 8192
        </part><langsupport>en_US</langsupport><rebot/></main>
        <package type="meta">Base</package><package disable="1">gone</package>
        <package disable="1">kept</package><package>kept</package><boot>echo hello</boot>
        <post arg="--nochroot --interpreter /bin/sh">
%end
</post>'
}

@test "obsolete directives are reported, and mended or left out" {
    old_directives
    run -0 --separate-stderr ks
    equal "$(sed -n '/^bootloader/,/^%end/p' <<<"$output" | xargs -d '\n' printf '%s|')" "bootloader --location=mbr|\
zerombr|timezone --utc Etc/UTC|timesource --ntp-server=a|timesource --ntp-server=b|selinux --disabled|\
part / --size 4096||%packages --ignoremissing|@Base|kept|-gone|%end|"
    has "cat >> /etc/sysconfig/rocks-pre"
    output=$stderr
    for word in install lilo 'bootloader --linear' mouse; do has "compute.xml:2: \`$word\` is obsolete"; done
    has '`rebot` is no kickstart command, and is left out; did you mean "reboot"'
}

@test "pykickstart accepts mended directives, the example roll and all snippets" {
    old_directives
    ks >old.ks
    validate old.ks
    printf 'network = 10.1.0.0/24\nhead = 10.1.0.1\n' >>cairn.conf
    cairn node add n1 --attr 'root_key=ssh-ed25519 AAAA me' --attr 'snippets=agent, sync monitoring' --attr sync_dir=/admin
    cairn kickstart --roll "$CAIRN_PREFIX/share/cairn/examples/site" --node n1 >n1.ks
    validate n1.ks
}

@test "the snippet sync runs cairn sync, and a failure stops the installation" {
    node_file a/compute '<snippet name="sync"/>'
    mkdir bin
    printf '#!/bin/sh\nprintf "%%s|" "$@" >called\nexit 1\n' >bin/cairn
    chmod +x bin/cairn
    ks --snippet sync --attr hostname=n1 Kickstart_PrivateDNSDomain=bar "sync_dir=/admin/it's here" | scripts_of post >posts
    PATH=$PWD/bin:$PATH run -1 sh posts
    equal "$(cat called)" "sync|--config-dir|/admin/it's here|--host|n1.bar|"
}

@test "rolls add, override, extend and replace nodes" {
    for name in compute ntp mail; do node_file a/$name "<package>a-$name</package>"; done
    graph_file a '<edge from="compute"><to>ntp</to><to>mail</to></edge>'
    for name in ntp extend-compute replace-mail extend-mail mpi; do node_file b/$name "<package>b-$name</package>"; done
    graph_file b '<edge from="compute" to="mpi"/>'
    packages() { cairn kickstart --appliance compute --list-packages | xargs; }
    run -2 cairn kickstart --appliance compute
    has "no roll is enabled"
    cairn roll add a/ b
    cairn roll enable a
    equal "$(packages)" "a-compute a-mail a-ntp"
    cairn roll enable b
    equal "$(cairn roll list | xargs)" "ROLL ENABLED NODES a yes 3 b yes 5"
    equal "$(packages)" "a-compute b-extend-compute b-mpi b-ntp b-replace-mail"

    node_file b/mpi '<package>'
    run -2 cairn roll add b
    has "b/nodes/mpi.xml:3: bad XML"
    run -2 cairn roll disable b c
    node_file a/compute '<package>newer</package>'
    cairn roll add a
    equal "$(packages)" "b-extend-compute b-mpi b-ntp b-replace-mail newer"
    cairn roll remove b
    equal "$(packages)" "a-mail a-ntp newer"
}

# make_rpm FOLDER NAME VERSION [EPOCH]
make_rpm() {
    printf 'Name: %s\nVersion: %s\nRelease: 1\n%s\nSummary: from %s\nLicense: none\nBuildArch: noarch\n%%description\n%%files\n' \
        "$2" "$3" "${4:+Epoch: $4}" "$1" >spec
    HOME=$PWD rpmbuild --quiet -ba spec -D "_topdir $PWD/top" -D "_rpmdir $PWD/$1" -D "_srcrpmdir $PWD/$1" -D "_tmppath $PWD/top"
}

@test "dist keeps the newest of each package, and dnf can use it" {
    make_rpm base zlib 1.9
    make_rpm linked zlib 1.10
    make_rpm local zlib 1.10~rc1
    make_rpm base epoch 1 2
    make_rpm updates epoch 9
    make_rpm base tie 1
    make_rpm local tie 1
    make_rpm hpc/RPMS mpi 4
    ln -s ../linked ../updates updates
    cairn roll add --enable hpc
    mkdir -p base/images/pxeboot base/{A,B}/repodata
    echo kernel >base/images/pxeboot/vmlinuz
    group='<comps><group><id>%s</id><name>%s</name><packagelist><packagereq>zlib</packagereq></packagelist></group></comps>'
    # shellcheck disable=SC2059
    printf "$group" one One >base/A/repodata/1-comps.xml
    # shellcheck disable=SC2059
    printf "$group" two Two | xz >base/B/repodata/2-comps.xml.xz
    sources=(--base base --updates updates --local local)
    tree=site/files/dist/$(uname -m)
    run -0 cairn dist "${sources[@]}" --dry-run
    [[ ! -e $tree ]]
    run -0 sh -c 'umask 077; cairn dist "$@"' sh "${sources[@]}"
    has "4 packages and an installer; 4 were superseded"
    equal "$(cat "$tree/images/pxeboot/vmlinuz") $(find "$tree" ! -perm -004)" "kernel "
    ask() {
        HOME=$PWD unshare --map-root-user dnf -q --installroot "$PWD/root" --releasever 9 --repofrompath "dist,$PWD/$tree" --repo dist "$@"
    }
    equal "$(ask repoquery --qf '%{name}-%{version} %{summary};' | xargs)" \
        "epoch-1 from base; mpi-4 from hpc/RPMS; tie-1 from local; zlib-1.10 from linked;"
    equal "$(ask group list --hidden | tail -n 2 | xargs)" "One Two"

    echo junk >local/junk.rpm
    run -1 cairn dist "${sources[@]}"
    has "local/junk.rpm is damaged"
    [[ -e $tree/Packages/zlib-1.10-1.noarch.rpm ]]
    cairn dist --base base
    equal "$(cd "$tree/Packages" && echo zlib*)" zlib-1.9-1.noarch.rpm
    run -2 cairn dist --base base --output updates
    has "did not make"
}
