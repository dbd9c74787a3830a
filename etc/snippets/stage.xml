<!-- SPDX-License-Identifier: GPL-2.0-or-later -->
<kickstart>
<description>
Sets the variable cairn_stage, with which a post section that runs Cairn starts. Anaconda runs no
onerror section when such a one fails, so it tells the head itself.
</description>

<var name="cairn_stage" val="set -e; PATH=$PATH:&cairn_prefix;/bin"/>
<var name="cairn_stage" cond="cairn_server" val="set -e; PATH=$PATH:&cairn_prefix;/bin;
trap 'curl -sS --noproxy \* --local-port 665-1023 --max-time 30 -d . &cairn_server;/install/failed' ERR"/>
</kickstart>
