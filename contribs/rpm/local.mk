# SPDX-License-Identifier: GPL-2.0-or-later
rpmschemedir = $(pkgdatadir)/rpm
dist_rpmscheme_DATA = \
	contribs/rpm/build.sh contribs/rpm/scheme.lua contribs/rpm/toolchains.conf \
	contribs/rpm/compiler-load.inc contribs/rpm/mpi-load.inc \
	contribs/rpm/site-compiler.spec contribs/rpm/site-mpi.spec \
	contribs/rpm/example-core.spec contribs/rpm/example-compiler.spec contribs/rpm/example-mpi.spec

# These hold the installed paths, so that a link or a copy among a site's specs works.
rpmscheme_DATA = \
	contribs/rpm/macros.cairn contribs/rpm/compiler-defines.inc contribs/rpm/mpi-defines.inc
RPM_TEMPLATES = \
	contribs/rpm/macros.cairn.in contribs/rpm/compiler-defines.inc.in contribs/rpm/mpi-defines.inc.in
EXTRA_DIST += $(RPM_TEMPLATES)
CLEANFILES += $(rpmscheme_DATA)
$(rpmscheme_DATA): $(RPM_TEMPLATES) Makefile
	$(AM_V_GEN)$(MKDIR_P) contribs/rpm && \
	    sed -e 's|@pkgdatadir[@]|$(pkgdatadir)|' -e 's|@pkglibexecdir[@]|$(pkglibexecdir)|' \
	    $(srcdir)/$@.in >$@.new && mv $@.new $@

dist_doc_DATA += doc/rpm.md
dist_man_MANS += doc/man/cairn-rpm.1
