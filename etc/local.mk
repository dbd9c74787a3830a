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
unit_DATA = etc/cairn-addons.service
EXTRA_DIST += etc/cairn-addons.service.in
CLEANFILES += etc/cairn-addons.service
etc/cairn-addons.service: $(srcdir)/etc/cairn-addons.service.in Makefile
	$(AM_V_GEN)$(MKDIR_P) etc && \
	    sed 's|@bindir[@]|$(bindir)|' $(srcdir)/etc/cairn-addons.service.in >$@.new && mv $@.new $@

include etc/init/local.mk
