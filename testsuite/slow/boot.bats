#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154  # provision.bash has variables.
# Machines in QEMU, on the sandbox's private network. They boot a real Debian, which is built from the
# example recipe and this machine's mirror.
load ../lib/provision

setup_file() {
    need_root
    export built=${CAIRN_TEST_STORE:-$BATS_FILE_TMPDIR/store}
    [[ ! -e $built ]] || return 0
    cd "$BATS_FILE_TMPDIR" || return
    for file in "$CAIRN_PREFIX"/share/cairn/examples/netboot/*; do
        sed "s|/opt/cairn|$CAIRN_PREFIX|" "$file" >"${file##*/}"
    done
    # shellcheck source=../../contribs/setup.sh
    printf '[repository]\nurl = %s\n' "$(source "$top/contribs/setup.sh" && debian_mirror)" >>netboot.recipe
    cairn image --store "$built" build netboot.recipe --work-dir "$BATS_FILE_TMPDIR"
}

# switch_on MACHINE MAC bios|uefi [OPTION...]: its console is MACHINE.out.
switch_on() {
    local firmware=() card=virtio-net-pci,netdev=net,mac=$2,bootindex=1
    if [[ $3 == uefi ]]; then
        # Without QEMU's own iPXE, the firmware fetches the one that dnsmasq names.
        firmware=(-bios /usr/share/ovmf/OVMF.fd)
        card+=,romfile=
    fi
    inside sh -ec "ip tuntap add tap-$1 mode tap; ip link set tap-$1 master br0 up"
    background "$1" qemu-system-x86_64 -accel tcg -smp 2 -m 3072 -nographic "${firmware[@]}" \
        -device virtio-rng-pci -netdev "tap,id=net,ifname=tap-$1,script=no,downscript=no" -device "$card" "${@:4}"
}

# What a site would write once: keys and settings as an add-on, and a configuration for sync.
make_site() {
    local files=addon-site/files box=$CAIRN_SANDBOX
    mkdir -p $files/{etc/slurm,admin/const_files/Bar/compute} store
    install -D -m 400 "$box/munge.key" $files/etc/munge/munge.key
    printf '[check]\nconfig = /etc/nhc.conf\n[sync]\nconfig_dir = /admin\n' >$files/etc/slurm/cairn.conf
    echo '* || check_file_contents /etc/motd Synced' >$files/etc/nhc.conf
    printf '[Cluster-Names]\nclusters = Bar\n[Bar]\ndomainname = *\ncompute = compute\n' >$files/admin/config.machines
    printf '[ConfigFiles]\n/etc/motd = yes\n' >$files/admin/config.Bar
    echo Synced >$files/admin/const_files/Bar/compute/motd
    printf '[addon]\nformat = 1\nname = site\ntypes = compute\nmode = keep\n[file]\npath = %s\nowner = munge:munge\n' \
        /etc/munge/munge.key >addon-site/MANIFEST
    # The sandbox's slurm.conf names places in its own folder.
    cat >addon-site/post-install <<END
mkdir -p $box/spool $box/log $(dirname "$(munge_socket)")
ln -s /run/munge/munge.socket.2 $(munge_socket)
echo 10.1.0.1 login >>/etc/hosts
sed -i 's/cairn-head/&:$(sed -n 's/^SlurmctldPort=//p' "$box/slurm.conf")/' /etc/default/slurmd
END
    inside cairn image addon pack addon-site
    inside cairn image addon pack "$CAIRN_PREFIX/share/cairn/monitoring/addon"
}

from_nothing_to_a_job() {
    echo '* || check_file_test -d /' >nhc.conf
    start_head --nodes 1 --check-config nhc.conf --slurm-conf SlurmctldHost=login \
        --slurm-conf SlurmctldParameters=enable_configless
    cp -al "$built" store
    configure serve "compression = zstd"
    configure inventory "slurm_nodes = $CAIRN_SANDBOX/nodes.conf"
    configure inventory "on_slurm_change = cairn sandbox stop slurmctld; cairn sandbox start slurmctld"
    make_site
    inside cairn node attr image=netboot 'kernel_args=console=ttyS0 systemd.journald.forward_to_console=1'
    echo "Include nodes.conf" >>"$CAIRN_SANDBOX/slurm.conf"
    start_dnsmasq
    start_server
    background discover cairn node discover --count 1
    eventually grep -q listening discover.out

    switch_on pc 52:54:00:00:00:01 "$1"
    patience=200 eventually grep -q "compute-0-0 52:54:00:00:00:01 10.1.0.254 image" discover.out
    cairn sandbox exec -- cairn node watch compute-0-0 --timeout 15m >watch.out
    grep "with the add-ons: site monitoring" watch.out
    grep /etc/motd watch.out
    patience=200 eventually prints idle node_state compute-0-0
    equal "$(field compute-0-0 health) $(field compute-0-0 drift) $(field compute-0-0 hardware.threads)" "healthy 0 2"

    run -0 srun -w compute-0-0 --chdir / sh -c 'hostname; cat /etc/motd; systemctl start ssh
        systemctl is-active ssh snmpd ganglia-monitor cairn-report.timer
        getent hosts cairn-head; [ -d /sys/firmware/efi ] && echo uefi || echo bios'
    equal "$(xargs <<<"$output")" "compute-0-0 Synced active active active active 10.1.0.1 cairn-head.cluster $1"
    # The prolog found the node's cairn.conf, though slurm.conf came from the head.
    srun -w compute-0-0 --chdir / sh -c 'echo edited >/etc/motd'
    equal "$(srun -w compute-0-0 --chdir / cat /etc/motd)" Synced
    inside cairn status | grep '2 nodes: '
}

@test "an empty BIOS machine is discovered, boots an image, and runs a job" {
    from_nothing_to_a_job bios
}

@test "so does an empty UEFI machine" {
    from_nothing_to_a_job uefi
}

@test "a machine loads the installer, and from its second boot on goes to its disk" {
    start_head --nodes 1
    add_installer
    boot=$folder/files/dist/x86_64/images/pxeboot
    cairn image --store "$built" checkout netboot debian
    cat debian/boot/vmlinuz-* >"$boot/vmlinuz"
    # In Anaconda's place: fetch the kickstart, run its first and its last section, and reboot.
    mkdir -p installer/{bin,proc,dev,tmp}
    (cd debian && find lib/modules/ -name 'virtio*.ko' -o -name '*failover.ko' -o -name modules.dep |
        cpio --quiet -pd ../installer)
    cp /bin/{busybox,bash} /usr/bin/curl installer/bin
    ldd /bin/bash /usr/bin/curl | grep -o '/lib[^ ]*' | sort -u | cpio --quiet -pdL installer
    cp "$top/testsuite/lib/kickstart.bash" installer
    cat >installer/init <<'END'
#!/bin/bash
export PATH=/bin
/bin/busybox --install -s /bin; mount -t proc proc /proc; mount -t devtmpfs dev /dev
modprobe virtio_pci; modprobe virtio_net; ip link set eth0 up; ip address add 10.1.0.11/24 dev eth0
. /kickstart.bash
curl -sS "$(sed 's/.*inst.ks=\([^ ]*\).*/\1/' /proc/cmdline)" >ks
scripts_of pre <ks >pre && bash pre && echo "installing in a real machine" >/tmp/anaconda.log
tac ks | sed '/^%post/q' | tac | scripts_of post >post && bash post
reboot -f
END
    chmod +x installer/init
    (cd installer && find . | cpio --quiet -o -H newc) >"$boot/initrd.img"
    # A boot sector that prints "@" on the serial port for ever: mov dx,3f8h; mov al,'@'; out dx,al; hlt; jmp.
    { printf '\xba\xf8\x03\xb0\x40\xee\xf4\xeb\xfc' && head -c 501 /dev/zero && printf '\x55\xaa'; } >disk
    truncate -s 1M disk
    inside cairn node add n1 --mac 52:54:00:00:00:01 --ip 10.1.0.11 --boot install --attr kernel_args=console=ttyS0
    inside cairn node add n2 --mac 52:54:00:00:00:02
    start_dnsmasq
    start_server

    switch_on pc 52:54:00:00:00:01 bios -drive file=disk,format=raw
    cairn sandbox exec -- cairn node watch n1 --timeout 5m >watch.out
    grep "installing in a real machine" watch.out
    patience=200 eventually grep -q @@@@ pc.out
    grep -a "Cairn: booting from the disk" pc.out
    equal "$(grep -c 'n1: boots the installer' serve.out)" 1

    # UEFI goes on to its next entry, which here is the same card over IPv6.
    switch_on efi 52:54:00:00:00:02 uefi
    patience=200 eventually grep -qa 'Start PXE over IPv6' efi.out
    grep -a "Cairn: booting from the disk" efi.out
}
