#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# cairn topology.
# shellcheck disable=SC2154
load ../lib/common
load ../lib/placement

# Palu: 16x6 routers with two nodes each, numbered along X first.
setup() {
    cd "$BATS_TEST_TMPDIR" || return
    awk 'BEGIN { for (n = 0; n < 192; n++) print n, int(n / 2) % 16, int(n / 32), 0 }' >palu.tsv
}

topology() { cairn topology --coordinates palu.tsv "$@"; }

@test "the curve has no jumps where the other orders have" {
    run -0 topology
    has "Machine: 192 nodes on a 16x6x1 torus"
    has "Jumps:   none"
    run -0 topology --order nid
    has "    32  nid00032      0    1    0     2  jump"
    has "Jumps:   5 of 2 hops"
    equal "$(topology --order nid --mesh X --json | jq -c '[.wraps, .jumps, .nodes[32].hops]')" \
        '[[false,true,true],[{"hops":16,"count":5}],16]'
    equal "$(topology --order hilbert --json --summary | jq -c '[(.jumps | length > 0), .nodes]')" '[true,null]'
}

@test "cairn.conf gives the defaults, and a printed order can be edited and read again" {
    echo 'function rank(node) return -node.nid end' >order.lua
    printf '[sdb]\nfile = %s\n[placement]\norder = lua:%s\n' "$PWD/palu.tsv" "$PWD/order.lua" >cairn.conf
    CAIRN_CONF=cairn.conf cairn topology --names | sed /nid00191/d >order.txt
    equal "$(topology --order file:order.txt --json | jq -c '[.nodes[0, 190, 191].nid]')" '[190,0,191]'
    printf 'function rank()\n while true do end\nend' >order.lua
    run -2 topology --order lua:order.lua
    has "order.lua:2: the script ran for more than"
}

@test "a job is placed, measured and drawn" {
    equal "$(topology --place 4 --nodes nid00000 --busy 'nid[00002-00029],32-191' --json | jq -c .job.nids)" '[0,1,30,31]'
    printf 'nid x y z cname\n0 0 0 0 <a>&\xff\n1 1 0 0 b\n2 3 0 0 c\n3 0 1 1 d\n4 7 0 0 e\n' >odd.tsv
    run -0 cairn topology --coordinates odd.tsv --order nid --nodes 0,1,4 --busy C --svg job.svg
    has "NIDs 0-1,4, 1.33 mean hops"
    equal "$(xmllint --xpath 'concat(count(//*[@class="job"]), count(//*[@class="busy"]), //*[local-name()="title"])' job.svg)" \
        '31nid00000 <a>&? at 0,0,0: rank 0'
}

@test "wrong usage names its cause" {
    run -2 cairn topology
    has "give --coordinates FILE"
    run -2 topology --switches
    has "--switches goes only with --job and --json"
    run -2 topology --order alps
    has "needs an [alps] section"
    run -2 topology --nodes nid00192
    has 'no compute node "nid00192"'
    run -1 topology --place 193
    has "193 nodes are wanted, and 192 are free"
}

@test "on real machines, the curve's jumps are short" {
    need_data torus/franklin.tsv
    run -0 cairn topology --coordinates "$CAIRN_TEST_DATA/torus/hopper.tsv" --summary
    has "Jumps:   none"
    cairn topology --coordinates "$CAIRN_TEST_DATA/torus/franklin.tsv" --json |
        jq -e '.node_count == 9692 and ([.nodes[].hops] | max) <= 4'
}

# Slurm's plugin refuses to rank unless it was built for three dimensions, so it is built here.
@test "the order hilbert is that of Slurm's topology/3d_torus" {
    local source=${CAIRN_SLURM_SOURCE:-$top/build/slurm-source}
    [[ -d $source/src/plugins/topology/3d_torus ]] || skip "needs Slurm's source"
    build_slurm_hilbert "$source" ranks
    box 32 32 32 1 >cube.tsv
    follows_slurm ./ranks hilbert cube.tsv
    follows_slurm ./ranks hilbert palu.tsv
    run -1 follows_slurm ./ranks curve palu.tsv
}
