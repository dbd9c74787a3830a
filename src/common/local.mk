# SPDX-License-Identifier: GPL-2.0-or-later
noinst_LTLIBRARIES += src/common/libcommon.la
src_common_libcommon_la_SOURCES = \
	src/common/account.cpp src/common/account.hpp \
	src/common/arithmetic.hpp \
	src/common/channel.cpp src/common/channel.hpp \
	src/common/config.cpp src/common/config.hpp \
	src/common/deadline.hpp \
	src/common/encoding.cpp src/common/encoding.hpp \
	src/common/error.cpp src/common/error.hpp \
	src/common/file.cpp src/common/file.hpp \
	src/common/host_list.cpp src/common/host_list.hpp \
	src/common/ini.cpp src/common/ini.hpp \
	src/common/installation.cpp src/common/installation.hpp \
	src/common/isolation.cpp src/common/isolation.hpp \
	src/common/local_time.hpp \
	src/common/lock.cpp src/common/lock.hpp \
	src/common/node_ids.cpp src/common/node_ids.hpp \
	src/common/paths.cpp src/common/paths.hpp \
	src/common/process.cpp src/common/process.hpp \
	src/common/shared_library.hpp \
	src/common/slurm_files.cpp src/common/slurm_files.hpp \
	src/common/surroundings.hpp \
	src/common/text.cpp src/common/text.hpp \
	src/common/trust.cpp src/common/trust.hpp
src_common_libcommon_la_LIBADD = $(FMT_LIBS)

# Apart, so that plugins do not bring json-c into Slurm's daemons.
noinst_LTLIBRARIES += src/common/libjson.la
src_common_libjson_la_SOURCES = src/common/json.cpp src/common/json.hpp src/common/json_reading.hpp
src_common_libjson_la_LIBADD = $(JSON_LIBS)

noinst_LTLIBRARIES += src/common/libcredential.la
src_common_libcredential_la_SOURCES = src/common/credential.cpp src/common/credential.hpp
src_common_libcredential_la_LIBADD = $(MUNGE_LIBS)

noinst_LTLIBRARIES += src/common/libgzip.la
src_common_libgzip_la_SOURCES = src/common/gzip.cpp src/common/gzip.hpp
src_common_libgzip_la_LIBADD = $(ZLIB_LIBS)

# The shared Lua, since Debian's archive cannot go into a plugin. Its symbols carry versions, which
# keep it apart from the Lua 5.1 that Slurm's own plugins load.
noinst_LTLIBRARIES += src/common/liblua.la
src_common_liblua_la_SOURCES = src/common/lua.cpp src/common/lua.hpp
src_common_liblua_la_LIBADD = $(LUA_LIBS)

src/common/installation.lo: src/installation_paths.h
CLEANFILES += src/installation_paths.h
src/installation_paths.h: Makefile
	$(AM_V_GEN)$(MKDIR_P) src && printf '#define CAIRN_%s "%s"\n' \
	    VERSION '$(VERSION)' BINDIR '$(bindir)' LIBEXECDIR '$(pkglibexecdir)' \
	    PLUGINDIR '$(plugindir)' SLURM_CONFIG_DIR '$(SLURM_CONFIG_DIR)' \
	    SLURM_PLUGIN_DIR '$(SLURM_PLUGIN_DIR)' SLURM_LIBRARY '$(SLURM_LIBRARY)' \
	    SLURM_VERSION '$(SLURM_VERSION)' \
	    DATADIR '$(pkgdatadir)' >$@.new && mv $@.new $@
