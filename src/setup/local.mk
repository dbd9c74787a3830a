# SPDX-License-Identifier: GPL-2.0-or-later
noinst_LTLIBRARIES += src/setup/libsetup.la
src_setup_libsetup_la_SOURCES = \
	src/setup/calls.cpp src/setup/calls.hpp \
	src/setup/doctor.cpp src/setup/doctor.hpp \
	src/setup/edits.cpp src/setup/edits.hpp \
	src/setup/lines.cpp src/setup/lines.hpp \
	src/setup/parts.cpp src/setup/parts.hpp \
	src/setup/removal.cpp src/setup/removal.hpp \
	src/setup/site.cpp src/setup/site.hpp \
	src/setup/watch.cpp src/setup/watch.hpp

pkglibexec_PROGRAMS += cairn-doctor cairn-setup
cairn_doctor_SOURCES = src/cli/doctor.cpp
cairn_doctor_LDADD = src/cli/libcli.la src/setup/libsetup.la src/schedule/libschedule.la \
	src/placement/libplacement.la src/image/liblocation.la \
	src/modules/usage/libusage.la src/common/liblua.la src/common/libjson.la src/common/libcommon.la
cairn_setup_SOURCES = src/cli/setup.cpp
cairn_setup_LDADD = src/cli/libcli.la src/setup/libsetup.la src/common/libjson.la \
	src/common/libcommon.la
