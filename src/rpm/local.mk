# SPDX-License-Identifier: GPL-2.0-or-later
noinst_LTLIBRARIES += src/rpm/libmatrix.la
src_rpm_libmatrix_la_SOURCES = src/rpm/matrix.cpp src/rpm/matrix.hpp src/rpm/table.cpp src/rpm/table.hpp

pkglibexec_PROGRAMS += cairn-rpm
cairn_rpm_SOURCES = src/cli/rpm.cpp
cairn_rpm_LDADD = src/cli/libcli.la src/rpm/libmatrix.la src/common/libjson.la src/common/libcommon.la
