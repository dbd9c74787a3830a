# SPDX-License-Identifier: GPL-2.0-or-later
src_health_libhealth_la_SOURCES += \
	src/health/site/drift.cpp \
	src/health/site/init.cpp src/health/site/init.hpp \
	src/health/site/plugin_result.cpp src/health/site/plugin_result.hpp \
	src/health/site/programs.cpp

# Apart, so that only a run with a Lua check loads Lua.
pkglibexec_PROGRAMS += check-lua
check_lua_SOURCES = \
	src/health/site/lua_api.cpp src/health/site/lua_api.hpp \
	src/health/site/lua_runner.cpp
check_lua_LDADD = src/health/libhealth.la src/common/libcommon.la $(LUA_LIBS)

dist_doc_DATA += doc/check-site.md
