#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
set -eu
prefix=/opt/cairn

cat >/etc/systemd/network/50-cluster.network <<'END'
[Match]
Type=ether

[Network]
DHCP=ipv4
LinkLocalAddressing=no
END
# One card with an address is enough.
mkdir -p /etc/systemd/system/systemd-networkd-wait-online.service.d
printf '[Service]\nExecStart=\nExecStart=/lib/systemd/systemd-networkd-wait-online --any\n' \
    >/etc/systemd/system/systemd-networkd-wait-online.service.d/any.conf

# The head, as DHCP names it, answers for host names.
cat >/etc/systemd/system/name-servers.service <<'END'
[Unit]
Description=resolv.conf from the DHCP lease
After=systemd-networkd-wait-online.service
Before=network-online.target

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh -c 'sed -n "s/^DNS=/nameserver /p; s/^DOMAINNAME=/search /p" /run/systemd/netif/leases/* >/etc/resolv.conf'

[Install]
WantedBy=network-online.target
END

echo NTP=cairn-head >>/etc/systemd/timesyncd.conf

echo 'SLURMD_OPTIONS="--conf-server cairn-head"' >/etc/default/slurmd
# Debian's unit asks for a slurm.conf, which a node that fetches its configuration has not.
# It tries again, since a new node is not in slurm.conf until it has passed its checks.
mkdir -p /etc/systemd/system/slurmd.service.d /etc/systemd/system/ssh.service.d
printf '[Unit]\nConditionPathExists=\n[Service]\nRestart=on-failure\nRestartSec=30\n' \
    >/etc/systemd/system/slurmd.service.d/configless.conf
# Host keys that last come from an add-on.
printf '[Service]\nExecStartPre=\nExecStartPre=/usr/bin/ssh-keygen -A\n' \
    >/etc/systemd/system/ssh.service.d/keys.conf

ln -s "$prefix"/lib/systemd/system/cairn-* /lib/systemd/system/
systemctl enable systemd-networkd name-servers cairn-boot cairn-report cairn-report.timer munge slurmd

# All of it lies in each node's memory. The add-on "monitoring" starts these, where it is used.
systemctl disable snmpd ganglia-monitor
rm -rf /boot/initrd.img* /usr/share/doc /usr/share/locale /usr/share/man \
    /lib/modules/*/kernel/drivers/media /lib/modules/*/kernel/drivers/gpu \
    /lib/modules/*/kernel/drivers/net/wireless /lib/modules/*/kernel/sound
