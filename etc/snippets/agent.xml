<!-- SPDX-License-Identifier: GPL-2.0-or-later -->
<kickstart>
<description>
Applies the node's add-ons, with its keys, and makes it report from its first boot on. Cairn comes
from a package, or from the served tar file that the attribute cairn_archive names.
</description>
<snippet name="stage"/>

<pre cond="cairn_archive" arg="--erroronfail">
<var name="cairn_stage"/>
curl -sS --fail --noproxy '*' --head '&cairn_server;/files/&cairn_archive;'
</pre>

<post cond="cairn_archive" arg="--erroronfail">
<var name="cairn_stage"/>
set -o pipefail
curl -sS --fail --noproxy '*' '&cairn_server;/files/&cairn_archive;' |
    tar -xzf - -C / --no-overwrite-dir --keep-directory-symlink
</post>

<post arg="--erroronfail">
<var name="cairn_stage"/>
cairn agent boot --no-sync --server '&cairn_server;'
systemctl enable '&cairn_prefix;'/lib/systemd/system/cairn-report.{service,timer}
</post>
</kickstart>
