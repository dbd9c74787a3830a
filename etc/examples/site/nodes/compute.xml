<!-- SPDX-License-Identifier: GPL-2.0-or-later -->
<kickstart>
<description>A node that runs jobs.</description>

<package>munge</package>
<package>slurm-slurmd</package>

<post>
<file name="/etc/sysconfig/slurmd">
SLURMD_OPTIONS="--conf-server &Kickstart_PrivateAddress;"
</file>
<file name="/etc/systemd/system/slurmd.service.d/retry.conf">
# A new node is not in slurm.conf until it has passed its checks.
[Service]
Restart=on-failure
RestartSec=30
</file>
systemctl enable munge slurmd
</post>
</kickstart>
