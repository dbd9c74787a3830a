# SPDX-License-Identifier: GPL-2.0-or-later
noinst_LTLIBRARIES += src/cli/libcli.la
src_cli_libcli_la_SOURCES = \
	src/cli/command_line.cpp src/cli/command_line.hpp \
	src/cli/printing.hpp \
	src/cli/report.cpp src/cli/report.hpp \
	src/cli/time_option.hpp

# For programs that run with every job. Loading the C++ runtime and fmt takes over a millisecond,
# which is more than most of their work.
QUICK_START_SOURCES = src/cli/static_fmt.cpp
QUICK_START_LINK = $(AM_LDFLAGS) -Wc,-static-libstdc++ -Wc,-static-libgcc -Wl,-z,now

bin_PROGRAMS += cairn
cairn_SOURCES = src/cli/cairn.cpp $(QUICK_START_SOURCES)
cairn_LDFLAGS = $(QUICK_START_LINK)
cairn_LDADD = src/cli/libcli.la src/common/libcommon.la

pkglibexec_PROGRAMS += cairn-sandbox
cairn_sandbox_SOURCES = src/cli/sandbox.cpp
cairn_sandbox_LDADD = src/cli/libcli.la src/sandbox/libsandbox.la src/chos/libchos.la \
	src/modules/usage/libusage.la $(CRAY_LIBS)

pkglibexec_PROGRAMS += cairn-sim
cairn_sim_SOURCES = src/cli/sim.cpp
cairn_sim_LDADD = src/cli/libcli.la $(REPLAY_LIBS)

pkglibexec_PROGRAMS += cairn-basil
cairn_basil_SOURCES = src/cli/basil.cpp src/cli/basil_report.cpp src/cli/basil_report.hpp
cairn_basil_LDADD = src/cli/libcli.la src/libasil/libsdb.la src/libasil/libbasil.la \
	src/common/libjson.la src/common/libcommon.la

noinst_LTLIBRARIES += src/cli/libcheck.la
src_cli_libcheck_la_SOURCES = \
	src/cli/cairn_conf.hpp \
	src/cli/check_hooks.cpp src/cli/check_hooks.hpp \
	src/cli/check_jobs.cpp src/cli/check_jobs.hpp \
	src/cli/check_run.cpp src/cli/check_run.hpp \
	src/cli/check_slurm.cpp src/cli/check_slurm.hpp \
	src/cli/libslurm.hpp
CHECK_LIBS = src/cli/libcheck.la src/health/libhealth.la src/cli/libcli.la src/common/libjson.la \
	src/common/libcommon.la

pkglibexec_PROGRAMS += cairn-check prolog epilog periodic post-json
cairn_check_SOURCES = src/cli/check.cpp $(QUICK_START_SOURCES)
cairn_check_LDFLAGS = $(QUICK_START_LINK)
cairn_check_LDADD = $(CHECK_LIBS)
prolog_SOURCES = src/cli/check_prolog.cpp $(QUICK_START_SOURCES)
prolog_LDFLAGS = $(QUICK_START_LINK)
prolog_LDADD = $(CHECK_LIBS)
epilog_SOURCES = src/cli/check_epilog.cpp $(QUICK_START_SOURCES)
epilog_LDFLAGS = $(QUICK_START_LINK)
epilog_LDADD = $(CHECK_LIBS)
periodic_SOURCES = src/cli/check_periodic.cpp $(QUICK_START_SOURCES)
periodic_LDFLAGS = $(QUICK_START_LINK)
periodic_LDADD = $(CHECK_LIBS)
post_json_SOURCES = src/cli/post_json.cpp
post_json_LDADD = src/cli/libcli.la src/common/libcommon.la $(CURL_LIBS)

bin_PROGRAMS += nhc
nhc_SOURCES = src/cli/nhc.cpp src/cli/nhc_log.cpp src/cli/nhc_log.hpp $(QUICK_START_SOURCES)
nhc_LDFLAGS = $(QUICK_START_LINK)
nhc_LDADD = $(CHECK_LIBS)

bin_PROGRAMS += chos
chos_SOURCES = src/cli/chos.cpp src/cli/chos_exec.hpp src/cli/chos_process.hpp \
	$(QUICK_START_SOURCES)
chos_LDFLAGS = $(QUICK_START_LINK)
chos_LDADD = src/cli/libcli.la $(CHOS_LIBS)

pkglibexec_PROGRAMS += chos-report
chos_report_SOURCES = src/cli/chos_report.cpp
chos_report_LDADD = src/cli/libcli.la src/common/libjson.la $(CHOS_LIBS)

pkglibexec_PROGRAMS += chos-enter
chos_enter_SOURCES = src/cli/chos_enter.cpp $(QUICK_START_SOURCES)
chos_enter_LDFLAGS = $(QUICK_START_LINK)
chos_enter_LDADD = src/cli/libcli.la $(CHOS_LIBS)

bin_PROGRAMS += aprun
aprun_SOURCES = src/cli/aprun.cpp
aprun_LDADD = src/cli/libcli.la src/libasil/libbasil.la $(APRUN_LIBS)

pkglibexec_PROGRAMS += cairn-image
cairn_image_SOURCES = \
	src/cli/image.cpp \
	src/cli/image_addon.cpp \
	src/cli/image_context.cpp src/cli/image_context.hpp \
	src/cli/image_report.cpp src/cli/image_report.hpp \
	src/cli/image_sources.cpp src/cli/image_sources.hpp \
	src/cli/image_store.cpp src/cli/image_store.hpp
cairn_image_LDADD = src/cli/libcli.la src/common/libjson.la src/image/sources/libsources.la \
	$(IMAGE_LIBS)

pkglibexec_PROGRAMS += cairn-modules
cairn_modules_SOURCES = src/cli/modules.cpp
cairn_modules_LDADD = src/cli/libcli.la src/modules/usage/libreport.la $(MODULE_JOB_LIBS) \
	src/common/libjson.la src/common/libcommon.la

pkglibexec_PROGRAMS += cairn-sched
cairn_sched_SOURCES = src/cli/sched.cpp
cairn_sched_LDADD = src/cli/libcli.la src/common/libjson.la src/common/libcommon.la -lslurm
