<!-- SPDX-License-Identifier: GPL-2.0-or-later -->
<kickstart>
<description>The least that an installation without questions needs.</description>

<main>
  <text/>
  <url>--url &cairn_server;/files/&distribution;/&arch;</url>
  <lang>en_US.UTF-8</lang>
  <keyboard>--vckeymap=us</keyboard>
  <timezone>Etc/UTC --utc</timezone>
  <timesource>--ntp-server=&Kickstart_PrivateNTPHost;</timesource>
  <network>--bootproto=dhcp --device=bootif --hostname=&hostname;</network>
  <rootpw>--lock</rootpw>
  <sshkey cond="root_key">--username=root "&root_key;"</sshkey>
  <firewall>--disabled</firewall>
  <reboot/>
</main>

<package type="meta">core</package>
<package>nfs-utils</package>
</kickstart>
