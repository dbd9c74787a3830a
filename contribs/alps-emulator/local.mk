# SPDX-License-Identifier: GPL-2.0-or-later
# What the commands and aprun need to call the daemon.
noinst_LTLIBRARIES += contribs/alps-emulator/libclient.la
contribs_alps_emulator_libclient_la_SOURCES = \
	contribs/alps-emulator/claim.cpp contribs/alps-emulator/claim.hpp \
	contribs/alps-emulator/client.cpp contribs/alps-emulator/client.hpp \
	contribs/alps-emulator/wire.cpp contribs/alps-emulator/wire.hpp
contribs_alps_emulator_libclient_la_LIBADD = src/common/libcredential.la

noinst_LTLIBRARIES += contribs/alps-emulator/libdaemon.la
contribs_alps_emulator_libdaemon_la_SOURCES = \
	contribs/alps-emulator/capture.cpp contribs/alps-emulator/capture.hpp \
	contribs/alps-emulator/faults.cpp contribs/alps-emulator/faults.hpp \
	contribs/alps-emulator/machine.cpp contribs/alps-emulator/machine.hpp \
	contribs/alps-emulator/model.cpp contribs/alps-emulator/model.hpp \
	contribs/alps-emulator/request.cpp contribs/alps-emulator/request.hpp \
	contribs/alps-emulator/response.cpp contribs/alps-emulator/response.hpp \
	contribs/alps-emulator/server.cpp contribs/alps-emulator/server.hpp \
	contribs/alps-emulator/service.cpp contribs/alps-emulator/service.hpp \
	contribs/alps-emulator/status.cpp contribs/alps-emulator/status.hpp \
	contribs/alps-emulator/xml.cpp contribs/alps-emulator/xml.hpp
contribs_alps_emulator_libdaemon_la_LIBADD = $(XML_LIBS)

EMULATOR_CLIENT_LIBS = contribs/alps-emulator/libclient.la src/common/libcommon.la
EMULATOR_DAEMON_LIBS = contribs/alps-emulator/libdaemon.la src/layout/liblayout.la \
	src/common/libjson.la $(EMULATOR_CLIENT_LIBS)

emulatordir = $(pkglibexecdir)/alps-emulator
emulator_PROGRAMS = apbasil apctl apkill apsched apstat
apbasil_SOURCES = contribs/alps-emulator/commands/apbasil.cpp $(QUICK_START_SOURCES)
apbasil_LDFLAGS = $(QUICK_START_LINK)
apbasil_LDADD = src/cli/libcli.la $(EMULATOR_CLIENT_LIBS)
apctl_SOURCES = contribs/alps-emulator/commands/apctl.cpp
apctl_LDADD = src/cli/libcli.la $(EMULATOR_CLIENT_LIBS)
apkill_SOURCES = contribs/alps-emulator/commands/apkill.cpp
apkill_LDADD = src/cli/libcli.la $(EMULATOR_CLIENT_LIBS)
apsched_SOURCES = contribs/alps-emulator/commands/apsched.cpp
apsched_LDADD = src/cli/libcli.la $(EMULATOR_DAEMON_LIBS)
apstat_SOURCES = contribs/alps-emulator/commands/apstat.cpp
apstat_LDADD = src/cli/libcli.la $(EMULATOR_CLIENT_LIBS)
