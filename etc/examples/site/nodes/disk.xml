<!-- SPDX-License-Identifier: GPL-2.0-or-later -->
<kickstart>
<description>Wipes every disk of the node.</description>

<main>
  <zerombr/>
  <clearpart>--all --initlabel</clearpart>
  <autopart>--type=plain --nohome</autopart>
</main>
</kickstart>
