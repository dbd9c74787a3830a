# SPDX-License-Identifier: GPL-2.0-or-later
completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = etc/completion/aprun etc/completion/cairn etc/completion/chos \
	etc/completion/nhc

dist_pkgdata_DATA += etc/cairn.conf.example etc/nhc.conf.example

policy_exampledir = $(pkgdatadir)/examples
dist_policy_example_DATA = etc/examples/sched-policy.lua

recipe_exampledir = $(pkgdatadir)/examples/compute
dist_recipe_example_DATA = etc/examples/compute/compute.recipe etc/examples/compute/setup.sh
recipe_filesdir = $(recipe_exampledir)/files/etc
dist_recipe_files_DATA = etc/examples/compute/files/etc/motd
addon_exampledir = $(pkgdatadir)/examples/scratch
dist_addon_example_DATA = etc/examples/scratch/MANIFEST etc/examples/scratch/post-install
addon_filesdir = $(addon_exampledir)/files/etc/profile.d
dist_addon_files_DATA = etc/examples/scratch/files/etc/profile.d/scratch.sh

# Not below libdir: systemd looks in lib, where libraries may lie in lib64.
unitdir = $(prefix)/lib/systemd/system
unit_DATA = etc/cairn-addons.service etc/cairn-boot.service etc/cairn-dnsmasq.service \
	etc/cairn-report.service etc/cairn-serve.service
dist_unit_DATA = etc/cairn-report.timer
EXTRA_DIST += $(unit_DATA:=.in)
CLEANFILES += $(unit_DATA)
$(unit_DATA): %: $(srcdir)/%.in Makefile
	$(AM_V_GEN)$(MKDIR_P) etc && sed 's|@bindir[@]|$(bindir)|' $< >$@.new && mv $@.new $@

snippetdir = $(pkgdatadir)/snippets
dist_snippet_DATA = etc/snippets/agent.xml etc/snippets/begin.xml etc/snippets/end.xml \
	etc/snippets/monitoring.xml etc/snippets/stage.xml etc/snippets/sync.xml
roll_nodesdir = $(pkgdatadir)/examples/site/nodes
dist_roll_nodes_DATA = etc/examples/site/nodes/compute.xml etc/examples/site/nodes/disk.xml \
	etc/examples/site/nodes/system.xml
roll_graphdir = $(pkgdatadir)/examples/site/graphs/default
dist_roll_graph_DATA = etc/examples/site/graphs/default/site.xml
netbootdir = $(pkgdatadir)/examples/netboot
dist_netboot_DATA = etc/examples/netboot/netboot.recipe etc/examples/netboot/setup.sh

monitoringdir = $(pkgdatadir)/monitoring
dist_monitoring_DATA = etc/monitoring/head-gmond.conf etc/monitoring/head-rsyslog.conf
monitoring_addondir = $(monitoringdir)/addon
dist_monitoring_addon_DATA = etc/monitoring/addon/MANIFEST etc/monitoring/addon/post-install
monitoring_gmonddir = $(monitoring_addondir)/files/etc/ganglia
dist_monitoring_gmond_DATA = etc/monitoring/addon/files/etc/ganglia/gmond.conf
monitoring_rsyslogdir = $(monitoring_addondir)/files/etc/rsyslog.d
dist_monitoring_rsyslog_DATA = etc/monitoring/addon/files/etc/rsyslog.d/90-cairn.conf
monitoring_snmpdir = $(monitoring_addondir)/files/etc/snmp
dist_monitoring_snmp_DATA = etc/monitoring/addon/files/etc/snmp/snmpd.conf

include etc/init/local.mk
