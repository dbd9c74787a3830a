#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016  # Some commands are for the nodes' shells.
# The inventory, the files that come from it, and cairn exec.
load ../lib/common
load ../lib/over_ssh

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export CAIRN_CONF=$PWD/cairn.conf
    printf '[inventory]\nfolder = %s/site\nnetwork = 10.1.0.0/16\nhead = 10.1.0.1\ndnsmasq_pid = %s/pid\n' \
        "$PWD" "$PWD" >cairn.conf
}

field() { cairn node list "$1" --json | jq -r ".nodes[0].$2"; }
names() { cairn node list "$@" --json | jq -r '.nodes[].name' | xargs; }

@test "a node is added, changed, listed and removed" {
    run -0 cairn node list
    [[ ! -e site ]]
    umask 077
    run -0 cairn node add compute-2-10 --mac 52-54-00-AB-CD-EF --bmc 10.2.0.1 --address ib=10.3.0.1
    run -0 cairn node add 'compute-2-[8-9],login'
    equal "$(names)" "login compute-2-8 compute-2-9 compute-2-10"
    equal "$(field compute-2-10 '"rack", .nodes[0].rank, .nodes[0].mac, .nodes[0].ip' | xargs)" \
        "2 10 52:54:00:ab:cd:ef 10.1.255.254"
    equal "$(field login boot)" disk
    run -0 cairn node set compute-2-10 --name compute-3-1
    equal "$(field compute-3-1 rack) $(field compute-3-1 rank)" "3 1"
    run -0 cairn node set COMPUTE-3-1 --name gpu1 --appliance gpu --unset bmc
    equal "$(field gpu1 addresses | jq -c)" '{"ib":"10.3.0.1"}'
    equal "$(field gpu1 membership)" gpu
    run -0 cairn node remove --query "select name from nodes where rack = 2"
    has 'removed compute-2-[8-9]'
    equal "$(names)" "login gpu1"
    equal "$(stat -c %a site site/dhcp-hosts site/cluster.db | xargs)" "755 644 600"
}

@test "duplicates and bad values are refused, and a refused command changes nothing" {
    cairn node add n1 --mac 52:54:00:00:00:01 --ip 10.1.0.5 --bmc 10.2.0.1
    before=$(cairn node list --csv)
    while IFS='|' read -r words message; do
        read -ra words <<<"$words"
        run -2 cairn node "${words[@]}"
        has "$message"
    done <<'END'
add N1|the name N1 is taken
add n1-bmc|the name n1-bmc is taken
add n2 --mac 5254.0000.0001|belongs to n1
add n2 --ip 10.1.0.5|belongs to n1
add n2 --address ib=10.2.0.1|belongs to n1-bmc
add n2 --ip 10.1.0.6 --bmc 10.1.0.6|twice
add n[2-3] --mac 52:54:00:00:00:02|belongs to n2
add n2 --ip 10.9.0.1|not one for a host in the network
add n2 --ip 10.1.0.1 --mac 52:54:00:00:00:02|the head's
add n2 --ip 010.1.0.7|not an IPv4 address
add n2 --mac ff:ff:ff:ff:ff:ff|multicast
add 10m|must start with a letter
add default|cannot be a node's name
add n2 --boot floppy|disk, install or image
set n1 --rank -1|not a whole number
set n1 --unset hardwear|did you mean "hardware"
set n1 --attr slurm_keys=Wieght=4|"Wieght=4" is none of
set n1 --attr slurm_keys=Weight=heavy|is none of
attr slurm_features=a,,b|not a list
attr slurm=maybe|yes or no
attr Slurm=no|write the attribute Slurm as slurm
attr sync_type=a/b|cannot be a node type
remove --query select"rakc"|no such column: rakc
set n1|what to set
remove n1,n7|has no node "n7"
END
    run -2 cairn node set n1 --attr $'slurm_keys=Weight=1\nSlurmUser=x'
    has "one line"
    run -0 cairn node remove n1 --dry-run
    equal "$(cairn node list --csv)" "$before"
}

@test "attributes go from the site to the appliance to the node" {
    cairn node add 'n[1-2]'
    cairn node add nas --appliance nas --membership 'File servers'
    cairn node attr colour=red size=1
    cairn node attr --appliance compute colour=green
    cairn node attr --nodes n2 colour=blue
    equal "$(cairn node list --json | jq -r '.nodes[].attributes.colour' | xargs)" "green blue red"
    equal "$(cairn node attr --nodes n1 | xargs)" "FOR NAME VALUE FROM n1 colour green appliance n1 size 1 site"
    for pair in green=n1 blue=n2 red=nas; do
        equal "$(names --query "select n.name from nodes n join attributes a on node = id
            where a.name = 'colour' and value = '${pair%=*}'")" "${pair#*=}"
    done
    cairn node attr --appliance compute --unset colour
    equal "$(field n1 attributes.colour)" red

    cairn node add nas2 --membership 'file servers'
    equal "$(field nas2 appliance)" nas
    run -2 cairn node add n3 --membership 'File servers' --appliance compute
    equal "$(names --query "select nodes.name from nodes, memberships
        where nodes.membership = memberships.id and memberships.name = 'Compute'")" "n1 n2"
}

@test "a sheet gives the same nodes however a spreadsheet has saved it" {
    printf '%s\n' name,mac,ip,rack,attr.Room 'n1,52:54:00:00:00:01,,3,"Hall ä, ""west"""' \
        n2,52:54:00:00:00:02,10.1.255.254,3, >plain.csv
    cairn node import plain.csv
    equal "$(field n1 ip) $(field n1 attributes.Room)" '10.1.255.253 Hall ä, "west"'
    cairn node list --csv >exported.csv
    printf '\xef\xbb\xbfsep=;\r\nOur nodes;;\r\n;;\r\n%s\r\n%s\r\n;;;;\r\n%s\r\n' \
        'Host Name; MAC address ;IP;Rack;attr.Room;' 'n1;="525400000001";;3,0;"Hall ä, ""west""";' \
        ' n2 ;52-54-00-00-00-02;10.1.255.254;3;;' >excel.csv
    iconv -f UTF-8 -t WINDOWS-1252 plain.csv | tr '\n' '\r' >old-mac.csv
    sed 's/,/\t/g; s/ä\t/ä,/' plain.csv | iconv -f UTF-8 -t UTF-16 >unicode.csv
    for sheet in exported excel old-mac unicode; do
        rm -r site
        cairn node import $sheet.csv
        cairn node list --csv | diff - exported.csv
    done
}

@test "a failed import names each line and changes nothing" {
    cairn node add old --mac 52:54:00:00:00:09
    printf '%s\n' name,mac n1,52:54:00:00:00:01 n2,52:54:00:00:00:01 N1, n4,5.254E+11 old, n6,,x >bad.csv
    run -2 cairn node import bad.csv
    has "bad.csv:3: the MAC address 52:54:00:00:00:01 belongs to n1"
    has 'bad.csv:4: the name "N1" is also in line 2'
    has 'bad.csv:5: "5.254E+11" is not a MAC address such as 52:54:00:12:34:56; a spreadsheet'
    has "bad.csv:6: the name old is taken; --update"
    has "bad.csv:7: column 3"
    equal "$(names)" old
    run -1 grep n1 site/hosts

    printf 'name,Serial,rack\nold,x1,7\nn1,x2,7\n' >more.csv
    run -2 cairn node import more.csv
    has 'more.csv:1: unknown column "Serial"'
    run -0 cairn node import more.csv --ignore serial --update
    equal "$output" $'added n1\nchanged old'
    equal "$(field old mac)" 52:54:00:00:00:09
    run -2 cairn node import --update - <<<$'name,boot\nold,install\nTotal,'
    has "-:2: an import never sets old to install again"
    has "-:3: this looks like a row of sums"
    run -2 cairn node import - <<<$'name\n"n5\nn6'
    has "-:2: a quote is never closed"
}

@test "commands at once get an address each" {
    for n in {1..12}; do cairn node add "n$n" >/dev/null & done
    wait
    equal "$(grep -c '^10.1.255' site/hosts) $(awk '/^10.1.255/ { print $1 }' site/hosts | sort -u | wc -l)" "12 12"
}

@test "the hosts file, dnsmasq's files and Slurm's lines follow the inventory" {
    echo "on_slurm_change = echo told >>$PWD/told; test ! -e $PWD/broken" >>cairn.conf
    cairn node add n1 --mac 52:54:00:00:00:01 --address ib=10.3.0.1
    grep -x '10.3.0.1 n1-ib.cluster n1-ib' site/hosts
    grep -x '52:54:00:00:00:01,id:\*,10.1.255.254,n1,infinite' site/dhcp-hosts
    /usr/sbin/dnsmasq --test --conf-file=site/dnsmasq.conf
    [[ ! -e told ]]

    touch broken
    run -1 cairn node set n1 --hardware 2:32:64:257000 --attr slurm_keys=Gres=gpu:4 --attr slurm_features=fast
    has "on_slurm_change exited with status 1"
    equal "$(tail -n 1 site/nodes.conf)" "NodeName=n1 NodeAddr=10.1.255.254 Sockets=2 CoresPerSocket=16\
 ThreadsPerCore=2 RealMemory=251648 Features=compute,fast Gres=gpu:4"
    rm broken
    cairn node generate
    cairn node generate
    equal "$(wc -l <told)" 2
    # A second line for a node would stop Slurm.
    printf 'Include site/nodes.conf\ninclude more.conf\n' >slurm.conf
    echo '# NodeName=n1' >more.conf
    SLURM_CONF=$PWD/slurm.conf run -0 cairn node generate
    equal "$output" ""
    echo 'MaxJobCount=5 nodename = x,N[1-3] CPUs=1' >more.conf
    SLURM_CONF=$PWD/slurm.conf cairn node generate
    run -1 grep NodeName site/nodes.conf
    cairn node set n1 --attr slurm=no
    run -1 grep NodeName site/nodes.conf

    echo '127.0.0.1 mine' >own-hosts
    echo "hosts = $PWD/own-hosts" >>cairn.conf
    run -1 cairn node generate
    has "own-hosts is not Cairn's"
    equal "$(cat own-hosts)" '127.0.0.1 mine'
}

@test "sync takes a node's type from the inventory" {
    mkdir config
    printf '[Cluster-Names]\nclusters = Bar\n[Bar]\ndomainname = *\ncompute = ^n\ngpu = ^g\n' >config/config.machines
    echo "sync_types = $PWD/config/config.types" >>cairn.conf
    cairn node add n1 --appliance gpu
    cairn node add n2 --appliance nas
    type_of() { cairn sync type --config-dir config --host "$1.cluster" --json | jq -r .type; }
    equal "$(type_of n1) $(type_of n10)" "gpu compute"
    run -2 cairn sync type --config-dir config --host n2.cluster
    has 'config.types:4: the type "nas" matches no node type'
}

@test "a database of another version, or another program's, is refused and kept" {
    cairn node add n1
    sqlite3 site/cluster.db 'PRAGMA user_version = 2'
    run -1 cairn node add n2
    has "schema version 2"
    sqlite3 site/cluster.db 'PRAGMA user_version = 1; PRAGMA application_id = 0'
    run -1 cairn node list
    has "not an inventory"
    echo 'this is not a database, but it is long enough to be read as one' >site/cluster.db
    run -1 cairn node list
    has "site/cluster.db: file is not a database"
}

@test "a query can only read" {
    cairn node add n1
    for sql in "delete from nodes" "select name from nodes; drop table nodes" "attach '$PWD/x.db' as x" \
        "vacuum into '$PWD/x.db'" "pragma user_version = 7" "update nodes set rack = 1 returning name" ";"; do
        run -2 cairn exec --query "$sql" true
        has "must be one SELECT"
    done
    run -2 cairn exec --query "select '-oProxyCommand=x'" true
    has "names of nodes"
    run -2 cairn exec --query "select nmae from nodes" true
    has "no such column: nmae"
    run -2 cairn exec --query "with recursive t(x) as (select 'n1' union all select x from t) select x from t" true
    has "more than 1000000 rows"
    [[ ! -e x.db ]]
    equal "$(names --query 'select name from nodes; -- all')" n1
}

@test "exec folds equal output, and tells failures, time-outs and dead nodes apart" {
    for n in {1..6}; do cairn node add "n$n" --rank "$n"; done
    run -0 over_ssh cairn exec --query "select name from nodes where rank<4" printf "'%s\n'" one "'100% \"two\"'"
    equal "$output" $'n[1-3] (3):\n  one\n  100% "two"'
    run -1 over_ssh cairn exec --nodes 'n[1-6]' --timeout 1s \
        'printf "a\tb\033[2J\n"; case $(hostname) in n3) echo bad >&2; exit 3 ;; n4) sleep 60 ;; esac'
    has $'n[1-2,5] (3):\n  a\tb [2J\n'
    has $'n3 (1): status 3\n  a\tb [2J\n  bad'
    has $'n4 (1): timed out after 1 s\n  a\tb'
    has "n6 (1): no answer"
    run -0 over_ssh cairn exec --json --nodes n2 uname -n
    equal "$(jq -c .nodes <<<"$output")" '[{"node":"n2","status":0,"error":null,"output":"n2\n"}]'
    run -0 cairn exec --dry-run --nodes 'n[1-2]' -- rm -r x
    equal "$output" "would run on n[1-2]: rm -r x"
}
