<!-- SPDX-License-Identifier: GPL-2.0-or-later -->
<kickstart>
<description>A node that runs jobs.</description>

<package>munge</package>
<package>slurm-slurmd</package>

<post>
<file name="/etc/sysconfig/slurmd">
SLURMD_OPTIONS="--conf-server &Kickstart_PrivateAddress;"
</file>
systemctl enable munge slurmd
</post>
</kickstart>
