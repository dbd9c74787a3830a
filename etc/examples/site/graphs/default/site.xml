<!-- SPDX-License-Identifier: GPL-2.0-or-later -->
<graph>
<description>A roll to start from, for RHEL 9 or 10 and their rebuilds.</description>

<edge from="compute">
  <to>system</to>
  <to cond="not own_partitions">disk</to>
</edge>

<order head="system" tail="compute"/>
</graph>
