# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154  # bats and cluster.bash set the variables read here.
# A head node in a sandbox, with a private network. A machine on it is a network namespace with a
# name of its own, or QEMU.
load ../lib/cluster

server=http://10.1.0.1:8470

# start_head [OPTION...]: takes the options of `cairn sandbox run`.
start_head() {
    need_root
    start_cluster "$@"
    folder=$PWD/inventory
    inside sh -ec 'ip link add br0 type bridge forward_delay 0; ip link set br0 address 02:00:00:00:00:fe
        ip address add 10.1.0.1/24 dev br0; ip link set br0 up'
    cat >>"$CAIRN_SANDBOX/cairn.conf" <<END
[image]
store = $PWD/store
[inventory]
folder = $folder
network = 10.1.0.0/24
head = 10.1.0.1
dnsmasq_pid = $PWD/dnsmasq.pid
[serve]
listen = 10.1.0.1
munge_socket = $(munge_socket)
END
}

munge_socket() { sed -n 's/^AuthInfo=socket=\([^,]*\).*/\1/p' "$CAIRN_SANDBOX/slurm.conf"; }

# configure SECTION LINE: adds to the head's cairn.conf.
configure() { sed -i "/^\[$1\]/a $2" "$CAIRN_SANDBOX/cairn.conf"; }

# background NAME CMD...: runs until the sandbox ends, and writes to NAME.out.
background() { cairn sandbox exec -- "${@:2}" >"$1.out" 2>&1 3>&- & }

start_server() {
    # shellcheck disable=SC2016
    background serve sh -c 'echo $$ >serve.pid; exec cairn serve'
    eventually grep -q 'listening on' serve.out
}

start_dnsmasq() {
    inside cairn node generate >/dev/null
    background dnsmasq dnsmasq --keep-in-foreground --conf-file="$folder/dnsmasq.conf" \
        --pid-file="$PWD/dnsmasq.pid" --log-facility=- --no-resolv "$@"
    eventually grep -q dhcp-hosts dnsmasq.out
}

# plug MACHINE MAC [ADDRESS]
plug() {
    touch "$1.net"
    inside sh -ec "unshare --net=$1.net true
        ip link add to-$1 type veth peer name eth0 address $2 netns ./$1.net
        ip link set to-$1 master br0 up"
    on "$1" sh -ec "ip link set lo up; ip link set eth0 up; ${3:+ip address add $3/24 dev eth0}"
}

# on MACHINE CMD...
on() { inside nsenter --net="$1.net" unshare --uts "${@:2}"; }

# machine NAME N [OPTION...]: a node in the inventory that has 10.1.0.N.
machine() {
    local mac
    mac=$(printf 02:00:00:00:01:%02x "$2")
    inside cairn node add "$1" --mac "$mac" --ip "10.1.0.$2" "${@:3}" >/dev/null
    plug "$1" "$mac" "10.1.0.$2"
}

# get MACHINE PATH [OPTION...]: fails with 22 for an error of HTTP.
get() { on "$1" curl -sS --fail-with-body --noproxy '*' --path-as-is "${@:3}" "$server$2"; }

# get_as_root MACHINE PATH [OPTION...]: from a privileged port.
get_as_root() { get "$@" --local-port 665-1023; }

page() { inside curl -sS --fail --noproxy '*' "$server$1"; }

# field NODE KEY
field() { inside cairn node list "$1" --json | jq -r ".nodes[0].$2"; }

# add_installer: the example roll, and files where the installer's kernel and initrd would be.
add_installer() {
    local boot
    boot=$folder/files/dist/$(uname -m)/images/pxeboot
    inside cairn roll add --enable "$CAIRN_PREFIX/share/cairn/examples/site" >/dev/null
    install -D -m 644 /dev/stdin "$boot/vmlinuz" <<<kernel
    install -m 644 /dev/stdin "$boot/initrd.img" <<<initrd
}

# make_addon NAME TYPES MODE PATH: an add-on with one file, whose content is standard input.
make_addon() {
    install -D -m "$3" /dev/stdin "addon-$1/files$4"
    printf '[addon]\nformat = 1\nname = %s\ntypes = %s\nmode = keep\n' "$1" "$2" >"addon-$1/MANIFEST"
    mkdir -p store
    inside cairn image addon pack "addon-$1" >/dev/null
}
