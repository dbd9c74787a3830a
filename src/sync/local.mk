# SPDX-License-Identifier: GPL-2.0-or-later
noinst_LTLIBRARIES += src/sync/libsync.la
src_sync_libsync_la_SOURCES = \
	src/sync/baseline.cpp src/sync/baseline.hpp \
	src/sync/config/desired.cpp src/sync/config/desired.hpp \
	src/sync/config/git.cpp src/sync/config/git.hpp \
	src/sync/config/init.cpp src/sync/config/init.hpp \
	src/sync/config/losf_ini.cpp src/sync/config/losf_ini.hpp \
	src/sync/config/machines.cpp src/sync/config/machines.hpp \
	src/sync/config/package_lists.cpp src/sync/config/package_lists.hpp \
	src/sync/config/package_settings.cpp \
	src/sync/config/path_rules.cpp src/sync/config/path_rules.hpp \
	src/sync/config/references.cpp src/sync/config/references.hpp \
	src/sync/config/sections.cpp src/sync/config/sections.hpp \
	src/sync/config/variables.cpp src/sync/config/variables.hpp \
	src/sync/edits.cpp src/sync/edits.hpp \
	src/sync/files/accounts.cpp src/sync/files/accounts.hpp \
	src/sync/files/block.cpp src/sync/files/block.hpp \
	src/sync/files/folders.cpp src/sync/files/folders.hpp \
	src/sync/files/item.cpp src/sync/files/item.hpp \
	src/sync/files/plan.cpp src/sync/files/plan.hpp \
	src/sync/files/tree.cpp src/sync/files/tree.hpp \
	src/sync/history.cpp src/sync/history.hpp \
	src/sync/journal.cpp src/sync/journal.hpp \
	src/sync/lines.cpp src/sync/lines.hpp \
	src/sync/packages/apt.cpp \
	src/sync/packages/simulation.cpp src/sync/packages/simulation.hpp \
	src/sync/packages/grub.cpp src/sync/packages/grub.hpp \
	src/sync/packages/kernel.cpp src/sync/packages/kernel.hpp \
	src/sync/packages/manager.cpp src/sync/packages/manager.hpp \
	src/sync/packages/packages.cpp src/sync/packages/packages.hpp \
	src/sync/packages/rpm.cpp \
	src/sync/packages/sources.cpp src/sync/packages/sources.hpp \
	src/sync/render.cpp src/sync/render.hpp \
	src/sync/report.cpp src/sync/report.hpp \
	src/sync/request.cpp src/sync/request.hpp \
	src/sync/run.cpp src/sync/run.hpp \
	src/sync/services.cpp src/sync/services.hpp \
	src/sync/target.cpp src/sync/target.hpp \
	src/sync/undo.cpp
src_sync_libsync_la_LIBADD = $(PCRE_LIBS)
SYNC_LIBS = src/sync/libsync.la src/common/libjson.la src/common/libcommon.la

pkglibexec_PROGRAMS += cairn-sync sync-nodes sync-fetch sync-guard
cairn_sync_SOURCES = \
	src/cli/sync.cpp \
	src/cli/sync_options.cpp src/cli/sync_options.hpp \
	src/cli/sync_slurm.cpp src/cli/sync_slurm.hpp \
	$(QUICK_START_SOURCES)
cairn_sync_LDFLAGS = $(QUICK_START_LINK)
cairn_sync_LDADD = src/cli/libcli.la src/health/libhealth.la $(SYNC_LIBS)
sync_nodes_SOURCES = src/cli/sync_nodes.cpp src/cli/sync_options.cpp src/cli/nodes_slurm.cpp
sync_nodes_LDADD = src/sync/libsync.la src/health/libnodes.la $(CHECK_LIBS) -lslurm
sync_fetch_SOURCES = src/cli/sync_fetch.cpp
sync_fetch_LDADD = src/cli/libcli.la src/common/libcommon.la $(CURL_LIBS) $(CRYPTO_LIBS)
sync_guard_SOURCES = src/cli/sync_guard.cpp
sync_guard_LDADD = src/cli/libcli.la src/common/libcommon.la

if LIBRPM
pkglibexec_PROGRAMS += sync-rpm
sync_rpm_SOURCES = src/cli/sync_rpm.cpp
sync_rpm_LDADD = src/cli/libcli.la $(SYNC_LIBS) $(RPM_LIBS)
endif
