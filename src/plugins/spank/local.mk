# SPDX-License-Identifier: GPL-2.0-or-later
noinst_LTLIBRARIES += src/plugins/spank/libhook.la
src_plugins_spank_libhook_la_SOURCES = src/plugins/spank/hook.cpp src/plugins/spank/hook.hpp

plugin_LTLIBRARIES += spank_cray.la
spank_cray_la_SOURCES = src/plugins/companion.hpp src/plugins/spank/cray.cpp
spank_cray_la_LDFLAGS = $(PLUGIN_LDFLAGS)

plugin_LTLIBRARIES += cairn_alps_job.la
cairn_alps_job_la_SOURCES = src/plugins/spank/cray_job.cpp src/plugins/spank/cray_job.hpp
cairn_alps_job_la_LDFLAGS = $(PLUGIN_LDFLAGS)
cairn_alps_job_la_LIBADD = src/plugins/spank/libhook.la $(CRAY_LIBS)

plugin_LTLIBRARIES += spank_check.la
spank_check_la_SOURCES = src/plugins/spank/check.cpp
spank_check_la_LDFLAGS = $(PLUGIN_LDFLAGS)
spank_check_la_LIBADD = src/plugins/spank/libhook.la src/health/liboutput.la \
	src/common/libcommon.la

plugin_LTLIBRARIES += spank_chos.la
spank_chos_la_SOURCES = src/plugins/spank/chos.cpp src/plugins/spank/chos.hpp \
	src/plugins/spank/chos_client.cpp src/plugins/spank/chos_task.cpp
spank_chos_la_LDFLAGS = $(PLUGIN_LDFLAGS)
spank_chos_la_LIBADD = src/plugins/spank/libhook.la $(CHOS_LIBS)

plugin_LTLIBRARIES += spank_chos_join.la
spank_chos_join_la_SOURCES = src/plugins/spank/chos_join.cpp
spank_chos_join_la_LDFLAGS = $(PLUGIN_LDFLAGS)
spank_chos_join_la_LIBADD = src/plugins/spank/libhook.la src/chos/libchos.la src/common/libcommon.la

plugin_LTLIBRARIES += spank_modules.la
spank_modules_la_SOURCES = src/plugins/spank/modules.cpp src/plugins/spank/modules.hpp \
	src/plugins/spank/modules_client.cpp src/plugins/spank/modules_task.cpp
spank_modules_la_LDFLAGS = $(PLUGIN_LDFLAGS)
spank_modules_la_LIBADD = src/plugins/spank/libhook.la $(MODULE_JOB_LIBS) src/chos/libchos.la \
	src/common/libcommon.la
