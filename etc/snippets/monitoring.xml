<!-- SPDX-License-Identifier: GPL-2.0-or-later -->
<kickstart>
<description>The packages that the add-on "monitoring" configures. Ganglia comes from EPEL.</description>

<package>rsyslog</package>
<package>net-snmp</package>
<package>ganglia-gmond</package>
</kickstart>
