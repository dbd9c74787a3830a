# SPDX-License-Identifier: GPL-2.0-or-later
if SLURM_SOURCE
SLURM_CPPFLAGS = -isystem $(SLURM_SOURCE) -iquote $(srcdir)/src/plugins/slurm
plugin_LTLIBRARIES += select_cray.la cairn_alps.la topology_cairn.la job_submit_cairn.la
plugin_LTLIBRARIES += select_cairn.la select_cairn_cons_tres.la cairn_placement.la
endif

HANDOVER = src/plugins/slurm/handover.cpp src/plugins/slurm/handover.hpp

select_cray_la_SOURCES = \
	src/plugins/slurm/inner_plugin.hpp src/plugins/slurm/versions.hpp \
	src/plugins/slurm/config.h src/plugins/slurm/select_cray.cpp src/plugins/slurm/slurm.hpp
select_cray_la_CPPFLAGS = $(AM_CPPFLAGS) $(SLURM_CPPFLAGS)
select_cray_la_LDFLAGS = $(PLUGIN_LDFLAGS)

cairn_alps_la_SOURCES = $(HANDOVER) \
	src/plugins/slurm/alps_controller.cpp src/plugins/slurm/alps_hooks.hpp \
	src/plugins/slurm/alps_jobs.cpp src/plugins/slurm/alps_jobs.hpp
cairn_alps_la_CPPFLAGS = $(AM_CPPFLAGS) $(SLURM_CPPFLAGS)
cairn_alps_la_LDFLAGS = $(PLUGIN_LDFLAGS)
cairn_alps_la_LIBADD = src/admission/libadmission.la src/chos/libchos.la $(CRAY_LIBS)

topology_cairn_la_SOURCES = src/plugins/slurm/topology_cairn.cpp
topology_cairn_la_CPPFLAGS = $(AM_CPPFLAGS) $(SLURM_CPPFLAGS)
topology_cairn_la_LDFLAGS = $(PLUGIN_LDFLAGS)

select_cairn_la_SOURCES = src/plugins/slurm/select_cairn.cpp src/plugins/slurm/select_forward.hpp
select_cairn_la_CPPFLAGS = $(AM_CPPFLAGS) $(SLURM_CPPFLAGS)
select_cairn_la_LDFLAGS = $(PLUGIN_LDFLAGS)

select_cairn_cons_tres_la_SOURCES = $(select_cairn_la_SOURCES)
select_cairn_cons_tres_la_CPPFLAGS = $(select_cairn_la_CPPFLAGS) -DCAIRN_CONS_TRES
select_cairn_cons_tres_la_LDFLAGS = $(PLUGIN_LDFLAGS)

cairn_placement_la_SOURCES = $(HANDOVER) \
	src/plugins/slurm/placement_controller.cpp src/plugins/slurm/placement_hooks.hpp \
	src/plugins/slurm/placement_jobs.cpp src/plugins/slurm/placement_jobs.hpp
cairn_placement_la_CPPFLAGS = $(AM_CPPFLAGS) $(SLURM_CPPFLAGS)
cairn_placement_la_LDFLAGS = $(PLUGIN_LDFLAGS)
cairn_placement_la_LIBADD = $(PLACEMENT_LIBS)

job_submit_cairn_la_SOURCES = src/plugins/slurm/job_submit_cairn.cpp
job_submit_cairn_la_CPPFLAGS = $(AM_CPPFLAGS) $(SLURM_CPPFLAGS)
job_submit_cairn_la_LDFLAGS = $(PLUGIN_LDFLAGS)
job_submit_cairn_la_LIBADD = src/admission/libadmission.la src/chos/libchos.la src/common/libcommon.la

if SLURM_SOURCE
plugin_LTLIBRARIES += sched_cairn.la
endif
sched_cairn_la_SOURCES = $(HANDOVER) \
	src/plugins/slurm/locks.hpp src/plugins/slurm/sched_cairn.cpp \
	src/plugins/slurm/sched_job.cpp src/plugins/slurm/sched_job.hpp \
	src/plugins/slurm/sched_queue.cpp src/plugins/slurm/sched_queue.hpp \
	src/plugins/slurm/sched_slurm.hpp \
	src/plugins/slurm/sched_start.cpp src/plugins/slurm/sched_start.hpp
sched_cairn_la_CPPFLAGS = $(AM_CPPFLAGS) $(SLURM_CPPFLAGS)
# See handover.cpp.
sched_cairn_la_LDFLAGS = $(PLUGIN_LDFLAGS) -Wl,-z,nodelete
sched_cairn_la_LIBADD = src/schedule/libschedule.la src/common/liblua.la src/common/libcommon.la
