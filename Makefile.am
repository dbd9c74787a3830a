# SPDX-License-Identifier: GPL-2.0-or-later
# One Makefile for the whole tree. Each folder's local.mk adds to the variables declared here.
ACLOCAL_AMFLAGS = -I m4

WARNINGS = -Wall -Wextra -Wshadow -Wformat=2 -Wno-missing-field-initializers $(WERROR)
AM_CPPFLAGS = -I$(srcdir)/src -I$(srcdir)/contribs -I$(builddir)/src $(LIBRARY_CPPFLAGS)
AM_CXXFLAGS = -std=c++20 $(WARNINGS) $(CXX_WARNINGS) -pthread -fPIC -fno-semantic-interposition \
	-ffunction-sections $(PRECOMPILED)
AM_CFLAGS = -std=c11 $(WARNINGS)
AM_LDFLAGS = -pthread -Wl,--as-needed -Wl,--gc-sections

plugindir = $(pkglibdir)

bin_PROGRAMS =
pkglibexec_PROGRAMS =
dist_pkglibexec_SCRIPTS =
lib_LTLIBRARIES =
plugin_LTLIBRARIES =
noinst_LTLIBRARIES =
include_HEADERS =
pkgconfig_DATA =
dist_man_MANS =
dist_doc_DATA =
dist_pkgdata_DATA =
check_PROGRAMS =
EXTRA_PROGRAMS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = .ci/run .clang-format .clang-tidy .shellcheckrc CONTRIBUTING.md README.md \
	cairn.spec debian

# Only for compiling, and not for static_fmt.cpp, which includes fmt in a way of its own.
PRECOMPILED = $(if $(filter-out %/static_fmt.cpp,$(filter %.cpp,$<)),-include precompiled.hpp)
BUILT_SOURCES += precompiled.hpp.gch
CLEANFILES += precompiled.hpp.gch
EXTRA_DIST += src/precompiled.hpp
precompiled.hpp.gch: src/precompiled.hpp Makefile
	$(AM_V_GEN)$(CXXCOMPILE) -x c++-header -c -o $@ $(srcdir)/src/precompiled.hpp

# A Slurm or SPANK plugin exports only what Slurm looks up. No -z now: see src/plugins/slurm.
PLUGIN_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -shared -Wl,-z,lazy \
	-Wl,--version-script=$(srcdir)/src/plugins/exports.map
TEST_LIBS = $(GTEST_LIBS) -lrapidcheck

include src/common/local.mk
include src/libasil/local.mk
include src/health/local.mk
include src/image/local.mk
include src/image/sources/local.mk
include src/chos/local.mk
include src/modules/usage/local.mk
include src/modules/job/local.mk
include src/modules/local.mk
include src/schedule/local.mk
include src/schedule/replay/local.mk
include src/cray/local.mk
include src/placement/local.mk
include src/admission/local.mk
include src/sandbox/local.mk
include src/layout/local.mk
include src/aprun/local.mk
include src/rpm/local.mk
include src/sync/local.mk
include src/inventory/local.mk
include src/provision/local.mk
include src/setup/local.mk
include src/cli/local.mk
include src/plugins/local.mk
include contribs/local.mk
include contribs/alps-emulator/local.mk
include contribs/rpm/local.mk
include etc/local.mk
include doc/local.mk
include testsuite/local.mk

AM_DISTCHECK_CONFIGURE_FLAGS = --with-slurm-plugin-dir='$(SLURM_PLUGIN_DIR)'
if SLURM_SOURCE
AM_DISTCHECK_CONFIGURE_FLAGS += --with-slurm-source='$(SLURM_SOURCE)'
endif
