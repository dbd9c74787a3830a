#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016  # provision.bash has variables; some commands are for other shells.
# cairn serve and what goes with it, on a private network with real dnsmasq, munged and Slurm.
load ../lib/provision
load ../lib/kickstart

# lease MACHINE [OPTION...]: asks DHCP, and prints the address and the file to boot.
lease() {
    printf '#!/bin/sh\n[ "$1" != bound ] || echo "$ip $boot_file$bootfile"\n' >print-lease
    chmod +x print-lease
    on "$1" busybox udhcpc -i eth0 -s "$PWD/print-lease" -O bootfile -f -q -n -t "${tries:-8}" -T 1 "${@:2}" 2>/dev/null
}

report() { on "$1" cairn agent report --server "$server" --munge-socket "$(munge_socket)" "${@:2}"; }

@test "machines are named as they ask for an address, and each firmware gets its loader" {
    start_head --nodes 1
    start_dnsmasq
    for n in 1 2 3; do plug m$n 02:00:00:00:00:0$n; done
    background discover cairn node discover --rack 4 --count 2
    eventually grep -q "becomes compute-4-0" discover.out
    tries=1 run -1 lease m3 -V switch
    equal "$(lease m1 -V PXEClient:Arch:00000)" "10.1.0.254 undionly.kpxe"
    equal "$(lease m2 -V PXEClient:Arch:00007 -x 93:0007)" "10.1.0.253 snponly.efi"
    equal "$(lease m1 -x 77:69505845 -x 61:ff01)" "10.1.0.254 $server/boot/bios"
    equal "$(lease m2 -x 77:69505845 -x 93:0007)" "10.1.0.253 $server/boot/uefi"
    equal "$(tail -n +2 discover.out)" $'compute-4-0 02:00:00:00:00:01 10.1.0.254 install\ncompute-4-1 02:00:00:00:00:02 10.1.0.253 install'
    on m1 ip address add 10.1.0.254/24 dev eth0
    on m1 curl -sS tftp://10.1.0.1/snponly.efi | cmp - /usr/lib/ipxe/snponly.efi
    on m1 busybox nslookup -type=a compute-4-1.cluster 10.1.0.1 | grep 10.1.0.253

    # A new board takes over the name and the address.
    inside cairn node set compute-4-1 --mac 02:00:00:00:00:03
    equal "$(lease m3)" "10.1.0.253 undionly.kpxe"
    run -1 inside cairn node discover --rack 4 --count 1 --timeout 200ms
    has "becomes compute-4-2, and INSTALLS"
    plug m4 02:00:00:00:00:04
    background any cairn node discover --any --basename switch --count 1
    eventually grep -q listening any.out
    lease m4
    equal "$(field switch-0-0 boot)" disk
}

@test "a node installs once, can be watched, and then boots from its disk" {
    start_head --nodes 1
    add_installer
    machine n1 11 --boot install
    machine n2 12
    start_server
    background watch sh -c 'cairn node watch n1; echo "status $?"'
    eventually grep -q "waiting for its network boot" watch.out
    run -22 get n1 /kickstart
    run -0 get n1 /boot/bios
    has "inst.ks=$server/kickstart"
    equal "$(get n1 "$(sed -n "s|^kernel $server\([^ ]*\) .*|\1|p" <<<"$output")")" kernel
    get n1 /kickstart >n1.ks
    grep -e --hostname=n1 n1.ks
    inside cairn kickstart --node n1 | diff - n1.ks
    run -22 get n2 /kickstart
    run -22 get n1 /install/begin -d ''
    equal "$(field n1 boot)" install

    mkdir installer
    scripts_of pre <n1.ks >pre.sh
    on n1 env TMPDIR="$PWD/installer" sh pre.sh
    printf 'Installing kernel\033[2J (1/300)\n' >installer/packaging.log
    eventually grep -qF "Installing kernel [2J (1/300)" watch.out
    inside cairn status | grep -E '^n1 .* Installing$'
    # Even if nothing more were heard of it, and the server were killed.
    inside sh -c 'kill -9 $(cat serve.pid)'
    start_server
    get n1 /boot/bios | grep sanboot

    echo "the last line" >>installer/packaging.log
    tac n1.ks | sed '/^%post/q' | tac | scripts_of post >post.sh
    on n1 env TMPDIR="$PWD/installer" sh post.sh
    eventually grep -q status watch.out
    equal "$(tail -n 3 watch.out)" $'the last line\n== n1: installed\nstatus 0'
    get n1 /boot/uefi | grep sanboot
    run -22 get n1 /kickstart
    run -22 on n1 env TMPDIR="$PWD/installer" sh pre.sh
}

@test "what keeps a node from installing is told, and it never boots half of it" {
    start_head --nodes 1
    machine n1 11 --boot install
    start_server
    run -0 get n1 /boot/bios
    has "cannot boot yet"
    grep "n1: cannot boot: .*vmlinuz is missing" serve.out
    add_installer
    inside cairn node set n1 --attr snippets=absent
    get n1 /boot/bios | grep ^boot
    run -22 get n1 /kickstart
    run -1 inside cairn node watch n1 --timeout 5s
    has 'there is no snippet "absent"'
    equal "$(field n1 boot) $(field n1 phase)" "install failed"
}

@test "a secret goes once, to root on its own node, in its window" {
    start_head --nodes 1
    configure serve "window = 3s"
    add_installer
    machine n1 11 --boot install
    machine n2 12 --boot install
    plug stranger 02:00:00:00:09:09 10.1.0.99
    make_addon key n1 600 /etc/key <<<secret
    make_addon motd compute 644 /etc/motd <<<hello
    start_server
    run -22 get_as_root n1 /addons/key
    get n2 /boot/bios
    run -22 get_as_root n2 /addons/key
    get n1 /boot/bios
    run -22 get n1 /addons/key
    get_as_root n1 /addons/key | cmp - store/addons/key.addon
    run -22 get_as_root n1 /addons/key
    has "once in each install window"
    run -22 get n1 /addons/motd
    get_as_root n1 /addons/motd | cmp - store/addons/motd.addon

    get n1 /boot/bios
    get n1 /kickstart >/dev/null
    sleep 3
    run -22 get_as_root n1 /addons/key
    run -22 get n1 /kickstart
    inside cairn status | grep "did not end in time"
    run -1 inside cairn node watch n1 --timeout 5s
    has "n1: failed"
    for path in /boot/bios /kickstart /node /addons/motd /images/x; do
        run -22 get_as_root stranger $path -H 'X-Forwarded-For: 10.1.0.11'
        has "No node has the address 10.1.0.99"
    done
}

@test "no URL leaves the served trees, and a download can be resumed" {
    start_head --nodes 1
    machine n1 11
    mkdir -p "$folder"/files/{open,closed}
    chmod 700 "$folder/files/closed"
    echo 0123456789 | tee "$folder"/files/{open/a\ b,closed/x,.hidden,private} >outside
    chmod 600 "$folder/files/private"
    ln -s "$PWD/outside" "$folder/files/link"
    ln -s "$PWD" "$folder/files/up"
    mkfifo "$folder/files/pipe"
    start_server
    for path in /files/{../hosts,%2e%2e/hosts,open/..%2f..%2fhosts,"$PWD/outside",link,up/outside,pipe,private} \
        /files/{closed/x,.hidden,open,open/,} /images/../hosts /addons/../../hosts /hosts; do
        run -22 get n1 "$path"
        has 404
    done
    equal "$(get n1 /files/open/a%20b -r 2-4) $(get n1 /files/open/a%20b -r 8-) $(get n1 /files/open/a%20b -r -3)" "234 89 89"
    run -22 get n1 /files/open/a%20b -r 11-
    has 416
    get n1 /files/open/a%20b --head | grep 'Content-Length: 11'
    run -22 get n1 / -d x
    has 405
    head -c 2000000 /dev/zero >large
    run -22 get n1 /report --data-binary @large
    has 413
}

@test "silent connections hold up neither an answer nor the end, and a closed one frees its place" {
    start_head --nodes 1
    start_server
    inside python3 - <<'END'
import os, signal, socket, time

def connect(host):
    return socket.create_connection(("10.1.0.1", 8470), 20, (f"127.2.0.{host}", 0))

def is_answered(host):
    with connect(host) as one:
        try:
            one.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
            return b" 200 " in one.recv(100)
        except ConnectionError:
            return False

silent = [connect(host) for host in range(1, 31) for _ in range(32)]
assert is_answered(99)
assert not is_answered(30)
silent.pop().close()
assert any(time.sleep(0.1) or is_answered(30) for _ in range(200))
os.kill(int(open("serve.pid").read()), signal.SIGTERM)
assert silent[0].recv(1) == b""
END
    eventually inside sh -c '! kill -0 $(cat serve.pid)'
}

@test "it listens on loopback unless told otherwise, and only one serves an inventory" {
    start_head --nodes 1
    sed -i '/^listen/d' "$CAIRN_SANDBOX/cairn.conf"
    start_server
    equal "$(inside ss -Hltn 'sport = 8470' | awk '{ print $4 }')" 127.0.0.1:8470
    grep "nodes look for $server" serve.out
    run -1 inside cairn serve --listen 127.0.0.1:8471
    has serve.lock
    inside sh -c 'kill $(cat serve.pid)'
    eventually inside sh -c '! kill -0 $(cat serve.pid)'
    systemd-analyze verify --man=no "$CAIRN_PREFIX"/lib/systemd/system/cairn-* 2>&1 | { ! grep cairn-; }
}

@test "a node gets the released image, then its add-ons, and syncs" {
    start_head --nodes 1
    mkdir -p tree/{boot,sbin} root config/const_files/Bar/compute
    install -m 755 /dev/null tree/sbin/init
    for version in 6.9 6.10; do echo $version >tree/boot/vmlinuz-$version; done
    inside cairn image commit compute tree
    inside cairn image tag compute production
    echo newer >tree/boot/vmlinuz-7
    inside cairn image commit compute tree
    inside cairn node attr image=compute@production kernel_args=quiet
    machine n1 11 --attr types=gpu
    make_addon key '*' 600 /etc/key <<<secret
    make_addon driver gpu 644 /etc/driver <<<535
    make_addon other login 644 /etc/other <<<no
    printf '[Cluster-Names]\nclusters = Bar\n[Bar]\ndomainname = cluster\ncompute = n\n' >config/config.machines
    printf '[ConfigFiles]\n/etc/motd = yes\n' >config/config.Bar
    echo synced >config/const_files/Bar/compute/motd
    printf '[sync]\nconfig_dir = %s/config\n' "$PWD" >>"$CAIRN_SANDBOX/cairn.conf"
    start_server
    boot() { on n1 cairn agent boot --server "$server" --root root; }
    run -1 boot
    has "not in its install window"

    is_ready() { get n1 /boot/uefi >script && grep -q ^boot script; }
    eventually is_ready
    grep "cairn.server=$server cairn.type=compute,gpu,n1 quiet$" script
    images=$(sed -n "s|^initrd --name initrd $server\(.*\)/initrd|\1|p" script)
    equal "$(get n1 "$images/kernel")" 6.10
    equal "$(get n1 "$images/initrd" | gzip -d | cpio --quiet -t | grep -c vmlinuz)" 2
    run -0 boot
    equal "$(cat root/etc/{hostname,key,driver,motd} | xargs)" "n1 secret 535 synced"
    [[ ! -e root/etc/other ]]
    grep /etc/motd "$folder/logs/n1.log"
    run -1 boot
    equal "$(field n1 phase) $(field n1 boot)" "failed image"
}

@test "a report needs root's munge credential, and the first healthy one joins the node to Slurm" {
    need_other_user
    echo "* || check_file_test -f $PWD/well" >nhc.conf
    start_head --nodes 1 --check-config nhc.conf
    configure inventory "on_slurm_change = cairn sandbox stop slurmctld; cairn sandbox start slurmctld"
    machine n1 11
    machine n2 12
    echo "Include $folder/nodes.conf" >>"$CAIRN_SANDBOX/slurm.conf"
    start_server
    printf 'cairn-report 1\nnode n1\nhardware 1:1:1:1000\n' >forged
    inside munge -S "$(munge_socket)" -i forged -o by-root
    as_nobody munge -S "$(munge_socket)" -i forged -o by-nobody
    for pair in n1:forged:munge n1:by-nobody:'from root' n2:by-root:"another node's" n1:by-root:eplayed; do
        IFS=: read -r node file message <<<"$pair"
        run -22 get_as_root "$node" /report --data-binary "@$file"
        has "$message"
    done

    run -1 report n1
    equal "$(field n1 health) $(field n1 hardware)" "failed null"
    touch well
    mv nhc.conf away
    run -1 report n1
    equal "$(field n1 health) $(field n1 hardware)" "unknown null"
    mv away nhc.conf
    inside cairn node set n2 --mac 02:00:00:00:07:07
    run -1 report n2
    has "This machine is not n2"
    run -0 report n1 --wait 40s
    equal "$(field n1 hardware.threads)" "$(getconf _NPROCESSORS_ONLN)"
    equal "$(sinfo -h -n n1 -o '%c %f')" "$(getconf _NPROCESSORS_ONLN) compute"
    equal "$(inside cairn status n1 --json | jq -r '.history[] | select(.kind == "health") | .text[:7]' | xargs)" \
        "healthy unknown failed:"

    # Hardware that is lost must not become the norm.
    HWLOC_SYNTHETIC='package:7 core:1 pu:1' report n1
    inside cairn status n1 | grep "it has Sockets=7 .* but slurm.conf keeps"
    run -1 grep Sockets=7 "$folder/nodes.conf"
}

# start_bmc: OpenIPMI's simulator on 10.1.0.1. It writes what it is told to bmc.log.
start_bmc() {
    printf '#!/bin/sh\necho "$*" >>%s/bmc.log\n[ "$1 $2" != "get power" ] || echo power:1\n' "$PWD" >chassis
    chmod +x chassis
    cat >lan.conf <<END
name "bmc"
set_working_mc 0x20
startlan 1
  addr 10.1.0.1 623
  priv_limit admin
  guid a123456789abcdefa123456789abcdef
endlan
chassis_control "$PWD/chassis"
user 2 true "admin" "sesame" admin 10
END
    printf 'mc_setbmc 0x20\nmc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02\nmc_enable 0x20\n' >bmc.emu
    background bmc ipmi_sim -c lan.conf -f bmc.emu -s "$PWD" -n
    echo sesame >password
    configure inventory "ipmi_user = admin"
    configure inventory "ipmi_password_file = $PWD/password"
    inside cairn node attr 'ipmi_options=-C 3'
}

@test "reinstall drains, waits for the job, power-cycles, and the node is resumed when it is back" {
    start_head --nodes 2
    start_bmc
    machine nid00001 11 --bmc 10.1.0.1
    machine nid00002 12
    start_server
    run -2 inside cairn node reinstall nid00001
    has "nid00001 could not boot, so nothing was done"
    add_installer
    run -2 inside cairn node reinstall 'nid0000[1-2]'
    has "nid00002 has no BMC address"
    run -0 inside cairn node reinstall nid00001 --dry-run
    equal "$(node_state nid00001)" idle

    job=$(submit -w nid00001 --wrap 'until [ -e go ]; do sleep 0.1; done')
    await_job "$job" RUNNING
    run -1 inside env CAIRN_CONF="$CAIRN_SANDBOX/cairn.conf" SLURM_CONF=/absent cairn node reinstall nid00001
    has "there is no slurm.conf"
    scontrol suspend "$job"
    inside cairn node set nid00001 --name NID00001
    run -1 inside cairn node reinstall nid00001 --wait 0
    has "still in use"
    inside cairn node set nid00001 --name nid00001
    scontrol resume "$job"
    background reinstall cairn node reinstall nid00001
    eventually grep -q "waiting for the jobs on nid00001" reinstall.out
    equal "$(node_state nid00001) $(field nid00001 boot)" "draining disk"
    touch go
    eventually grep -q "power-cycled to install" reinstall.out
    equal "$(job_field "$job" State) $(field nid00001 boot)" "COMPLETED install"
    equal "$(grep ^set bmc.log | head -n 2 | xargs)" "set boot pxe set power 0"

    # Its old system comes back, and would be wiped by the next reboot.
    get nid00001 /boot/bios
    report nid00001
    inside cairn sandbox stop nid00001
    inside cairn sandbox start nid00001
    sleep 4
    inside cairn status | grep -A2 "To install at the next" | grep "nid00001 .* drained"

    inside cairn sandbox stop nid00001
    sleep 1 # Slurm's times are whole seconds.
    inside cairn node reinstall nid00001 --no-power
    get nid00001 /boot/bios
    for step in begin "done"; do get_as_root nid00001 /install/$step -d ''; done
    report nid00001
    sleep 4
    [[ $(node_state nid00001) == drained* ]]
    inside cairn sandbox start nid00001
    eventually prints idle node_state nid00001

    echo wrong >password
    scontrol update nodename=nid00001 state=drain reason=fan
    run -1 inside cairn node reinstall nid00001
    has "ipmitool chassis bootdev pxe"
    equal "$(node_reason nid00001) $(field nid00001 boot)" "fan disk"
}

@test "reinstall goes by the inventory as it is after the wait, and Ctrl-C leaves no node armed" {
    start_head --nodes 2
    add_installer
    for n in 1 2; do machine nid0000$n 1$n --bmc 10.1.0.10$n; done
    touch password
    configure inventory "ipmi_user = admin"
    configure inventory "ipmi_password_file = $PWD/password"
    install -D -m 755 /dev/stdin bin/ipmitool <<<$'#!/bin/sh\necho "$4" >>called; sleep 2; exit 1'
    await_job "$(submit -N 2 --wrap 'until [ -e go ]; do sleep 0.1; done')" RUNNING
    background reinstall sh -c 'echo $$ >pid; PATH=$PWD/bin:$PATH exec cairn node reinstall "nid0000[1-2]"'
    eventually grep -q waiting reinstall.out
    inside cairn node set nid00001 --bmc 10.1.0.200
    inside cairn node remove nid00002
    touch go
    eventually test -s called
    inside sh -c 'kill $(cat pid)'
    eventually grep -q "nid00001: ipmitool" reinstall.out
    equal "$(cat called) $(field nid00001 boot)" "10.1.0.200 disk"
}

@test "the snippet agent brings Cairn and the keys into a new system, and a failure reaches the head" {
    start_head --nodes 1
    add_installer
    machine n1 11 --boot install --attr snippets=agent --attr cairn_archive=cairn.tgz
    make_addon key n1 600 /etc/cairn-test-key <<<secret
    mkdir -p archive/etc layers
    echo unpacked >archive/etc/cairn-test-archive
    tar -czf "$folder/files/cairn.tgz" -C archive etc
    start_server
    get n1 /boot/bios
    get n1 /kickstart | sed -n '/^# agent.xml/,/^%end/p' | scripts_of post >post.sh
    # The new system is this machine's, under layers that take every change.
    in_new_system() {
        on n1 unshare --mount env SYSTEMD_OFFLINE=1 PATH=/usr/bin:/bin sh -ec 'mount -t tmpfs none layers
            for top in etc var; do
                mkdir layers/$top layers/$top-work
                mount -t overlay -o "lowerdir=/$top,upperdir=layers/$top,workdir=layers/$top-work" new /$top
            done
            sh post.sh >&2; cat /etc/cairn-test-archive /etc/cairn-test-key; systemctl is-enabled cairn-report.timer'
    }
    equal "$(in_new_system | xargs)" "unpacked secret enabled"
    rm "$folder/files/cairn.tgz"
    run ! in_new_system
    equal "$(field n1 phase)" failed
}

@test "status shows why each node is out, and a hostile reason stays text in Chromium" {
    start_head --nodes 4
    for n in 1 2 3; do inside cairn node add nid0000$n --rack $((n / 3)) --rank $n; done
    reason=$'<script>document.title="owned"</script><img src=//10.1.0.1/x> \' onfocus=\'x \e[2J\nnid00003\tdown'
    scontrol update 'nodename=nid0000[1-2]' state=drain reason="$reason"
    start_server
    run -0 inside cairn status
    has $'4 nodes: 2 idle (.), 2 drained (D)\nrack 0    DD\nrack 1    .\nno rack   .\n'
    has 'drained  <script>document.title="owned"</script>'
    lacks $'\e'
    run -0 inside cairn status --json
    equal "$(jq -r '.nodes[].state' <<<"$output" | xargs)" "drained drained idle idle"

    for path in / /nodes/nid00001; do
        inside chromium --headless --no-sandbox --disable-gpu --user-data-dir="$PWD/browser" \
            --no-proxy-server --dump-dom "$server$path" >dom 2>/dev/null
        count() { xmllint --html --xpath "count($1)" dom 2>/dev/null; }
        equal "$(count '//script | //img | //*[@src or @onfocus] | //link[not(starts-with(@href, "data:"))]')" 0
        equal "$(count '//td[starts-with(., "<script>document.title=")]') $(count '//title[contains(., "owned")]')" "1 0"
        [[ $path != / ]] || equal "$(count '//section[h3="Rack 0"]//a[@class="drained"]')" 2
    done

    page /metrics | /usr/bin/python3 -c 'import sys
from prometheus_client.parser import text_string_to_metric_families as read
for family in read(sys.stdin.read()):
    for sample in family.samples:
        print(sample.name, *sample.labels.values(), int(sample.value))' >metrics
    grep -x 'cairn_nodes drained 2' metrics
    grep -x 'cairn_node_state nid00003 1 idle 1' metrics
    grep -x 'cairn_slurm_up 1' metrics

    need_other_user
    run -0 as_nobody cairn status
    has "Slurm's word alone"
    has "2 drained"
}

@test "the add-on monitoring sends syslog and Ganglia to the head, and lets it read SNMP" {
    command -v gmond || skip "this Debian has no Ganglia"
    start_head --nodes 1
    machine n1 11
    cat "$folder/hosts" >>"$CAIRN_SANDBOX/hosts"
    shipped=$CAIRN_PREFIX/share/cairn/monitoring
    mkdir -p store logs snmp
    inside cairn image addon pack "$shipped/addon"
    files=$shipped/addon/files/etc
    sed "s|/var/log/nodes|$PWD/logs|" "$shipped/head-rsyslog.conf" >head.conf
    printf 'module(load="imuxsock" SysSock.Name="%s/log")\ninclude(file="%s")\n' "$PWD" "$files/rsyslog.d/90-cairn.conf" >node.conf
    background head-rsyslog rsyslogd -n -iNONE -f "$PWD/head.conf"
    background head-gmond gmond -f -c "$shipped/head-gmond.conf"
    eventually inside sh -c 'ss -Hln | grep -c -e :514 -e :8649 | grep -qx 3'
    background rsyslog nsenter --net=n1.net rsyslogd -n -iNONE -f "$PWD/node.conf"
    sed "s|/usr/lib64/ganglia|$(echo /usr/lib/*/ganglia)|" "$files/ganglia/gmond.conf" >gmond.conf
    background gmond nsenter --net=n1.net gmond -f -c gmond.conf
    export SNMP_PERSISTENT_DIR=$PWD/snmp MIBS=
    background snmpd nsenter --net=n1.net snmpd -f -Lo -C -c "$files/snmp/snmpd.conf"
    eventually inside logger --socket-errors=on -u "$PWD/log" "hello from a node"
    eventually grep -q "hello from a node" logs/n1.cluster.log
    eventually inside bash -c 'grep -A200 "HOST NAME=\"n1" </dev/tcp/127.0.0.1/8649 | grep -q load_one'
    eventually inside snmpget -v2c -c public n1 1.3.6.1.2.1.1.3.0
    run -1 on n1 snmpget -v2c -c public -t 0.3 -r 0 n1 1.3.6.1.2.1.1.3.0
}
