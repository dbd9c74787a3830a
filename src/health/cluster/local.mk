# SPDX-License-Identifier: GPL-2.0-or-later
src_health_libhealth_la_SOURCES += \
	src/health/cluster/cluster_checker.cpp src/health/cluster/config.hpp \
	src/health/cluster/cross_settings.cpp src/health/cluster/cross_settings.hpp \
	src/health/cluster/disk.cpp \
	src/health/cluster/files.cpp \
	src/health/cluster/leftovers.cpp \
	src/health/cluster/list.cpp \
	src/health/cluster/modules.hpp \
	src/health/cluster/xml.cpp src/health/cluster/xml.hpp

# Apart, since a node that checks only itself needs none of it.
noinst_LTLIBRARIES += src/health/libnodes.la
src_health_libnodes_la_SOURCES = \
	src/health/cluster/agent.cpp src/health/cluster/agent.hpp \
	src/health/cluster/blame.cpp src/health/cluster/blame.hpp \
	src/health/cluster/cross_checks.cpp src/health/cluster/cross_checks.hpp \
	src/health/cluster/launcher.cpp src/health/cluster/launcher.hpp \
	src/health/cluster/launcher_output.cpp src/health/cluster/launcher_output.hpp \
	src/health/cluster/majority.cpp src/health/cluster/majority.hpp \
	src/health/cluster/summary.cpp src/health/cluster/summary.hpp \
	src/health/cluster/survey.cpp src/health/cluster/survey.hpp

pkglibexec_PROGRAMS += check-nodes
check_nodes_SOURCES = src/cli/nodes_check.cpp src/cli/nodes_slurm.cpp src/cli/nodes_slurm.hpp
check_nodes_LDADD = src/health/libnodes.la $(CHECK_LIBS) -lslurm

# The source is installed too, for a site that has another MPI.
dist_pkgdata_DATA += src/health/cluster/mpi_probe.c
if MPI
nodist_pkglibexec_SCRIPTS = mpi-probe
CLEANFILES += mpi-probe
mpi-probe: $(srcdir)/src/health/cluster/mpi_probe.c Makefile
	$(AM_V_CC)$(MPICC) $(AM_CFLAGS) -O2 -o $@ $(srcdir)/src/health/cluster/mpi_probe.c
endif

dist_doc_DATA += doc/check-cluster.md

check_PROGRAMS += testsuite/unit/health_cluster_test
testsuite_unit_health_cluster_test_SOURCES = testsuite/unit/health/check_cluster_test.cpp \
	src/cli/nodes_slurm.cpp
testsuite_unit_health_cluster_test_LDADD = src/health/libnodes.la $(CHECK_LIBS) -lslurm $(TEST_LIBS)
