#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154  # bats sets status, and module.bash has variables.
# Input just past a documented limit is refused with its cause, in bounded memory and time.
load ../lib/check
load ../lib/basil
load ../lib/image_sources
load ../lib/kickstart
load ../lib/module
load ../lib/sync

KiB=1024 MiB=$((1 << 20)) GiB=$((1 << 30))

capped() (ulimit -v $((GiB / KiB)) && exec timeout 20 "$@")

# refuses STATUS TEXT CMD...
refuses() {
    run capped "${@:3}"
    [[ $status == "$1" && $output == *"$2"* ]] ||
        fail "expected status $1 and \"$2\", got $status and: ${output:0:1000}"
}

# too_large FILE BYTES STATUS CMD...: CMD refuses FILE with one byte more, and names both.
too_large() {
    truncate -s $(($2 + 1)) "$1"
    refuses "$3" "larger than $2 bytes" "${@:4}"
    has "${1##*/}"
    rm "$1"
}

# bounded FILE BYTES STATUS CMD...: the same, and CMD stops reading a FILE that has no end.
bounded() {
    too_large "$@"
    ln -s /dev/zero "$1"
    refuses "$3" "larger than $2 bytes" "${@:4}"
    rm "$1"
}

# repeat COUNT TEXT: TEXT that often on one line.
repeat() { yes -- "$2" | head -n "$1" | tr -d '\n'; }

# numbered COUNT TEXT: a line for each number from 1, which stands for & in TEXT.
numbered() { seq "$1" | sed "s|.*|$2|"; }

@test "cairn.conf" {
    export CAIRN_CONF=$PWD/cairn.conf
    bounded cairn.conf $MiB 2 cairn node list
    { echo '[inventory]' && numbered 1001 'key& = 1'; } >cairn.conf
    refuses 2 'cairn.conf:1002: a section holds at most 1000 keys' cairn node list
}

@test "nhc.conf" {
    local lint=(cairn check --config nhc.conf --lint)
    bounded nhc.conf $MiB 2 "${lint[@]}"
    conf "check_file_test -e /$(repeat $((64 * KiB)) x)"
    refuses 2 'nhc.conf:1: the line grows past 65536 bytes' "${lint[@]}"
    echo "$(repeat $((4 * KiB + 1)) x) || check_file_test -e /" >nhc.conf
    refuses 2 'a mask has 1 to 4096 characters' "${lint[@]}"
    has nhc.conf:1:
    configure 'hold_after = 17'
    refuses 2 'cairn.conf:5: hold_after: "17" is not a whole number from 0 to 16' cairn check --lint
}

@test "a Lua check" {
    local check=(cairn check --config nhc.conf --no-drain)
    conf "run_lua $PWD/site.lua"
    too_large site.lua $MiB 2 "${check[@]}"
    echo 'local text = ("x"):rep(257 << 20)' >site.lua
    refuses 1 'more than 256 MiB of memory' "${check[@]}"
    echo "cairn.fail(select(2, cairn.read('$PWD/data')))" >site.lua
    bounded data $((16 * MiB)) 1 "${check[@]}"
}

@test "Cluster Checker's XML and its nodes" {
    local lint=(cairn check --config clck.xml --lint)
    too_large clck.xml $MiB 2 "${lint[@]}"
    echo '<cluster><nodefile>nodes</nodefile></cluster>' >clck.xml
    refuses 2 'more than 65536 nodes' "${lint[@]}" --nodes 'n[0-65536]'
    numbered 65537 'n&' >nodes
    refuses 2 'nodes:65537: there are more than 65536 nodes' "${lint[@]}"
    bounded nodes $MiB 2 "${lint[@]}"
}

@test "the files of chos" {
    need_root
    export CAIRN_CONF=$PWD/cairn.conf HOME=$PWD
    printf '[chos]\nlist = %s/list\n' "$PWD" >cairn.conf
    too_large list $MiB 2 chos --list
    printf '%s\n' %SHELLS sl5:/os/sl5 >list
    too_large .chos $((4 * KiB)) 1 chos </dev/null
}

@test "recipes and add-ons" {
    local build=(cairn image --store store build --dry-run node.recipe)
    local pack=(cairn image --store store addon pack gpu)
    bounded node.recipe $MiB 2 "${build[@]}"
    printf '%s\n' '[image]' 'name = node' '[script]' 'run = step' >node.recipe
    too_large step $((16 * MiB)) 2 "${build[@]}"
    mkdir -p gpu/files
    too_large gpu/MANIFEST $MiB 2 "${pack[@]}"
    printf '%s\n' '[addon]' 'format = 1' 'name = gpu' 'types = gpu' >gpu/MANIFEST
    truncate -s 4G gpu/files/driver
    refuses 2 'driver has 4 GiB or more' "${pack[@]}"
}

@test "archives and revisions" {
    local import=(cairn image --store store import)
    make_tar long.tar "$(repeat 31 "$(repeat 127 x)/")$(repeat 127 x)=text"
    refuses 1 'longer than 4095 bytes' "${import[@]}" node long.tar
    make_tar deep.tar "$(repeat 257 d/)file=text"
    refuses 1 'more than 256 folders deep' "${import[@]}" node deep.tar
    mapfile -t links < <(seq 41 | awk '{ print $1 "->" $1 + 1 }')
    make_tar links.tar 42/ "${links[@]}" 1/file=text
    refuses 1 'symbolic links' "${import[@]}" node links.tar
    truncate -s $((256 * GiB + 1)) holes
    tar --sparse -cf holes.tar holes
    refuses 1 'more than 262144 MiB' "${import[@]}" node holes.tar
    refuses 1 'more than 64 MiB after its end mark' "${import[@]}" node - </dev/zero
    make_tar small.tar file=text
    refuses 2 'up to 64 letters' "${import[@]}" "$(repeat 65 x)" small.tar
    refuses 2 'longer than 64 KiB' "${import[@]}" node small.tar --author a -m "$(repeat $((64 * KiB)) x)"
}

# blob TYPE <JSON: puts it into the layout "oci", and prints its descriptor.
blob() {
    local digest
    digest=$(tee blob | sha256sum | cut -c-64)
    printf '{"mediaType": "application/vnd.oci.image.%s", "digest": "sha256:%s", "size": %d}' \
        "$1" "$digest" "$(stat -c %s blob)"
    mv blob "oci/blobs/sha256/$digest"
}

# index COUNT DESCRIPTOR
index() { echo "{\"schemaVersion\": 2, \"manifests\": [$(repeat $(($1 - 1)) "$2,")$2]}"; }

@test "OCI layouts" {
    local import=(cairn image --store store import node oci) layer config entry
    mkdir -p oci/blobs/sha256
    echo '{"imageLayoutVersion": "1.0.0"}' >oci/oci-layout
    too_large oci/index.json $((4 * MiB)) 1 "${import[@]}"
    echo "{\"a\": $(repeat 32 '[')$(repeat 32 ']')}" >oci/index.json
    refuses 1 'nesting too deep' "${import[@]}"
    layer=$(tar -c -T /dev/null | blob layer.v1.tar)
    config=$(blob config.v1+json <<<'{}')
    entry=$(blob manifest.v1+json <<<"{\"schemaVersion\": 2, \"config\": $config,
        \"layers\": [$(repeat 1000 "$layer,")$layer]}")
    index 1 "$entry" >oci/index.json
    refuses 1 'more than 1000 layers' "${import[@]}"
    index 10001 "$entry" >oci/index.json
    refuses 1 'more than 10000 entries' "${import[@]}"
    for _ in {1..9}; do entry=$(index 1 "$entry" | blob index.v1+json); done
    index 1 "$entry" >oci/index.json
    refuses 1 'indexes nest more than 8 deep' "${import[@]}"
}

@test "the inventory" {
    export CAIRN_CONF=$PWD/cairn.conf
    printf '[inventory]\nfolder = %s/site\ndnsmasq_pid = %s/pid\n' "$PWD" "$PWD" >cairn.conf
    bounded nodes.csv $((16 * MiB)) 2 cairn node import nodes.csv
    refuses 2 "standard input: it is larger than $((16 * MiB)) bytes" cairn node import - < <(yes n1)
    printf 'name,rack\nn1%s\n' "$(repeat 1000 ,1)" >nodes.csv
    refuses 2 'nodes.csv:2: a row has more than 1000 cells' cairn node import nodes.csv
    refuses 2 'at most 63 letters' cairn node add "$(repeat 64 n)"
    refuses 2 'at most 64 KiB' cairn node attr "note=$(repeat $((64 * KiB + 1)) x)"
}

@test "kickstarts" {
    local kickstart=(cairn kickstart --roll a --appliance compute) level
    mkdir -p a/include
    graph_file a '<edge from="compute" to="base"/>'
    node_file a/base ''
    node_file a/compute '<post><include file="1" mode="xml"/></post>'
    for level in {1..16}; do echo "<include file='$((level + 1))' mode='xml'/>" >"a/include/$level"; done
    echo true >a/include/17
    refuses 2 'inclusions may be 16 deep' "${kickstart[@]}"
    node_file a/compute "<post>$(repeat 10001 '<include file="17"/>')</post>"
    refuses 2 '10000 in all' "${kickstart[@]}"
    repeat $((4 * KiB)) "$(repeat $KiB x)" >a/include/large
    node_file a/compute "<post>$(repeat 17 '<include file="large"/>')</post>"
    refuses 2 'the kickstart grows past 64 MiB' "${kickstart[@]}"
    too_large a/nodes/compute.xml $((4 * MiB)) 2 "${kickstart[@]}"
    node_file a/compute ''
    too_large a/graphs/default/a.xml $((4 * MiB)) 2 "${kickstart[@]}"
}

reply_start='<BasilResponse protocol="1.2"><ResponseData status="SUCCESS" method="QUERY"><Inventory>'

# reply XML: an inventory whose one node has XML in its segment.
reply() {
    echo "$reply_start<NodeArray><Node node_id='0' name='n' architecture='XT' role='BATCH' state='UP'>
        <SegmentArray><Segment ordinal='0'>$1</Segment></SegmentArray></Node></NodeArray>
        </Inventory></ResponseData></BasilResponse>" >reply.xml
}

@test "BASIL's replies and requests" {
    local inventory=(cairn basil inventory --file reply.xml)
    reply "$(repeat 58 '<a>')$(repeat 58 '</a>')"
    refuses 1 'nested more than 64 deep' "${inventory[@]}"
    # A tag is measured after each 16 KiB of input.
    reply "<a b='$(repeat $(((64 + 16) * KiB)) x)'/>"
    refuses 1 'a tag is longer than 65536 bytes' "${inventory[@]}"
    reply "$(numbered 10001 '<a&/>')"
    refuses 1 'more than 10000 different names' "${inventory[@]}"
    reply "<LabelArray>$(numbered 257 '<Label name="l&" type="HARD" disposition="ATTRACT"/>')</LabelArray>"
    refuses 1 'more than 256 labels' "${inventory[@]}"
    reply "<ProcessorArray>$(numbered 1025 \
        '<Processor ordinal="&"><ProcessorAllocation reservation_id="&"/></Processor>')</ProcessorArray>"
    refuses 1 'more than 1024 reservations' "${inventory[@]}"
    refuses 1 "larger than $((512 * MiB)) bytes" cairn basil inventory --file - \
        < <(echo "$reply_start" && yes "$(repeat $KiB ' ')")
    refuses 1 '/dev/zero:1: not XML' cairn basil inventory --file /dev/zero
    scripted_alps
    refuses 2 'at most 1024 bytes' cairn basil reserve -n 1 --batch-id "$(repeat 1025 x)"
}

@test "coordinates and orders" {
    local topology=(cairn topology --coordinates torus.tsv)
    bounded torus.tsv $((16 * MiB)) 2 "${topology[@]}"
    echo "0 0 0$(repeat 4091 ' ')0" >torus.tsv
    refuses 2 'torus.tsv:1: the line is longer than 4096 bytes' "${topology[@]}"
    echo '0 65536 0 0' >torus.tsv
    refuses 2 'torus.tsv:1: x: "65536" is not a whole number from 0 to 65535' "${topology[@]}"
    echo '0 1024 0 0' >torus.tsv
    refuses 2 'axis x has 1025 positions, and placement allows 1024' "${topology[@]}"
    echo '0 0 0 0' >torus.tsv
    bounded order.txt $((16 * MiB)) 2 "${topology[@]}" --order file:order.txt
    bounded order.lua $MiB 2 "${topology[@]}" --order lua:order.lua
}

@test "host lists and Slurm's switches" {
    local topology=(cairn topology --coordinates torus.tsv --order file:order.txt)
    echo '0 0 0 0' >torus.tsv
    echo 'n[1-1000][0-1000]' >order.txt
    refuses 2 'order.txt:1: the list has more than 1000000 nodes' "${topology[@]}"
    echo "$(repeat 253 n)[1-2]" >order.txt
    refuses 2 "order.txt:1: a node's name has at most 253 letters" "${topology[@]}"
    echo "$(repeat 94 n)[100000-420000]" >order.txt
    refuses 2 "order.txt:1: the list's names have more than 32000000 letters" "${topology[@]}"
    # No sandbox holds that many nodes, so a script answers for scontrol.
    mkdir bin
    printf '%s\n' '#!/bin/sh' "echo 'SwitchName=a Level=0 Nodes=a[1-500000]'" \
        "echo 'SwitchName=b Level=0 Nodes=b[0-500000]'" >bin/scontrol
    chmod +x bin/scontrol
    PATH=$PWD/bin:$PATH refuses 2 'level 0 list more than 1000000 nodes' cairn topology --switches
}

@test "modulefiles" {
    module_setup
    local module=("$LMOD_CMD" bash) folder=$MODULEPATH/m level
    mkdir -p "$folder" "$HOME/.config/lmod"
    too_large "$folder/1.lua" $((4 * MiB)) 1 "${module[@]}" load m/1
    echo '#%Module' >"$folder/1"
    too_large "$folder/1" $((4 * MiB)) 1 "${module[@]}" load m/1
    too_large "$HOME/.config/lmod/saved" $((4 * MiB)) 1 "${module[@]}" restore saved
    echo 'local text = ("x"):rep(257 << 20)' >"$folder/1.lua"
    refuses 1 '1.lua: not enough memory' "${module[@]}" load m
    echo 'setenv("V", ("x"):rep(128 << 10))' >"$folder/1.lua"
    refuses 1 'V would be longer than the 128 KiB' "${module[@]}" load m
    for level in {1..251}; do echo "load('n$((level + 1))')" >"$MODULEPATH/n$level.lua"; done
    refuses 1 'more than 250 deep' "${module[@]}" load n1
    : >"$folder/1.lua"
    echo '#%Module' >"$folder/.modulerc"
    too_large "$folder/.modulerc" $((4 * MiB)) 1 "${module[@]}" load m
}

@test "the spool of module usage" {
    mkdir spool
    truncate -s $((GiB + 1)) spool/a.usage
    refuses 1 'a.usage: not a plain file of at most 1 GiB' cairn modules usage --spool spool
}

@test "traces and policies" {
    local sim=(cairn sim t.swf --policy policy.lua)
    refuses 2 'at most 20000000 lines' cairn sim - < <(yes '' | head -n 20000001)
    refuses 2 '/dev/zero:1: the line holds a NUL byte' cairn sim /dev/zero
    printf '%s\n' '; MaxProcs: 100000001' '1 0 -1 9 1 -1 -1 -1 9 -1 1 -1 -1 -1 -1 -1 -1 -1' >t.swf
    refuses 2 'from 1 to 100000000' cairn sim t.swf
    sed -i s/100000001/4/ t.swf
    refuses 2 'from 1 to 100000000' cairn sim t.swf --nodes 100000001
    refuses 2 'at most 48 times' cairn sim t.swf \
        --window "at=$(seq -s, -f 00:%02g 0 48) for=30s nodes=1 account=a"
    bounded policy.lua $MiB 2 "${sim[@]}"
    echo 'local text = ("x"):rep(33 << 10) text = text .. text' >policy.lua
    refuses 2 'a string over 64 KiB' "${sim[@]}"
    echo 'local all = {} for i = 1, 513 do all[i] = ("x"):rep(32 << 10) end' >policy.lua
    refuses 2 'more than 16384 KiB of memory' "${sim[@]}"
    echo 'while true do end' >policy.lua
    refuses 2 'policy.lua:1: the script ran for more than' "${sim[@]}"
    echo 'local at = ("x"):rep(1024):find("^.*.*.*y")' >policy.lua
    refuses 2 'policy.lua:1: find is asked for too much work' "${sim[@]}"
    refuses 2 'at most 20000000 lines' cairn sim - < <(yes '')
}

@test "the configuration of sync" {
    local sync=(cairn sync --config-dir config --host c1.bar --root root --dry-run)
    make_site
    numbered 4097 '[Services/type&]' >config/config.Bar
    refuses 2 'config.Bar:4097: there are more than 4096 sections' "${sync[@]}"
    settings '[ConfigFiles]' "$(repeat 65 /d) = yes"
    refuses 2 'at most 64 parts' "${sync[@]}"
    settings '[ConfigFiles]' '/etc/motd = yes'
    truncate -s $((256 * MiB + 1)) "$refs/motd"
    refuses 1 'larger than 256 MiB' "${sync[@]}"
    settings '[ConfigFiles]'
    custom_packages 'compute = @a1' '[Custom Packages/Aliases]' \
        "$(seq 33 | awk '{ print "a" $1 " = @a" $1 + 1 }')"
    refuses 2 'more than 32 deep' "${sync[@]}"
    too_large config/config.Bar $((16 * MiB)) 2 "${sync[@]}"
    too_large config/config.machines $((16 * MiB)) 2 "${sync[@]}"
}

@test "the table of compilers" {
    bounded table $MiB 2 cairn rpm table --table table
    printf '%s\n' '[site]' 'format = 1' "name = $(repeat 201 X)" >table
    refuses 2 'the limit of 200 characters' cairn rpm table --table table
}

@test "aprun and the emulator" {
    export CAIRN_CONF=$PWD/cairn.conf PATH=$CAIRN_PREFIX/libexec/cairn/alps-emulator:$PATH
    printf '[emulator]\nsocket = /%s\n' "$(repeat 100 x)" >cairn.conf
    refuses 2 'a path of at most 100 bytes' apstat
    : >cairn.conf
    read -ra programs <<<"$(repeat 1000 'true : ')true"
    refuses 2 'at most 1000 programs' aprun "${programs[@]}"
    refuses 2 '10000000 PEs' aprun -n 10000000 true : true
}

@test "a regular expression that multiplies out" {
    cd "$BATS_TEST_TMPDIR"
    for mask in "/n$(repeat 40 +)/" '/((n{99}){99}){99}/' '/(a|(b+)*){30000}/'; do
        echo "$mask || check_file_test -d /" >nhc.conf
        refuses 2 'its repeats come to more than 20000 parts' cairn check --config nhc.conf --lint
    done
    echo "/K?$(repeat 13 +)/ || check_file_test -d /" >nhc.conf
    refuses 2 'it takes more than 250 ms' cairn check --config nhc.conf --lint
    has nhc.conf:1:
    echo '/^(n[0-9]{1,5}|[a-z+]+)+$/ || check_file_test -d /' >nhc.conf
    cairn check --config nhc.conf --lint
}
