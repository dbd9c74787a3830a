<!-- SPDX-License-Identifier: GPL-2.0-or-later -->
<kickstart>
<description>
Applies the node's add-ons, with its keys, and makes it report from its first boot on. Cairn must be
among the packages, or come from an earlier post section.
</description>

<post arg="--erroronfail">
set -e
cairn agent boot --no-sync --server '&cairn_server;'
systemctl enable cairn-report.service
</post>
</kickstart>
