# SPDX-License-Identifier: GPL-2.0-or-later
noinst_LTLIBRARIES += src/chos/libchos.la
src_chos_libchos_la_SOURCES = \
	src/chos/choice.cpp src/chos/choice.hpp \
	src/chos/environments.cpp src/chos/environments.hpp \
	src/chos/job_notes.cpp src/chos/job_notes.hpp \
	src/chos/login.cpp src/chos/login.hpp \
	src/chos/login_options.hpp \
	src/chos/paths.h \
	src/chos/site.cpp src/chos/site.hpp \
	src/chos/trial.cpp src/chos/trial.hpp \
	src/chos/user_file.cpp src/chos/user_file.hpp
src_chos_libchos_la_LIBADD = src/image/liblocation.la

# Apart, so that slurmctld's plugins hold no code that mounts.
noinst_LTLIBRARIES += src/chos/libroot.la
src_chos_libroot_la_SOURCES = \
	src/chos/accounts.cpp src/chos/accounts.hpp \
	src/chos/enter.cpp src/chos/enter.hpp \
	src/chos/host_access.cpp src/chos/host_access.hpp \
	src/chos/host_files.cpp src/chos/host_files.hpp \
	src/chos/layout.cpp src/chos/layout.hpp \
	src/chos/mounts.cpp src/chos/mounts.hpp \
	src/chos/new_root.cpp src/chos/new_root.hpp \
	src/chos/squashfs.cpp src/chos/squashfs.hpp
CHOS_LIBS = src/chos/libroot.la src/chos/libchos.la src/common/libcommon.la

pkglibexec_PROGRAMS += chos-launcher chos-gate
chos_launcher_SOURCES = src/chos/launcher.c
chos_launcher_LDFLAGS = -all-static -Wl,--gc-sections
chos_gate_SOURCES = src/chos/gate.c
chos_gate_LDFLAGS = -all-static -Wl,--gc-sections
src/chos/gate.$(OBJEXT): src/installation_paths.h

# Whoever owns a folder above the gate could replace the program that it starts.
install-exec-hook:
	@gate='$(DESTDIR)$(pkglibexecdir)/chos-gate'; place=$$gate; \
	while test -z '$(DESTDIR)' && test "$$place" != / && test "$$(stat -Lc %u "$$place")" = 0; do \
	    place=$$(dirname "$$place"); \
	done; \
	if test "$$(id -u)" = 0 && { test -n '$(DESTDIR)' || test "$$place" = /; }; then \
	    echo " chmod 4755 $$gate"; chmod 4755 "$$gate"; \
	else \
	    echo "$$gate is not made set-uid, as $$place is not root's: chos will work for root alone"; \
	fi
