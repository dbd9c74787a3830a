# SPDX-License-Identifier: GPL-2.0-or-later
noinst_LTLIBRARIES += src/placement/libplacement.la
src_placement_libplacement_la_SOURCES = \
	src/placement/arrangement.cpp src/placement/arrangement.hpp \
	src/placement/chooser.cpp src/placement/chooser.hpp \
	src/placement/compact.cpp \
	src/placement/curves.cpp src/placement/curves.hpp \
	src/placement/drawing.cpp src/placement/drawing.hpp \
	src/placement/geometry.cpp src/placement/geometry.hpp \
	src/placement/hosts.cpp src/placement/hosts.hpp \
	src/placement/layout.cpp src/placement/layout.hpp \
	src/placement/replay.cpp src/placement/replay.hpp \
	src/placement/settings.cpp src/placement/settings.hpp \
	src/placement/spans.cpp src/placement/spans.hpp \
	src/placement/survey.cpp src/placement/survey.hpp \
	src/placement/switches.cpp

PLACEMENT_LIBS = src/placement/libplacement.la src/libasil/libsdb.la src/common/liblua.la \
	$(CRAY_LIBS)

pkglibexec_PROGRAMS += cairn-topology
cairn_topology_SOURCES = src/cli/topology.cpp src/cli/topology_slurm.cpp src/cli/topology_slurm.hpp
cairn_topology_LDADD = src/cli/libcli.la src/common/libjson.la $(PLACEMENT_LIBS)

# Built only for testsuite/bench/placement.
EXTRA_PROGRAMS += placement-time
CLEANFILES += placement-time
placement_time_SOURCES = testsuite/bench/placement_time.cpp
placement_time_LDADD = $(PLACEMENT_LIBS)
