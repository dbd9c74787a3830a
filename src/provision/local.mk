# SPDX-License-Identifier: GPL-2.0-or-later
noinst_LTLIBRARIES += src/provision/libprovision.la
src_provision_libprovision_la_SOURCES = \
	src/provision/agent/agent.cpp src/provision/agent/agent.hpp \
	src/provision/agent/head.cpp src/provision/agent/head.hpp \
	src/provision/install_log.cpp src/provision/install_log.hpp \
	src/provision/kickstart/blanks.hpp \
	src/provision/kickstart/condition.cpp src/provision/kickstart/condition.hpp \
	src/provision/kickstart/directives.cpp src/provision/kickstart/directives.hpp \
	src/provision/kickstart/expander.cpp src/provision/kickstart/expander.hpp \
	src/provision/kickstart/forms.cpp src/provision/kickstart/forms.hpp \
	src/provision/kickstart/graph.cpp src/provision/kickstart/graph.hpp \
	src/provision/kickstart/kickstart.cpp src/provision/kickstart/kickstart.hpp \
	src/provision/kickstart/rolls.cpp src/provision/kickstart/rolls.hpp \
	src/provision/kickstart/script.cpp src/provision/kickstart/script.hpp \
	src/provision/kickstart/xml.cpp src/provision/kickstart/xml.hpp \
	src/provision/power.cpp src/provision/power.hpp \
	src/provision/reinstall.cpp src/provision/reinstall.hpp \
	src/provision/roll_shelf.cpp src/provision/roll_shelf.hpp \
	src/provision/server/boot_images.cpp src/provision/server/boot_images.hpp \
	src/provision/server/boot_script.cpp src/provision/server/boot_script.hpp \
	src/provision/server/http.cpp src/provision/server/http.hpp \
	src/provision/server/keeper.cpp src/provision/server/keeper.hpp \
	src/provision/server/lane.hpp \
	src/provision/server/node_routes.cpp src/provision/server/node_routes.hpp \
	src/provision/server/served_tree.cpp src/provision/server/served_tree.hpp \
	src/provision/server/service.cpp src/provision/server/service.hpp \
	src/provision/server/settings.cpp src/provision/server/settings.hpp \
	src/provision/slurm.cpp src/provision/slurm.hpp \
	src/provision/status/metrics.cpp src/provision/status/metrics.hpp \
	src/provision/status/page.cpp src/provision/status/page.hpp \
	src/provision/status/snapshot.cpp src/provision/status/snapshot.hpp \
	src/provision/tree_swap.hpp
src_provision_libprovision_la_LIBADD = $(XML_LIBS) $(MICROHTTPD_LIBS) $(CURL_LIBS)

# A program loads only those of the shared libraries that it calls.
PROVISION_LIBS = src/provision/libprovision.la src/inventory/libinventory.la \
	src/image/sources/libsources.la src/common/libcredential.la src/common/libjson.la $(IMAGE_LIBS)
HOST_LIST_LIBS = src/health/libnodes.la $(CHECK_LIBS) -lslurm

pkglibexec_PROGRAMS += cairn-agent cairn-exec cairn-kickstart cairn-node cairn-roll cairn-serve \
	cairn-status slurm-nodes
cairn_agent_SOURCES = src/cli/agent.cpp
cairn_agent_LDADD = src/cli/libcli.la $(PROVISION_LIBS)
cairn_exec_SOURCES = src/cli/exec.cpp src/cli/node_selection.cpp src/cli/nodes_slurm.cpp
cairn_exec_LDADD = src/inventory/libinventory.la $(HOST_LIST_LIBS)
cairn_kickstart_SOURCES = src/cli/kickstart.cpp
cairn_kickstart_LDADD = src/cli/libcli.la $(PROVISION_LIBS)
cairn_node_SOURCES = \
	src/cli/node.cpp \
	src/cli/node_boot.cpp \
	src/cli/node_context.hpp \
	src/cli/node_edit.cpp \
	src/cli/node_selection.cpp src/cli/node_selection.hpp \
	src/cli/nodes_slurm.cpp
cairn_node_LDADD = $(PROVISION_LIBS) $(HOST_LIST_LIBS)
cairn_roll_SOURCES = src/cli/roll.cpp
cairn_roll_LDADD = src/cli/libcli.la $(PROVISION_LIBS)
cairn_serve_SOURCES = src/cli/serve.cpp src/cli/nodes_slurm.cpp
cairn_serve_LDADD = $(PROVISION_LIBS) $(HOST_LIST_LIBS)
cairn_status_SOURCES = src/cli/status.cpp src/cli/node_selection.cpp src/cli/nodes_slurm.cpp
cairn_status_LDADD = $(PROVISION_LIBS) $(HOST_LIST_LIBS)
slurm_nodes_SOURCES = src/cli/slurm_nodes.cpp
slurm_nodes_LDADD = $(CHECK_LIBS)

if LIBRPM
pkglibexec_PROGRAMS += cairn-dist
cairn_dist_SOURCES = src/cli/dist.cpp src/provision/comps.hpp \
	src/provision/distribution.cpp src/provision/distribution.hpp
cairn_dist_LDADD = src/cli/libcli.la $(PROVISION_LIBS) $(RPM_LIBS)
endif

EXTRA_PROGRAMS += boot-storm
CLEANFILES += boot-storm
boot_storm_SOURCES = testsuite/bench/boot_storm.cpp
boot_storm_LDADD = src/common/libcommon.la
